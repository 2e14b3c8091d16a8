/* The CUDA backend: its plans and buffers, and its table. */
#include "engine/cuda/frames.h"
#include "engine/cuda/imports.h"
#include "engine/cuda/launches.h"

#include <stdlib.h>

static size_t weight_bytes(const void *weights)
{
    return ((const nr_cuda_weights *)weights)->parts.bytes;
}

static int make_plan(void *device, void *weights, const nr_graph *graph, void **result, nr_error *error)
{
    nr_cuda_plan *plan = *result = calloc(1, sizeof *plan);
    if (!plan)
        return nr_fail_memory(error, "the plan");
    const nr_cuda_weights *model = weights;
    plan->device = device;
    nr_schedule_init(&plan->schedule, graph, model ? &model->parts : NULL);

    nr_cuda_calls calls = nr_cuda_begin(plan->device, error);
    if (graph->step_count)
        NR_CUDA(&calls, cuMemAlloc, &plan->arena, plan->schedule.placement.arena_bytes);
    NR_CUDA(&calls, cuMemAlloc, &plan->parameters, sizeof(frame_parameters));
    plan->schedule.arena = plan->arena;
    plan->schedule.parameters = plan->parameters;
    nr_cuda_prepare_frames(&calls, plan);
    return calls.status;
}

static void drop_plan(void *state)
{
    nr_cuda_plan *plan = state;
    if (!plan)
        return;
    nr_cuda_settle(plan->device);
    nr_cuda_release_frames(plan);
    nr_cuda_free(plan->arena);
    nr_cuda_free(plan->parameters);
    free(plan);
}

static int make_buffer(void *device, size_t bytes, nr_buffer *result, nr_error *error)
{
    nr_cuda_buffer *buffer = result->state = calloc(1, sizeof *buffer);
    if (!buffer)
        return nr_fail_memory(error, "the pictures");
    buffer->device = device;
    nr_cuda_calls calls = nr_cuda_begin(device, error);
    NR_CUDA(&calls, cuMemAlloc, &buffer->address, bytes);
    result->address = buffer->address;
    return calls.status;
}

static void drop_buffer(void *state)
{
    nr_cuda_buffer *buffer = state;
    if (!buffer)
        return;
    nr_cuda_settle(buffer->device);
    nr_cuda_free(buffer->address);
    free(buffer);
}

static int run_step(void *state, uint32_t step, nr_error *error)
{
    const nr_cuda_plan *plan = state;
    nr_cuda_calls calls = nr_cuda_begin(plan->device, error);
    nr_cuda_launch_step(&calls, plan->device, &plan->schedule, step);
    return NR_CUDA(&calls, cuStreamSynchronize, plan->device->work);
}

static int copy_tensor(void *state, int index, void *host, nr_direction direction, nr_error *error)
{
    const nr_cuda_plan *plan = state;
    nr_gpu_copier copier = nr_cuda_copier(plan->device);
    return nr_gpu_copy_tensor(&plan->schedule, &copier, index, host, direction, error);
}

static int copy_buffer(void *state, void *host, size_t bytes, nr_direction direction, nr_error *error)
{
    const nr_cuda_buffer *buffer = state;
    nr_gpu_copier copier = nr_cuda_copier(buffer->device);
    return copier.copy(copier.context, buffer->address, host, bytes, direction, error);
}

/* A pin is the address of its memory. A refusal leaves the context as it was. */
static void *pin(void *device, void *start, size_t bytes)
{
    nr_cuda_calls calls = nr_cuda_begin(device, NULL);
    if (calls.status || !nr_cuda.cuMemHostRegister)
        return NULL;
    return nr_cuda.cuMemHostRegister(start, bytes, 0) != CUDA_SUCCESS ? NULL : start;
}

static void unpin(void *device, void *start)
{
    nr_cuda_settle(device);
    nr_cuda.cuMemHostUnregister(start);
}

const nr_backend nr_cuda_backend = {
    .list = nr_cuda_list,
    .open = nr_cuda_open,
    .close = nr_cuda_close,
    .cancel = nr_cuda_cancel,
    .test_instructions = nr_cuda_test_instructions,
    .load = nr_cuda_load,
    .unload = nr_cuda_unload,
    .weight_bytes = weight_bytes,
    .plan_bytes = nr_gpu_plan_bytes,
    .pack_convolution = nr_cuda_pack_convolution,
    .test_convolution = nr_cuda_test_convolution,
    .make_plan = make_plan,
    .drop_plan = drop_plan,
    .make_buffer = make_buffer,
    .drop_buffer = drop_buffer,
    .copy_buffer = copy_buffer,
    .run_submission = nr_cuda_run_submission,
    .prerecord = nr_cuda_prerecord,
    .await_submission = nr_cuda_await_submission,
    .finish_frame = nr_cuda_finish_frame,
    .pin = pin,
    .unpin = unpin,
    .import = nr_cuda_import_memory,
    .release_import = nr_cuda_release_import,
    .run_step = run_step,
    .copy_tensor = copy_tensor,
};
