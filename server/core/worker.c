#include "server/core/worker.h"

#include "base/util.h"

static void work(void *argument)
{
    nr_worker *worker = argument;
    for (;;) {
        uv_sem_wait(&worker->wake);
        nr_task *task = worker->given;
        if (!task)
            return;
        task->run(task);
        worker->finished = task;
        uv_async_send(&worker->finish);
    }
}

static void on_finish(uv_async_t *handle)
{
    nr_worker *worker = handle->data;
    nr_task *task = atomic_exchange(&worker->finished, NULL);
    if (!task)
        return;
    task->done(task);
    worker->current = NULL;
    worker->became_free(worker);
}

int nr_worker_start(nr_worker *worker, uv_loop_t *loop, void (*became_free)(nr_worker *), nr_error *error)
{
    *worker = (nr_worker){.became_free = became_free, .finish.data = worker};
    STAILQ_INIT(&worker->control_tasks);
    uv_sem_init(&worker->wake, 0);
    int status = uv_async_init(loop, &worker->finish, on_finish);
    if (!status && (status = uv_thread_create(&worker->thread, work, worker)))
        uv_close((uv_handle_t *)&worker->finish, NULL);
    if (status)
        uv_sem_destroy(&worker->wake);
    return status ? nr_fail(error, status, "cannot start a device's thread: %s", uv_strerror(status)) : 0;
}

void nr_worker_add_control_task(nr_worker *worker, nr_task *task)
{
    STAILQ_INSERT_TAIL(&worker->control_tasks, task, link);
    if (!worker->current)
        worker->became_free(worker);
}

void nr_worker_give(nr_worker *worker, nr_task *task)
{
    worker->given = worker->current = task;
    worker->since = nr_now();
    uv_sem_post(&worker->wake);
}

void nr_worker_stop(nr_worker *worker)
{
    nr_worker_give(worker, NULL);
    uv_thread_join(&worker->thread);
    uv_sem_destroy(&worker->wake);
    uv_close((uv_handle_t *)&worker->finish, NULL);
}
