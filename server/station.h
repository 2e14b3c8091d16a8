/* A station: one device, its worker, and the scheduler that decides what it does next. */
#pragma once

#include "server/config.h"
#include "server/worker.h"

typedef struct nr_daemon nr_daemon;
typedef struct nr_session nr_session;
typedef struct nr_job nr_job;

typedef enum nr_class { NR_BATCH, NR_LIVE, NR_CLASSES } nr_class;

enum { NR_LATENCY_SAMPLES = 1024 };

typedef struct nr_station {
    nr_daemon *daemon;
    nr_device_config config;
    nr_device *device; /* the worker's, but for cancelling and describing */
    nr_worker_thread worker;
    nr_errand errand; /* opens the device, and in the end closes it */
    int status;       /* of the opening */
    nr_error error;
    bool opened, lost, closing, stopped;

    STAILQ_HEAD(, nr_errand) chores; /* loading, unloading and closing, which go before any session's work */
    TAILQ_HEAD(, nr_session) turns[NR_CLASSES];
    TAILQ_HEAD(, nr_job) in_flight; /* frames that a GPU has started, oldest first */
    uint64_t live_streak;           /* live jobs in a row while batch work waited */

    LIST_HEAD(, nr_resident) residents;
    LIST_HEAD(, nr_session) sessions;
    uint64_t frames, dropped, failed;
    double latencies[NR_LATENCY_SAMPLES]; /* of the last frames, in seconds */
} nr_station;

int nr_station_start(nr_station *station, nr_daemon *daemon, const nr_device_config *config, nr_error *error);

void nr_station_add_chore(nr_station *station, nr_errand *chore);

/* Gives a session whose queue was empty a place in line. */
void nr_station_enter(nr_station *station, nr_session *session);

/* Closes the device and ends the worker once the chores are done. Its sessions must be gone. */
void nr_station_close(nr_station *station);

size_t nr_station_sessions(const nr_station *station);

/* Counts one session's frames, or with NULL everyone's. */
size_t nr_station_in_flight(const nr_station *station, const nr_session *session);

/* The device memory that its models and sessions take. */
uint64_t nr_station_bytes(const nr_station *station);
