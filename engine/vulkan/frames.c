#include "engine/vulkan/frames.h"

#include "base/util.h"
#include "engine/gpu/staging.h"

static void mark(const nr_vulkan_calls *calls, nr_vulkan_slot *slot, int stage)
{
    if (!calls->status && slot->timestamps)
        vkCmdWriteTimestamp(nr_recording_batch(&slot->recording), VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                            slot->timestamps, slot->marks.count);
    slot->marks.stages[slot->marks.count++] = stage;
}

static void record_launches(nr_vulkan_calls *calls, const nr_vulkan_plan *plan, nr_vulkan_slot *slot,
                            int stage, uint32_t first, uint32_t end)
{
    if (nr_marks_enter(&slot->marks, stage))
        mark(calls, slot, stage);
    for (uint32_t i = first; i < end; i++)
        nr_recording_add(calls, plan->device, &slot->recording, &plan->launches[i], slot->parameters.address);
}

static void record(nr_vulkan_calls *calls, const nr_vulkan_plan *plan, nr_vulkan_slot *slot,
                   const nr_vulkan_course *course)
{
    const nr_graph *graph = plan->schedule.graph;
    if (!nr_recording_start(calls, plan->device, &slot->recording) && slot->timestamps)
        vkCmdResetQueryPool(nr_recording_batch(&slot->recording), slot->timestamps, 0, NR_MAX_MARKS);
    slot->course = *course;
    slot->marks.count = 0;
    mark(calls, slot, course->time_stages ? NR_FRAME_STAGE : NR_UNTIMED);
    for (const nr_pass *pass = course->passes; pass < course->passes + course->pass_count; pass++) {
        if (*pass != NR_PASS_NETWORK)
            record_launches(calls, plan, slot, NR_FRAME_STAGE, *pass, *pass + 1);
        else
            for (uint32_t step = 0; step < graph->step_count; step++)
                record_launches(calls, plan, slot, nr_step_stage(&graph->steps[step]),
                                plan->first_launches[step], plan->first_launches[step + 1]);
    }
    mark(calls, slot, NR_UNTIMED);
    nr_recording_end(calls, plan->device, &slot->recording);
}

/* The reprojection does nothing for a frame with no history. */
static const nr_vulkan_course whole_frame = {
    5, {NR_PASS_UNPACK, NR_PASS_REPROJECT, NR_PASS_NETWORK, NR_PASS_COMPOSE, NR_PASS_PACK}};

static bool is_probe(const nr_vulkan_plan *plan)
{
    return plan->schedule.graph->features != NR_NO_TENSOR;
}

static nr_vulkan_course course_of(const nr_vulkan_plan *plan, const nr_frame_job *job)
{
    nr_vulkan_course course = whole_frame;
    if (is_probe(plan)) {
        course.pass_count = job->pass_count;
        memcpy(course.passes, job->passes, sizeof course.passes);
    }
    course.time_stages = job->time_stages;
    return course;
}

void nr_vulkan_prepare_frames(nr_vulkan_calls *calls, nr_vulkan_plan *plan)
{
    const VkQueryPoolCreateInfo timestamps = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                              .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                              .queryCount = NR_MAX_MARKS};
    for (nr_vulkan_slot *slot = plan->slots; slot < plan->slots + NR_MAX_IN_FLIGHT; slot++) {
        nr_vulkan_allocate(calls, plan->device, NR_ON_DEVICE, sizeof(frame_parameters), &slot->parameters);
        if (plan->device->traits.timestamp_bits)
            NR_VULKAN(calls, vkCreateQueryPool, plan->device->handle, &timestamps, NULL, &slot->timestamps);
        if (!is_probe(plan))
            record(calls, plan, slot, &whole_frame);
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
        nr_recording_drop(plan->device, &slot->recording);
        release_mirror(plan->device, &slot->up);
        release_mirror(plan->device, &slot->down);
        nr_vulkan_free(plan->device, &slot->parameters);
        vkDestroyQueryPool(plan->device->handle, slot->timestamps, NULL);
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
            reserve(calls, plan->device, &slot->up, NR_HOST_WRITES, traffic.room);
            reserve(calls, plan->device, &slot->down, NR_HOST_READS, traffic.down);
        }
    }
}

static void record_upload(nr_vulkan_calls *calls, const nr_vulkan_device *device, nr_vulkan_slot *slot,
                          size_t bytes)
{
    nr_vulkan_mirror *up = &slot->up;
    const size_t head = sizeof(frame_parameters);
    if (up->recorded_bytes == bytes || nr_vulkan_start_commands(calls, device, &up->commands))
        return;
    vkCmdCopyBuffer(up->commands, up->host.handle, slot->parameters.handle, 1, &(VkBufferCopy){0, 0, head});
    vkCmdCopyBuffer(up->commands, up->host.handle, up->device.handle, 1,
                    &(VkBufferCopy){head, head, bytes - head});
    up->recorded_bytes = NR_VULKAN(calls, vkEndCommandBuffer, up->commands) ? 0 : bytes;
}

static void record_download(nr_vulkan_calls *calls, const nr_vulkan_device *device, nr_vulkan_mirror *down,
                            size_t bytes)
{
    if (down->recorded_bytes == bytes || nr_vulkan_start_commands(calls, device, &down->commands))
        return;
    vkCmdCopyBuffer(down->commands, down->device.handle, down->host.handle, 1, &(VkBufferCopy){0, 0, bytes});
    nr_vulkan_order_all(down->commands);
    down->recorded_bytes = NR_VULKAN(calls, vkEndCommandBuffer, down->commands) ? 0 : bytes;
}

static uint64_t address_of(const void *history)
{
    return ((const nr_vulkan_region *)history)->buffer.address;
}

int nr_vulkan_run_frame(void *state, const nr_frame_job *job, nr_frame_report *report, nr_error *error)
{
    (void)report;
    nr_vulkan_plan *plan = state;
    nr_vulkan_device *device = plan->device;
    nr_vulkan_slot *slot = &plan->slots[job->slot];
    nr_traffic traffic = nr_traffic_of(job);
    nr_vulkan_course course = course_of(plan, job);
    nr_vulkan_calls calls = nr_vulkan_begin(device, error);
    make_room(&calls, plan, traffic);
    record_upload(&calls, device, slot, traffic.up);
    record_download(&calls, device, &slot->down, traffic.down);
    if (!slot->recording.count || memcmp(&course, &slot->course, sizeof course) != 0)
        record(&calls, plan, slot, &course);
    if (calls.status)
        return calls.status;

    nr_stage(slot->up.host.host, job,
             &(nr_gpu_places){plan->colour.address, plan->past.address, address_of(job->history_in),
                              address_of(job->history_out), slot->up.device.address,
                              slot->down.device.address});
    slot->done = nr_vulkan_submit(&calls, device, NR_LANE_UP, slot->up.commands, (nr_vulkan_moment){0});
    slot->done = nr_recording_submit(&calls, device, &slot->recording, slot->done);
    if (job->passes[job->pass_count - 1] == NR_PASS_PACK)
        slot->done = nr_vulkan_submit(&calls, device, NR_LANE_DOWN, slot->down.commands, slot->done);
    if (calls.status)
        nr_vulkan_settle(device);
    slot->busy = !calls.status;
    return calls.status;
}

static void report_times(nr_vulkan_calls *calls, const nr_vulkan_device *device, const nr_vulkan_slot *slot,
                         nr_frame_report *report)
{
    uint64_t ticks[NR_MAX_MARKS];
    if (NR_VULKAN(calls, vkGetQueryPoolResults, device->handle, slot->timestamps, 0, slot->marks.count,
                  sizeof ticks, ticks, sizeof *ticks, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT))
        return;
    uint64_t valid = UINT64_MAX >> (64 - device->traits.timestamp_bits);
    double tick_seconds = device->traits.properties.limits.timestampPeriod / 1e9;
    for (uint32_t i = 0; i + 1 < slot->marks.count; i++)
        nr_marks_report(&slot->marks, i, (double)((ticks[i + 1] - ticks[i]) & valid) * tick_seconds, report);
}

int nr_vulkan_finish_frame(void *state, uint32_t index, const nr_picture *output, nr_frame_report *report,
                           nr_error *error)
{
    nr_vulkan_plan *plan = state;
    nr_vulkan_slot *slot = &plan->slots[index];
    slot->busy = false;
    nr_vulkan_calls calls = nr_vulkan_begin(plan->device, error);
    nr_vulkan_wait(&calls, plan->device, slot->done);
    if (slot->timestamps)
        report_times(&calls, plan->device, slot, report);
    if (output && !calls.status)
        nr_unstage(output, slot->down.host.host);
    return calls.status;
}
