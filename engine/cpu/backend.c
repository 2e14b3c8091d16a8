/* The CPU backend: its plans, and the passes of a frame. */
#include "engine/backend.h"

#include "base/pages.h"
#include "base/util.h"
#include "engine/cpu/convolution.h"
#include "engine/cpu/schedule.h"
#include "engine/graph/placement.h"
#include "shaders/common/passes.h"

#include <stdlib.h>

/* Enough tasks that the threads end together, even in the small levels of the flow. */
enum { MOST_ROWS_PER_TASK = 8, TASKS_PER_THREAD = 8 };

typedef struct cpu_plan {
    const nr_cpu *cpu;
    const nr_cpu_weights *weights;
    const nr_graph *graph;
    nr_placement placement;
    uint8_t *arena;
} cpu_plan;

static size_t weight_bytes(const void *weights)
{
    return ((const nr_cpu_weights *)weights)->bytes;
}

static size_t plan_bytes(const nr_graph *graph)
{
    nr_placement placement;
    nr_place(graph, nr_cpu_scratch_bytes, &placement);
    return placement.arena_bytes;
}

static int make_plan(void *device, void *weights, const nr_graph *graph, void **result, nr_error *error)
{
    cpu_plan *plan = *result = calloc(1, sizeof *plan);
    if (!plan)
        return nr_fail_memory(error, "the plan");
    plan->weights = weights;
    plan->cpu = device;
    plan->graph = graph;
    nr_place(graph, nr_cpu_scratch_bytes, &plan->placement);

    plan->arena = nr_pages_allocate(plan->placement.arena_bytes);
    return plan->arena ? 0 : nr_fail_memory(error, "the network");
}

static void drop_plan(void *state)
{
    cpu_plan *plan = state;
    if (!plan)
        return;
    nr_pages_free(plan->arena);
    free(plan);
}

static int make_buffer(void *device, size_t bytes, nr_buffer *buffer, nr_error *error)
{
    (void)device;
    buffer->state = nr_pages_allocate(bytes);
    buffer->address = (uintptr_t)buffer->state;
    return buffer->state ? 0 : nr_fail_memory(error, "the pictures");
}

static nr_cpu_tensor tensor_of(const cpu_plan *plan, int index)
{
    if (index == NR_NO_TENSOR)
        return (nr_cpu_tensor){0};
    const nr_tensor *tensor = &plan->graph->tensors[index];
    return (nr_cpu_tensor){plan->arena + plan->placement.tensor_offsets[index], tensor->size,
                           tensor->channels, tensor->element};
}

static void run_bound_step(const cpu_plan *plan, uint32_t index, const frame_parameters *frame)
{
    const nr_step *step = &plan->graph->steps[index];
    nr_cpu_step bound = {.cpu = plan->cpu,
                         .step = step,
                         .parts = plan->weights->blocks[step->block].parts,
                         .frame = frame,
                         .scratch = (nr_operand *)(plan->arena + plan->placement.scratch_offsets[index])};
    for (nr_slot slot = 0; slot < NR_SLOT_COUNT; slot++)
        bound.tensors[slot] = tensor_of(plan, step->tensors[slot]);
    nr_cpu_run_step(&bound);
}

typedef struct pixel_pass {
    const cpu_plan *plan;
    const frame_parameters *frame;
    const pass_arguments *pass;
    int rows_per_task;
} pixel_pass;

static void run_rows(void *context, size_t band, uint32_t worker)
{
    (void)worker;
    const pixel_pass *run = context;
    const nr_pixel_kernels *pixels = run->plan->cpu->pixels;
    nr_cpu_tensor head = tensor_of(run->plan, run->plan->graph->head);
    int top = (int)band * run->rows_per_task;
    for (int y = top; y < NR_MIN(top + run->rows_per_task, run->pass->rows); y++) {
        if (run->pass->kind == PASS_COMPOSE)
            pixels->compose(run->frame, y,
                            (const uint16_t *)nr_tensor_at(&head, 0, (uint32_t)(y - y % NR_TILE_SIDE), 0));
        else
            pixels->pass(run->frame, run->pass, y);
    }
}

static void store_features(void *context, size_t tile_row, uint32_t worker)
{
    const pixel_pass *run = context;
    const nr_cpu *cpu = run->plan->cpu;
    nr_cpu_tensor features = tensor_of(run->plan, run->plan->graph->features);
    nr_values *values = cpu->workers[worker].values;
    for (uint32_t x = 0, y = (uint32_t)tile_row * NR_TILE_SIDE; x < features.size.width; x += NR_TILE_SIDE) {
        cpu->pixels->features(run->frame, (int)x, (int)y, values, 0);
        cpu->kernels->store_half((uint16_t *)nr_tensor_at(&features, x, y, 0), values, 0, NR_FEATURES);
    }
}

/* Adds the time since `since` to a stage, and moves `since` on. */
static void charge(double *stage_seconds, double *since)
{
    double now = nr_now();
    *stage_seconds += now - *since;
    *since = now;
}

static int run_submission(void *state, const nr_submission *submission, nr_submission_outcome *outcome,
                          nr_error *error)
{
    const cpu_plan *plan = state;
    const nr_graph *graph = plan->graph;
    vec4 cut_flag = {0};
    frame_parameters frame = submission->parameters;
    frame.cut_flag = (memory)&cut_flag;

    double start = nr_now(), since = start;
    for (const pass_arguments *pass = submission->list.passes;
         pass < submission->list.passes + submission->list.count; pass++) {
        pixel_pass run = {
            plan, &frame, pass,
            clamp_int(pass->rows / (int)plan->cpu->threads / TASKS_PER_THREAD, 1, MOST_ROWS_PER_TASK)};
        /* It will run again with a warm-up, and needs its source for that, which may be the target too. */
        if (pass->kind == PASS_REPROJECT && submission->context->settings->warmup > 0 && is_cut(frame)) {
            cut_flag[0] = 1;
            break;
        }
        if (pass->kind == PASS_NETWORK) {
            for (uint32_t step = 0; step < graph->step_count; step++) {
                run_bound_step(plan, step, &frame);
                charge(&outcome->stage_seconds[nr_step_stage(&graph->steps[step])], &since);
            }
        } else if (pass->kind == PASS_CONVOLVE) {
            nr_cpu_convolve(plan->cpu, pass);
        } else if (pass->kind == PASS_FEATURES) {
            nr_pool_run(plan->cpu->pool, graph->padded.height / NR_TILE_SIDE, store_features, &run);
        } else if (!is_idle(frame, pass->kind)) {
            nr_pool_run(plan->cpu->pool, nr_divide_up((size_t)pass->rows, (size_t)run.rows_per_task),
                        run_rows, &run);
        }
        charge(&outcome->stage_seconds[nr_pass_stage(pass)], &since);
    }
    outcome->cut = cut_flag[0] != 0;
    outcome->device_seconds = since - start;
    return nr_pool_status(plan->cpu->pool, error);
}

static int run_step(void *state, uint32_t step, nr_error *error)
{
    const cpu_plan *plan = state;
    run_bound_step(plan, step, NULL);
    return nr_pool_status(plan->cpu->pool, error);
}

static void copy(void *device, void *host, size_t bytes, nr_direction direction)
{
    memcpy(direction == NR_TO_HOST ? host : device, direction == NR_TO_HOST ? device : host, bytes);
}

static int copy_tensor(void *plan, int index, void *host, nr_direction direction, nr_error *error)
{
    (void)error;
    nr_cpu_tensor tensor = tensor_of(plan, index);
    uint8_t *next = host;
    for (uint32_t y = 0; y < tensor.size.height; y++) {
        for (uint32_t x = 0; x < tensor.size.width; x++) {
            uint8_t *token = nr_tensor_at(&tensor, x, y, 0);
            for (size_t c = 0; tensor.element == NR_E4M3 && c < tensor.channels; c++, next++)
                copy(token + c * NR_TILE, next, 1, direction);
            for (size_t c = 0; tensor.element == NR_HALF && c < tensor.channels; c++, next += 2)
                copy(token + c * NR_TILE * 2, next, 2, direction);
        }
    }
    return 0;
}

static int copy_buffer(void *buffer, void *host, size_t bytes, nr_direction direction, nr_error *error)
{
    (void)error;
    copy(buffer, host, bytes, direction);
    return 0;
}

const nr_backend nr_cpu_backend = {
    .list = nr_cpu_list,
    .open = nr_cpu_open,
    .close = nr_cpu_close,
    .cancel = nr_cpu_cancel,
    .load = nr_cpu_load,
    .unload = nr_cpu_unload,
    .weight_bytes = weight_bytes,
    .plan_bytes = plan_bytes,
    .pack_convolution = nr_cpu_pack_convolution,
    .make_plan = make_plan,
    .drop_plan = drop_plan,
    .make_buffer = make_buffer,
    .drop_buffer = nr_pages_free,
    .copy_buffer = copy_buffer,
    .run_submission = run_submission,
    .run_step = run_step,
    .copy_tensor = copy_tensor,
};
