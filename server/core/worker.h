/* The one thread that owns a device. Only tasks cross between it and the loop, one at a time. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <uv.h>

typedef struct nr_task {
    void (*run)(struct nr_task *task);  /* on the worker */
    void (*done)(struct nr_task *task); /* then on the loop */
    STAILQ_ENTRY(nr_task) link;
} nr_task;

typedef struct nr_worker {
    void (*became_free)(struct nr_worker *worker); /* or is free and has a new control task */
    nr_task *current;                              /* the loop's view of what it is doing */
    double since;
    STAILQ_HEAD(, nr_task)
    control_tasks; /* loading, unloading and closing, which go before any session's work */

    _Atomic(nr_task *) given, finished;
    uv_sem_t wake;
    uv_async_t finish;
    uv_thread_t thread;
} nr_worker;

/* The struct that holds `pointer` as its `member`. */
#define NR_OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

int nr_worker_start(nr_worker *worker, uv_loop_t *loop, void (*became_free)(nr_worker *), nr_error *error);

void nr_worker_add_control_task(nr_worker *worker, nr_task *task);

/* Both need the worker to be free. After stopping, its memory must last until the loop has turned. */
void nr_worker_give(nr_worker *worker, nr_task *task);
void nr_worker_stop(nr_worker *worker);
