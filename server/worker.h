/* The one thread that owns a device. Only errands cross between it and the loop, one at a time. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <uv.h>

typedef struct nr_errand {
    void (*run)(struct nr_errand *errand);  /* on the worker */
    void (*done)(struct nr_errand *errand); /* then on the loop */
    STAILQ_ENTRY(nr_errand) link;
} nr_errand;

typedef struct nr_worker_thread {
    void (*became_free)(struct nr_worker_thread *worker);
    nr_errand *current; /* the loop's view of what it is doing */
    double since;

    _Atomic(nr_errand *) given, finished;
    uv_sem_t wake;
    uv_async_t finish;
    uv_thread_t thread;
} nr_worker_thread;

/* The struct that holds `pointer` as its `member`. */
#define NR_OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

int nr_worker_start(nr_worker_thread *worker, uv_loop_t *loop, void (*became_free)(nr_worker_thread *),
                    nr_error *error);

/* Both need the worker to be free. After stopping, its memory must last until the loop has turned. */
void nr_worker_give(nr_worker_thread *worker, nr_errand *errand);
void nr_worker_stop(nr_worker_thread *worker);
