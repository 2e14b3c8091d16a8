#include "engine/vulkan/frames.h"

#include "base/util.h"
#include "engine/gpu/staging.h"
#include "engine/vulkan/imports.h"
#include "engine/vulkan/pipelines.h"

/* A thread of a pass costs about as much as this many multiply-adds. */
enum { PIXEL_WORK = 500, PATCH_WORK = 20000 };

/* A routine on its way to being recorded. */
typedef struct recorder {
    nr_vulkan_calls *calls;
    const nr_vulkan_plan *plan;
    const nr_vulkan_slot *slot;
    nr_vulkan_routine *routine;
} recorder;

static void write_timestamp(const recorder *to, int stage)
{
    nr_gpu_timestamps *timestamps = &to->routine->timestamps;
    if (!to->calls->status && to->slot->query_pool)
        vkCmdWriteTimestamp(nr_recording_batch(&to->routine->recording), VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                            to->slot->query_pool, timestamps->count);
    timestamps->stages[timestamps->count++] = stage;
}

static void record_launches(const recorder *to, int stage, const nr_vulkan_launch *launches, uint32_t count)
{
    if (nr_timestamps_enter(&to->routine->timestamps, stage))
        write_timestamp(to, stage);
    for (uint32_t i = 0; i < count; i++)
        nr_recording_add(to->calls, to->plan->device, &to->routine->recording, &launches[i],
                         to->slot->parameters.address);
}

static double thread_work(const pass_arguments *pass)
{
    if (pass->kind == PASS_CONVOLVE)
        return (double)NR_TAPS * pass->width * pass->height;
    const bool takes_patches = pass->kind == PASS_SEARCH || pass->kind == PASS_SEEK ||
                               pass->kind == PASS_OVERLAP || pass->kind == PASS_WIENER;
    return takes_patches ? PATCH_WORK : PIXEL_WORK;
}

static void record_pass(const recorder *to, const pass_arguments *pass)
{
    const nr_vulkan_plan *plan = to->plan;
    const nr_graph *graph = plan->schedule.graph;
    if (pass->kind == PASS_NETWORK) {
        for (const uint32_t *first = plan->first_launches; first < plan->first_launches + graph->step_count;
             first++)
            record_launches(to, nr_step_stage(&graph->steps[first - plan->first_launches]),
                            &plan->launches[first[0]], first[1] - first[0]);
        return;
    }
    nr_launch launch = nr_schedule_pass(&plan->schedule, pass);
    double work = (double)pass->columns * pass->rows * thread_work(pass);
    nr_vulkan_launch placed = {launch.kernel, nr_vulkan_grid(&launch), plan->launches[0].arguments, work,
                               *pass};
    record_launches(to, nr_pass_stage(pass), &placed, 1);
}

static nr_kernel_set pass_kernels(const nr_vulkan_plan *plan, const nr_pass_list *list)
{
    nr_kernel_set kernels = 0;
    for (const pass_arguments *pass = list->passes; pass < list->passes + list->count; pass++)
        if (pass->kind != PASS_NETWORK)
            kernels |= nr_set_of(nr_schedule_pass(&plan->schedule, pass).kernel);
    return kernels;
}

/* The slot must have no submission running. */
static nr_vulkan_routine *routine_of(nr_vulkan_calls *calls, const nr_vulkan_plan *plan, nr_vulkan_slot *slot,
                                     const nr_pass_list *list, bool time_stages)
{
    uint32_t place;
    bool known = nr_command_cache_find(&slot->cache, list, time_stages, &place);
    const recorder to = {calls, plan, slot, &slot->routines[place]};
    nr_vulkan_recording *recording = &to.routine->recording;
    if (known && recording->count)
        return to.routine;
    nr_vulkan_need_pipelines(calls, plan->device, pass_kernels(plan, list));
    if (!nr_recording_start(calls, plan->device, recording) && slot->query_pool)
        vkCmdResetQueryPool(nr_recording_batch(recording), slot->query_pool, 0, NR_MAX_TIMESTAMPS);
    to.routine->timestamps.count = 0;
    write_timestamp(&to, time_stages ? NR_FRAME_STAGE : NR_UNTIMED);
    for (uint32_t i = 0; i < list->count; i++)
        record_pass(&to, &list->passes[i]);
    write_timestamp(&to, NR_UNTIMED);
    nr_recording_end(calls, plan->device, recording);
    return to.routine;
}

int nr_vulkan_prerecord(void *state, const nr_pass_list *list, nr_error *error)
{
    nr_vulkan_plan *plan = state;
    nr_vulkan_calls calls = nr_vulkan_begin(plan->device, error);
    for (nr_vulkan_slot *slot = plan->slots; slot < plan->slots + NR_MAX_IN_FLIGHT; slot++)
        if (!slot->busy)
            routine_of(&calls, plan, slot, list, false);
    return calls.status;
}

void nr_vulkan_prepare_frames(nr_vulkan_calls *calls, nr_vulkan_plan *plan)
{
    const VkQueryPoolCreateInfo timestamps = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                              .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                              .queryCount = NR_MAX_TIMESTAMPS};
    for (nr_vulkan_slot *slot = plan->slots; slot < plan->slots + NR_MAX_IN_FLIGHT; slot++) {
        nr_vulkan_allocate(calls, plan->device, NR_ON_DEVICE, sizeof(frame_parameters), &slot->parameters);
        if (plan->device->traits.timestamp_bits)
            NR_VULKAN(calls, vkCreateQueryPool, plan->device->handle, &timestamps, NULL, &slot->query_pool);
    }
}

static void release_mirror(nr_vulkan_device *device, nr_vulkan_mirror *mirror)
{
    nr_vulkan_free_commands(device, mirror->commands);
    nr_vulkan_free(device, &mirror->host);
    nr_vulkan_free(device, &mirror->device);
    *mirror = (nr_vulkan_mirror){0};
}

void nr_vulkan_release_frames(nr_vulkan_plan *plan)
{
    for (nr_vulkan_slot *slot = plan->slots; slot < plan->slots + NR_MAX_IN_FLIGHT; slot++) {
        for (int i = 0; i < NR_CACHED_LISTS; i++)
            nr_recording_drop(plan->device, &slot->routines[i].recording);
        release_mirror(plan->device, &slot->up);
        release_mirror(plan->device, &slot->down);
        nr_vulkan_free(plan->device, &slot->parameters);
        vkDestroyQueryPool(plan->device->handle, slot->query_pool, NULL);
    }
}

static void reserve(nr_vulkan_calls *calls, nr_vulkan_device *device, nr_vulkan_mirror *mirror,
                    nr_memory_place place, size_t bytes)
{
    if (calls->status || mirror->device.bytes >= bytes)
        return;
    release_mirror(device, mirror);
    nr_vulkan_allocate(calls, device, place, bytes, &mirror->host);
    nr_vulkan_allocate(calls, device, NR_ON_DEVICE, bytes, &mirror->device);
}

/* Every idle slot grows at once, so that a stream of like frames allocates only at its start. */
static void make_room(nr_vulkan_calls *calls, nr_vulkan_plan *plan, nr_traffic traffic)
{
    for (nr_vulkan_slot *slot = plan->slots; slot < plan->slots + NR_MAX_IN_FLIGHT; slot++) {
        if (!slot->busy) {
            reserve(calls, plan->device, &slot->up, NR_HOST_WRITES, traffic.up);
            reserve(calls, plan->device, &slot->down, NR_HOST_READS, traffic.down);
        }
    }
}

/* The context of a frame's copies. */
typedef struct route {
    const nr_vulkan_device *device;
    const nr_vulkan_slot *slot;
} route;

static void record_copy(const route *way, nr_bus_copy copy, nr_direction direction)
{
    const nr_vulkan_mirror *mirror = direction == NR_TO_DEVICE ? &way->slot->up : &way->slot->down;
    const nr_vulkan_buffer *far_end = copy.pin ? copy.pin : &mirror->host;
    if (copy.imported)
        nr_vulkan_transfer_ownership(mirror->commands, way->device, far_end, copy.host_offset, copy.bytes,
                                     true);
    if (direction == NR_TO_DEVICE)
        vkCmdCopyBuffer(mirror->commands, far_end->handle, mirror->device.handle, 1,
                        &(VkBufferCopy){copy.host_offset, copy.device_offset, copy.bytes});
    else
        vkCmdCopyBuffer(mirror->commands, mirror->device.handle, far_end->handle, 1,
                        &(VkBufferCopy){copy.device_offset, copy.host_offset, copy.bytes});
    if (copy.imported)
        nr_vulkan_transfer_ownership(mirror->commands, way->device, far_end, copy.host_offset, copy.bytes,
                                     false);
}

static void queue_upload(void *context, nr_bus_copy copy)
{
    const nr_vulkan_slot *slot = ((const route *)context)->slot;
    if (copy.device_offset == 0) {
        const size_t head = sizeof(frame_parameters);
        vkCmdCopyBuffer(slot->up.commands, slot->up.host.handle, slot->parameters.handle, 1,
                        &(VkBufferCopy){0, 0, head});
        copy = (nr_bus_copy){NULL, head, head, copy.bytes - head};
    }
    if (copy.bytes)
        record_copy(context, copy, NR_TO_DEVICE);
}

static void queue_download(void *context, nr_bus_copy copy)
{
    record_copy(context, copy, NR_TO_HOST);
}

/* Each frame lies somewhere else, so its few copies are recorded afresh. */
static void record_copies(nr_vulkan_calls *calls, const nr_vulkan_device *device, nr_vulkan_slot *slot,
                          const nr_submission *submission)
{
    nr_vulkan_mirror *up = &slot->up, *down = &slot->down;
    if (nr_vulkan_start_commands(calls, device, &up->commands))
        return;
    nr_upload(submission, up->host.host, up->device.address, down->device.address, queue_upload,
              &(route){device, slot});
    NR_VULKAN(calls, vkEndCommandBuffer, up->commands);
    if (!slot->packs || nr_vulkan_start_commands(calls, device, &down->commands))
        return;
    nr_download(submission->context, queue_download, &(route){device, slot});
    nr_vulkan_order_all(down->commands);
    NR_VULKAN(calls, vkEndCommandBuffer, down->commands);
}

int nr_vulkan_run_submission(void *state, const nr_submission *submission, nr_submission_outcome *outcome,
                             nr_error *error)
{
    (void)outcome;
    nr_vulkan_plan *plan = state;
    nr_vulkan_device *device = plan->device;
    nr_vulkan_slot *slot = &plan->slots[submission->slot];
    nr_vulkan_calls calls = nr_vulkan_begin(device, error);
    slot->packs = submission->list.delivers;
    make_room(&calls, plan, nr_traffic_of(submission));
    record_copies(&calls, device, slot, submission);
    slot->running = routine_of(&calls, plan, slot, &submission->list, submission->time_stages);
    if (calls.status)
        return calls.status;

    slot->done = nr_vulkan_submit(&calls, device, NR_LANE_UP, slot->up.commands, (nr_vulkan_moment){0});
    slot->done = nr_recording_submit(&calls, device, &slot->running->recording, slot->done);
    if (slot->packs)
        slot->done = nr_vulkan_submit(&calls, device, NR_LANE_DOWN, slot->down.commands, slot->done);
    if (calls.status)
        nr_vulkan_settle(device);
    slot->busy = !calls.status;
    return calls.status;
}

static void report_times(nr_vulkan_calls *calls, const nr_vulkan_device *device, const nr_vulkan_slot *slot,
                         nr_submission_outcome *outcome)
{
    const nr_gpu_timestamps *timestamps = &slot->running->timestamps;
    uint64_t ticks[NR_MAX_TIMESTAMPS];
    if (NR_VULKAN(calls, vkGetQueryPoolResults, device->handle, slot->query_pool, 0, timestamps->count,
                  sizeof ticks, ticks, sizeof *ticks, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT))
        return;
    uint64_t valid = UINT64_MAX >> (64 - device->traits.timestamp_bits);
    double tick_seconds = device->traits.properties.limits.timestampPeriod / 1e9;
    for (uint32_t i = 0; i + 1 < timestamps->count; i++)
        nr_timestamps_report(timestamps, i, (double)((ticks[i + 1] - ticks[i]) & valid) * tick_seconds,
                             outcome);
}

int nr_vulkan_await_submission(void *state, uint32_t index, nr_submission_outcome *outcome, nr_error *error)
{
    const nr_vulkan_plan *plan = state;
    const nr_vulkan_slot *slot = &plan->slots[index];
    nr_vulkan_calls calls = nr_vulkan_begin(plan->device, error);
    if (nr_vulkan_wait(&calls, plan->device, slot->done))
        nr_vulkan_settle(plan->device);
    if (slot->query_pool)
        report_times(&calls, plan->device, slot, outcome);
    outcome->cut = !calls.status && slot->packs && nr_staged_cut_flag(slot->down.host.host);
    return calls.status;
}

void nr_vulkan_finish_frame(void *state, uint32_t index, const nr_frame_context *frame)
{
    nr_vulkan_slot *slot = &((nr_vulkan_plan *)state)->slots[index];
    slot->busy = false;
    if (frame)
        nr_unstage(frame, slot->down.host.host);
}
