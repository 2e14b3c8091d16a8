#include "clients/cli/play_game.h"

#include "base/statistics.h"
#include "base/util.h"
#include "protocol/names.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* Once the command has ended, it looks this often whether the swapchains of what it started have too. */
enum { LINGER_MS = 200 };

/* Adjusting */

static bool switched(bool is_on, nr_switching how)
{
    return how == NR_TOGGLE ? !is_on : how == NR_LEAVE ? is_on : how == NR_SWITCH_ON;
}

static bool are_equal(const nr_stream_settings *a, const nr_stream_settings *b)
{
    NR_FOR_SETTINGS (row)
        if (nr_setting_get(row, &(nr_settings){.stream = *a}) !=
            nr_setting_get(row, &(nr_settings){.stream = *b}))
            return false;
    return true;
}

static int adjust(nr_game *game, nr_adjustment *asked, nr_error *error)
{
    nr_setting_changes changes = {0};
    asked->controls.text[sizeof asked->controls.text - 1] = '\0';
    asked->settings.text[sizeof asked->settings.text - 1] = '\0';
    if (nr_changes_parse(asked->controls.text, NR_PER_FRAME, &changes, error) ||
        nr_changes_parse(asked->settings.text, NR_PER_STREAM, &changes, error))
        return -EINVAL;

    game->adjustments++;
    nr_controls *controls = &game->controls;
    *controls = nr_controls_changed(*controls, &changes);
    /* Rounded, so that steps of a tenth come back to 0 exactly. */
    if (asked->intensity_step != 0)
        controls->intensity =
            fminf(fmaxf(roundf(1000 * (fminf(controls->intensity, 1) + asked->intensity_step)) / 1000, 0), 1);

    nr_stream_settings settings = nr_stream_settings_changed(game->settings, &changes);
    if (asked->split != NR_LEAVE)
        settings.view =
            switched(settings.view == NR_VIEW_SPLIT, asked->split) ? NR_VIEW_SPLIT : NR_VIEW_RESULT;
    bool is_on = switched(game->is_on, asked->effect);
    if (is_on == game->is_on && are_equal(&settings, &game->settings))
        return 0;
    game->is_on = is_on;
    game->settings = settings;
    const nr_window *window;
    LIST_FOREACH (window, &game->windows, link)
        eventfd_write(window->changed_event, 1);
    return 0;
}

static double quantile_of(nr_times times, double share)
{
    return nr_quantile(times.values, NR_MIN(times.count, (uint64_t)NR_TIMED_FRAMES), share);
}

static const char *effect_of(const nr_game *game, const nr_window *window)
{
    if (window->is_rendered)
        return window->is_late ? "late" : "on";
    return game->is_on ? "waiting" : "off";
}

static cJSON *describe_window(const nr_game *game, const nr_window *window)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "width", window->format.width);
    cJSON_AddNumberToObject(json, "height", window->format.height);
    cJSON_AddStringToObject(json, "transfer", nr_transfer_names[window->format.transfer]);
    cJSON_AddStringToObject(json, "effect", effect_of(game, window));
    cJSON_AddStringToObject(json, "memory", window->is_on_gpu ? "gpu" : "host");
    cJSON_AddNumberToObject(json, "frames", (double)window->server.count);
    cJSON_AddNumberToObject(json, "late", (double)window->late);
    cJSON_AddNumberToObject(json, "added_ms", quantile_of(window->added, 0.5));
    cJSON_AddNumberToObject(json, "added_p99_ms", quantile_of(window->added, 0.99));
    cJSON_AddNumberToObject(json, "server_ms", quantile_of(window->server, 0.5));
    return json;
}

static void describe_game(const nr_game *game, cJSON *json)
{
    nr_json_add_bytes(json, "command", game->command);
    cJSON_AddBoolToObject(json, "on", game->is_on);
    const nr_setting_changes all = nr_changes_to(&game->controls, &game->settings);
    cJSON *settings = cJSON_AddObjectToObject(json, "settings");
    nr_changes_to_json(settings, &all, NR_PER_FRAME);
    nr_changes_to_json(settings, &all, NR_PER_STREAM);
    cJSON *list = cJSON_AddArrayToObject(json, "swapchains");
    const nr_window *window;
    LIST_FOREACH (window, &game->windows, link)
        if (list)
            cJSON_AddItemToArray(list, describe_window(game, window));
}

static void answer(nr_game *game, int socket, nr_adjustment *asked)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "pid", game->pid);
    nr_error error;
    pthread_mutex_lock(&game->lock);
    if (adjust(game, asked, &error))
        nr_json_add_bytes(json, "error", error.message);
    else
        describe_game(game, json);
    pthread_mutex_unlock(&game->lock);
    char *text = cJSON_PrintUnformatted(json);
    if (text)
        nr_play_send_bytes(socket, text, strlen(text), -1);
    free(text);
    cJSON_Delete(json);
}

/* Connections */

typedef struct connection {
    nr_game *game;
    int socket;
} connection;

/* The codes index tables of names. The library checks the rest. */
static bool is_known(const nr_play_format *format)
{
    return (format->layout == NR_RGBA || format->layout == NR_BGRA) && format->sample <= NR_F32 &&
           format->transfer <= NR_HLG && format->primaries <= NR_ACES;
}

static void *serve_connection(void *context)
{
    connection *peer = context;
    union {
        nr_play_header header;
        nr_play_message open;
        nr_adjustment adjustment;
    } first = {{0}};
    int exported;
    ssize_t length = nr_play_receive_bytes(peer->socket, &first, sizeof first, &exported);
    if (first.header.version == NR_PLAY_VERSION) {
        if (first.header.type == NR_PLAY_OPEN && length == sizeof first.open && is_known(&first.open.format))
            nr_serve_window(peer->game, peer->socket, &first.open, exported);
        else if (first.header.type == NR_PLAY_ADJUST && length == sizeof first.adjustment)
            answer(peer->game, peer->socket, &first.adjustment);
    }
    if (exported >= 0)
        close(exported);
    close(peer->socket);
    free(peer);
    return NULL;
}

static void accept_connection(nr_game *game, int listener)
{
    int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0) {
        /* With no descriptor left, the client stays in the backlog, which would wake the loop without end. */
        nr_sleep(LINGER_MS / 1e3);
        return;
    }
    connection *peer = malloc(sizeof *peer);
    pthread_t thread;
    if (peer)
        *peer = (connection){game, socket};
    if (peer && !pthread_create(&thread, NULL, serve_connection, peer)) {
        pthread_detach(thread);
        return;
    }
    close(socket);
    free(peer);
}

/* A window's thread may be waiting for a daemon that hangs, so its socket is asked instead. */
static bool has_swapchains(nr_game *game)
{
    bool has = false;
    const nr_window *window;
    pthread_mutex_lock(&game->lock);
    LIST_FOREACH (window, &game->windows, link)
        has |= poll(&(struct pollfd){.fd = window->socket}, 1, 0) == 0;
    pthread_mutex_unlock(&game->lock);
    return has;
}

void nr_serve_game(nr_game *game, int listener, const int lifelines[2])
{
    struct pollfd events[] = {{lifelines[0], POLLIN}, {lifelines[1], POLLIN}, {listener, POLLIN}};
    for (bool has_ended = false; !has_ended || has_swapchains(game);) {
        if (poll(events, NR_COUNT(events), has_ended ? LINGER_MS : -1) <= 0)
            continue;
        for (int i = 0; i < 2; i++)
            if (events[i].revents)
                events[i].fd = -1;
        if (events[2].revents)
            accept_connection(game, listener);
        has_ended = events[0].fd < 0 && events[1].fd < 0;
    }
}
