/* The Vulkan backend: its plans and buffers, and its table. */
#include "base/util.h"
#include "engine/gpu/convolution_test.h"
#include "engine/vulkan/frames.h"
#include "engine/vulkan/imports.h"
#include "engine/vulkan/pipelines.h"

#include <stdlib.h>

typedef struct aligned_arguments {
    _Alignas(16) launch_arguments value;
} aligned_arguments;

static int run_test_launch(void *context, const nr_launch *launch, nr_error *error)
{
    nr_vulkan_region *region = context;
    nr_vulkan_calls calls = nr_vulkan_begin(region->device, error);
    const nr_vulkan_launch placed = {launch->kernel, nr_vulkan_grid(launch),
                                     region->buffer.address + NR_INSTRUCTION_TEST_BYTES,
                                     .pass = launch->arguments.pass};
    nr_vulkan_need_pipelines(&calls, region->device, nr_set_of(launch->kernel));
    nr_vulkan_copy(&calls, region->device, &region->buffer, NR_INSTRUCTION_TEST_BYTES,
                   (void *)&launch->arguments, sizeof launch->arguments, NR_TO_DEVICE);
    return calls.status ? calls.status : nr_vulkan_run(region->device, &placed, 1, error);
}

/* The caller releases the region. */
static nr_instruction_test_target open_target(nr_vulkan_calls *calls, nr_vulkan_region *region)
{
    nr_vulkan_allocate(calls, region->device, NR_ON_DEVICE,
                       NR_INSTRUCTION_TEST_BYTES + sizeof(aligned_arguments), &region->buffer);
    return (nr_instruction_test_target){nr_vulkan_copier(region), region->buffer.address,
                                        &nr_vulkan_weight_form, run_test_launch,
                                        .exact = region->device->path == NR_PATH_EXACT};
}

static int test_instructions(void *device, nr_error *finding, nr_error *error)
{
    nr_vulkan_region region = {device};
    nr_vulkan_calls calls = nr_vulkan_begin(device, error);
    /* This small one is not worth reading the cache for. */
    if (!region.device->pipelines[NR_KERNEL_instructions])
        nr_vulkan_build_pipeline(&calls, device, VK_NULL_HANDLE, NR_KERNEL_instructions);
    const nr_instruction_test_target target = open_target(&calls, &region);
    if (!calls.status)
        calls.status = nr_run_instruction_test(&target, finding, error);
    nr_vulkan_release_region(&region);
    /* A driver that cannot compile the passes of a frame fails here, and no live frame waits for them. */
    nr_vulkan_need_pipelines(&calls, device,
                             nr_set_of(NR_KERNEL_finishing + 1) - nr_set_of(NR_KERNEL_unpack));
    return calls.status;
}

static nr_convolution_form convolution_form(const nr_vulkan_device *device)
{
    return device->path <= NR_PATH_MATRIX ? NR_MATRIX_PANELS : NR_PLAIN_FLOATS;
}

static size_t pack_convolution(void *device, const nr_convolution *layer, uint8_t *packed)
{
    return nr_gpu_pack_convolution(convolution_form(device), layer, packed);
}

static int test_convolution(void *device, nr_error *error)
{
    nr_vulkan_region region = {device};
    nr_vulkan_calls calls = nr_vulkan_begin(device, error);
    const nr_instruction_test_target target = open_target(&calls, &region);
    int status =
        calls.status ? calls.status : nr_run_convolution_test(&target, convolution_form(device), error);
    nr_vulkan_release_region(&region);
    return status;
}

static size_t weight_bytes(const void *weights)
{
    return ((const nr_vulkan_weights *)weights)->parts.bytes;
}

static void place_launch(nr_vulkan_plan *plan, aligned_arguments *table, uint32_t index,
                         const nr_launch *launch, double multiply_adds)
{
    table[index].value = launch->arguments;
    plan->launches[index] =
        (nr_vulkan_launch){launch->kernel, nr_vulkan_grid(launch),
                           plan->arguments.address + index * sizeof *table, multiply_adds};
}

/* The arguments are too large to push, and never change. */
static void place_launches(nr_vulkan_calls *calls, nr_vulkan_plan *plan)
{
    const nr_graph *graph = plan->schedule.graph;
    aligned_arguments *table = calloc(NR_MAX_LAUNCHES, sizeof *table);
    if (!table) {
        calls->status = nr_fail_memory(calls->error, "the plan");
        return;
    }
    nr_vulkan_allocate(calls, plan->device, NR_ON_DEVICE, NR_MAX_LAUNCHES * sizeof *table, &plan->arguments);
    uint32_t count = 0;
    nr_launch any_pass = nr_schedule_pass(&plan->schedule, &(pass_arguments){0});
    place_launch(plan, table, count++, &any_pass, 0);
    for (uint32_t step = 0; step < graph->step_count; step++) {
        nr_launches launches = nr_schedule_step(&plan->schedule, step);
        plan->first_launches[step] = count;
        for (uint32_t i = 0; i < launches.count; i++)
            place_launch(plan, table, count++, &launches.at[i],
                         nr_step_multiply_adds(&graph->steps[step]) / launches.count);
    }
    plan->first_launches[graph->step_count] = count;
    nr_vulkan_copy(calls, plan->device, &plan->arguments, 0, table, count * sizeof *table, NR_TO_DEVICE);
    free(table);
}

static nr_kernel_set network_kernels(const nr_vulkan_plan *plan)
{
    nr_kernel_set kernels = 0;
    const uint32_t *first = plan->first_launches;
    for (uint32_t i = first[0]; i < first[plan->schedule.graph->step_count]; i++)
        kernels |= nr_set_of(plan->launches[i].kernel);
    return kernels;
}

static int make_plan(void *device, void *weights, const nr_graph *graph, void **result, nr_error *error)
{
    nr_vulkan_plan *plan = *result = calloc(1, sizeof *plan);
    if (!plan)
        return nr_fail_memory(error, "the plan");
    const nr_vulkan_weights *model = weights;
    plan->device = plan->arena.device = device;
    nr_schedule_init(&plan->schedule, graph, model ? &model->parts : NULL);

    nr_vulkan_calls calls = nr_vulkan_begin(device, error);
    if (graph->step_count)
        nr_vulkan_allocate(&calls, device, NR_ON_DEVICE, plan->schedule.placement.arena_bytes,
                           &plan->arena.buffer);
    plan->schedule.arena = plan->arena.buffer.address;
    if (!calls.status)
        place_launches(&calls, plan);
    nr_vulkan_prepare_frames(&calls, plan);
    nr_vulkan_need_pipelines(&calls, device, network_kernels(plan));
    return calls.status;
}

static void drop_plan(void *state)
{
    nr_vulkan_plan *plan = state;
    if (!plan)
        return;
    nr_vulkan_settle(plan->device);
    nr_vulkan_release_frames(plan);
    nr_vulkan_free(plan->device, &plan->arena.buffer);
    nr_vulkan_free(plan->device, &plan->arguments);
    free(plan);
}

static int make_buffer(void *device, size_t bytes, nr_buffer *result, nr_error *error)
{
    nr_vulkan_region *region = result->state = calloc(1, sizeof *region);
    if (!region)
        return nr_fail_memory(error, "the pictures");
    region->device = device;
    nr_vulkan_calls calls = nr_vulkan_begin(device, error);
    nr_vulkan_allocate(&calls, device, NR_ON_DEVICE, bytes, &region->buffer);
    result->address = region->buffer.address;
    return calls.status;
}

static void drop_buffer(void *region)
{
    if (region)
        nr_vulkan_release_region(region);
    free(region);
}

static int run_step(void *state, uint32_t step, nr_error *error)
{
    const nr_vulkan_plan *plan = state;
    const uint32_t *first = &plan->first_launches[step];
    return nr_vulkan_run(plan->device, &plan->launches[first[0]], first[1] - first[0], error);
}

static int copy_tensor(void *state, int index, void *host, nr_direction direction, nr_error *error)
{
    nr_vulkan_plan *plan = state;
    nr_gpu_copier copier = nr_vulkan_copier(&plan->arena);
    return nr_gpu_copy_tensor(&plan->schedule, &copier, index, host, direction, error);
}

static int copy_buffer(void *state, void *host, size_t bytes, nr_direction direction, nr_error *error)
{
    const nr_vulkan_region *region = state;
    nr_vulkan_calls calls = nr_vulkan_begin(region->device, error);
    return nr_vulkan_copy(&calls, region->device, &region->buffer, 0, host, bytes, direction);
}

const nr_backend nr_vulkan_backend = {
    .list = nr_vulkan_list,
    .open = nr_vulkan_open,
    .close = nr_vulkan_close,
    .cancel = nr_vulkan_cancel,
    .test_instructions = test_instructions,
    .load = nr_vulkan_load,
    .unload = nr_vulkan_unload,
    .weight_bytes = weight_bytes,
    .plan_bytes = nr_gpu_plan_bytes,
    .pack_convolution = pack_convolution,
    .test_convolution = test_convolution,
    .make_plan = make_plan,
    .drop_plan = drop_plan,
    .make_buffer = make_buffer,
    .drop_buffer = drop_buffer,
    .copy_buffer = copy_buffer,
    .run_submission = nr_vulkan_run_submission,
    .prerecord = nr_vulkan_prerecord,
    .await_submission = nr_vulkan_await_submission,
    .finish_frame = nr_vulkan_finish_frame,
    .pin = nr_vulkan_pin,
    .unpin = nr_vulkan_unpin,
    .import = nr_vulkan_import,
    .release_import = nr_vulkan_unpin,
    .run_step = run_step,
    .copy_tensor = copy_tensor,
};
