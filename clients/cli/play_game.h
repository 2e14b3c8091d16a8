/* A running game as nr-client play sees it: its settings, and its swapchains, each served by a thread. */
#pragma once

#include "clients/common/server.h"
#include "clients/layer/messages.h"

#include <pthread.h>
#include <sys/queue.h>

enum { NR_TIMED_FRAMES = 256 };

/* The last frames' times, in milliseconds. */
typedef struct nr_times {
    double values[NR_TIMED_FRAMES];
    uint64_t count;
} nr_times;

typedef struct nr_window {
    LIST_ENTRY(nr_window) link;
    int socket;
    int changed_event; /* is written when the session must start afresh */
    nr_play_format format;
    bool is_rendered, is_late, is_on_gpu;
    uint64_t late;
    nr_times added, server;
} nr_window;

typedef struct nr_game {
    pid_t pid;
    const char *command;
    nr_server_choice choice;
    bool quiet;

    pthread_mutex_t lock; /* for the rest, and for the windows' figures */
    bool is_on, has_told_failure;
    uint64_t adjustments;
    nr_controls controls;
    nr_stream_settings settings;
    LIST_HEAD(, nr_window) windows;
} nr_game;

/* Serves a swapchain until its socket closes. `exported` is the descriptor that came with its OPEN, or -1. */
void nr_serve_window(nr_game *game, int socket, const nr_play_message *open, int exported);

/* Says why the game shows its own frames, unless that has been said since the last picture. */
void nr_tell_failure(nr_game *game, const nr_error *error);

/* Serves the game's swapchains and nr-client adjust, until all the `lifelines` are readable and no swapchain
 * is left. A lifeline may be -1. */
void nr_serve_game(nr_game *game, int listener, const int lifelines[2]);

/* Adjusting */

/* nr_setting_options() less those for frames between the frames, since the layer adds no presents. */
const nr_option *nr_play_look_options(void);

typedef enum nr_switching { NR_LEAVE, NR_SWITCH_ON, NR_SWITCH_OFF, NR_TOGGLE } nr_switching;

/* Its answer is JSON: the game's entry in nr-client status, or an "error". All zero changes nothing. */
typedef struct nr_adjustment {
    nr_play_header header;
    nr_switching effect, split;
    float intensity_step;
    nr_settings_text controls, settings;
} nr_adjustment;

/* Adjusts this user's games, or only the one of `pid` if that is not 0. Returns an array of their answers. */
cJSON *nr_adjust_games(nr_adjustment *adjustment, pid_t pid);
