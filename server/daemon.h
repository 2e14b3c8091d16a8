/* The daemon's life: starting, reloading and stopping. The loop's thread owns all of this, with no locks. */
#pragma once

#include "server/buffers.h"
#include "server/listeners.h"

typedef enum nr_daemon_phase {
    NR_STARTING,
    NR_SERVING,
    NR_DRAINING,   /* finishing what it has accepted */
    NR_CANCELLING, /* out of time, and telling clients so */
    NR_CLOSING,
} nr_daemon_phase;

struct nr_daemon {
    uv_loop_t loop;
    uv_signal_t signals[3];
    uv_timer_t tick;
    const nr_config_sources *sources;
    nr_config config;
    bool on_stdio;

    nr_daemon_phase phase;
    double started, deadline, watchdog_seconds, watchdog_fed;
    uint32_t loading; /* devices and models */
    bool reload_wanted;
    int status;
    nr_error error;

    nr_listeners listeners;
    size_t station_count;
    nr_station stations[NR_MAX_DEVICES];
    TAILQ_HEAD(, nr_connection) connections;
    uint64_t connection_count, greeted_count, waiting_count, tickets;
    uint64_t session_count, sessions_opened;
    nr_buffers buffers;
};

/* Serves until it is told to stop, or with `on_stdio` until that one connection ends. */
int nr_daemon_run(const nr_config_sources *sources, bool on_stdio, nr_error *error);

/* A device has opened or a model has loaded, or failed to. */
void nr_daemon_loaded(nr_daemon *daemon, int status, const nr_error *error);

void nr_daemon_lose(nr_daemon *daemon, nr_station *station, const nr_error *why);

/* Returns 0 if the station takes work, and otherwise the failure that its jobs get. */
int nr_daemon_why_refusing(const nr_station *station, nr_error *error, const char **limit);

/* The first failure noted becomes the program's. */
void nr_daemon_note_failure(nr_daemon *daemon, int status, const nr_error *error);

void nr_daemon_connection_closed(nr_daemon *daemon, bool was_stdio);
