#include "server/worker.h"

#include "base/util.h"

static void work(void *argument)
{
    nr_worker_thread *worker = argument;
    for (;;) {
        uv_sem_wait(&worker->wake);
        nr_errand *errand = worker->given;
        if (!errand)
            return;
        errand->run(errand);
        worker->finished = errand;
        uv_async_send(&worker->finish);
    }
}

static void on_finish(uv_async_t *handle)
{
    nr_worker_thread *worker = handle->data;
    nr_errand *errand = atomic_exchange(&worker->finished, NULL);
    if (!errand)
        return;
    errand->done(errand);
    worker->current = NULL;
    worker->became_free(worker);
}

int nr_worker_start(nr_worker_thread *worker, uv_loop_t *loop, void (*became_free)(nr_worker_thread *),
                    nr_error *error)
{
    *worker = (nr_worker_thread){.became_free = became_free, .finish.data = worker};
    uv_sem_init(&worker->wake, 0);
    int status = uv_async_init(loop, &worker->finish, on_finish);
    if (!status && (status = uv_thread_create(&worker->thread, work, worker)))
        uv_close((uv_handle_t *)&worker->finish, NULL);
    if (status)
        uv_sem_destroy(&worker->wake);
    return status ? nr_fail(error, status, "cannot start a device's thread: %s", uv_strerror(status)) : 0;
}

void nr_worker_give(nr_worker_thread *worker, nr_errand *errand)
{
    worker->given = worker->current = errand;
    worker->since = nr_now();
    uv_sem_post(&worker->wake);
}

void nr_worker_stop(nr_worker_thread *worker)
{
    nr_worker_give(worker, NULL);
    uv_thread_join(&worker->thread);
    uv_sem_destroy(&worker->wake);
    uv_close((uv_handle_t *)&worker->finish, NULL);
}
