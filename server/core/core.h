/* The core's state: its limits, its devices and its accounts of memory. It knows no connection and no daemon,
 * and reports through callbacks. The loop's thread owns all of it, with no locks. */
#pragma once

#include "server/core/config.h"
#include "server/core/memory.h"
#include "server/core/worker.h"

typedef struct nr_core nr_core;
typedef struct nr_session nr_session;

typedef enum nr_class { NR_BATCH, NR_LIVE, NR_CLASSES } nr_class;

enum { NR_LATENCY_SAMPLES = 1024 };

/* One device, its worker, and the work that waits for it. */
typedef struct nr_device_queue {
    nr_core *core;
    nr_device_config config;
    nr_device *device; /* the worker's, but for cancelling and describing */
    nr_worker worker;
    nr_task task; /* opens the device, and in the end closes it */
    int status;   /* of the opening */
    nr_error error;
    bool opened, lost, closing, stopped;

    TAILQ_HEAD(, nr_session) turns[NR_CLASSES];
    TAILQ_HEAD(nr_request_list, nr_request) in_flight; /* frames that a GPU has started, oldest first */
    uint64_t live_streak;                              /* live turns in a row while batch work waited */

    LIST_HEAD(, nr_loaded_model) models;
    LIST_HEAD(, nr_session) sessions;
    uint64_t frames, dropped, failed;
    double latencies[NR_LATENCY_SAMPLES]; /* of the last frames, in seconds */
} nr_device_queue;

typedef struct nr_core_callbacks {
    /* A device has opened or a model has loaded, or failed to. `loading` counts the rest. */
    void (*loaded)(nr_core *core, int status, const nr_error *error);
    void (*lost)(nr_core *core, const char *device, const nr_error *why);
    void (*warn)(nr_core *core, const char *warning);
} nr_core_callbacks;

struct nr_core {
    nr_core_config config;
    nr_core_callbacks callbacks;
    uint32_t loading; /* devices and models */
    bool cancelled;
    size_t queue_count;
    nr_device_queue queues[NR_MAX_DEVICES];
    uint64_t session_count, sessions_opened;
    nr_memory memory;
};

#define NR_FOR_QUEUES(queue, core)                                                                   \
    for (nr_device_queue * (queue) = (core)->queues; (queue) < (core)->queues + (core)->queue_count; \
         (queue)++)

/* Why a request has failed. */
typedef struct nr_failure {
    int status;
    nr_error error;
    const char *limit; /* the one that refused it, or NULL */
} nr_failure;

/* Fails with a sentence that ends in the limit's name. */
#define nr_refuse(failure, code, name, format, ...) \
    ((failure)->limit = #name,                      \
     (failure)->status = nr_fail(&(failure)->error, code, format " (" #name ")", __VA_ARGS__))

/* The same with no limit. */
#define nr_set_failure(failure, code, ...) \
    ((failure)->limit = NULL, (failure)->status = nr_fail(&(failure)->error, code, __VA_ARGS__))

static inline void nr_core_loaded(nr_core *core, int status, const nr_error *error)
{
    core->loading--;
    core->callbacks.loaded(core, status, error);
}
