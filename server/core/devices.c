#include "server/core/devices.h"

#include "server/core/models.h"
#include "server/core/scheduler.h"

#include <string.h>

static void open_device(nr_task *task)
{
    nr_device_queue *queue = NR_OWNER(task, nr_device_queue, task);
    nr_device_options options = queue->config.options;
    options.device = queue->config.device[0] ? queue->config.device : NULL;
    options.kernels = queue->config.kernels[0] ? queue->config.kernels : NULL;
    queue->status = nr_device_open(&options, &queue->device, &queue->error);
}

static void device_opened(nr_task *task)
{
    nr_device_queue *queue = NR_OWNER(task, nr_device_queue, task);
    queue->opened = !queue->status;
    const char *warning = queue->opened ? nr_device_describe(queue->device)->warning.message : "";
    if (*warning)
        queue->core->callbacks.warn(queue->core, warning);
    nr_core_loaded(queue->core, queue->status, &queue->error);
}

static void close_device(nr_task *task)
{
    nr_device_close(NR_OWNER(task, nr_device_queue, task)->device);
}

static void device_closed(nr_task *task)
{
    NR_OWNER(task, nr_device_queue, task)->stopped = true;
}

static void became_free(nr_worker *worker)
{
    nr_device_queue *queue = NR_OWNER(worker, nr_device_queue, worker);
    if (queue->stopped) {
        nr_worker_stop(worker);
        return;
    }
    nr_dispatch(queue);
    if (queue->closing && !worker->current) {
        queue->opened = false;
        queue->task = (nr_task){.run = close_device, .done = device_closed};
        nr_worker_give(worker, &queue->task);
    }
}

static int start_queue(nr_core *core, uv_loop_t *loop, nr_error *error)
{
    nr_device_queue *queue = &core->queues[core->queue_count];
    *queue = (nr_device_queue){.core = core,
                               .config = core->config.devices[core->queue_count],
                               .task = {.run = open_device, .done = device_opened}};
    TAILQ_INIT(&queue->in_flight);
    for (int i = 0; i < NR_CLASSES; i++)
        TAILQ_INIT(&queue->turns[i]);
    int status = nr_worker_start(&queue->worker, loop, became_free, error);
    if (status)
        return status;
    core->queue_count++;
    core->loading++;
    nr_worker_add_control_task(&queue->worker, &queue->task);
    return 0;
}

static void update_models(nr_core *core)
{
    /* One count is held, so that loading does not seem finished before all has been asked for. */
    core->loading++;
    NR_FOR_QUEUES (queue, core)
        nr_models_update(queue);
    nr_core_loaded(core, 0, NULL);
}

int nr_core_start(nr_core *core, uv_loop_t *loop, nr_error *error)
{
    TAILQ_INIT(&core->memory.waiting);
    int status = 0;
    while (!status && core->queue_count < core->config.device_count)
        status = start_queue(core, loop, error);
    if (!status)
        update_models(core);
    return status;
}

void nr_core_reconfigure(nr_core *core, const nr_core_config *config)
{
    core->config.limits = config->limits;
    memcpy(core->config.models, config->models, sizeof config->models);
    update_models(core);
}

void nr_core_cancel(nr_core *core)
{
    core->cancelled = true;
    NR_FOR_QUEUES (queue, core)
        if (queue->opened)
            nr_device_cancel(queue->device);
}

void nr_core_close(nr_core *core)
{
    nr_core_cancel(core);
    NR_FOR_QUEUES (queue, core) {
        nr_models_retire_all(queue);
        queue->closing = true;
        if (!queue->worker.current)
            became_free(&queue->worker);
    }
}
