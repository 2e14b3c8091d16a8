#include "engine/cuda/frames.h"

#include "base/util.h"
#include "engine/cuda/imports.h"
#include "engine/cuda/launches.h"
#include "engine/gpu/staging.h"

static void write_timestamp(nr_cuda_calls *calls, const nr_cuda_plan *plan, nr_cuda_slot *slot, int stage)
{
    slot->timestamps.stages[slot->timestamps.count] = stage;
    NR_CUDA(calls, cuEventRecord, slot->events[slot->timestamps.count++], plan->device->work);
}

static void enter_stage(nr_cuda_calls *calls, const nr_cuda_plan *plan, nr_cuda_slot *timed, int stage)
{
    if (timed && nr_timestamps_enter(&timed->timestamps, stage))
        write_timestamp(calls, plan, timed, stage);
}

static void launch_passes(nr_cuda_calls *calls, const nr_cuda_plan *plan, const nr_pass_list *list,
                          nr_cuda_slot *timed)
{
    for (const pass_arguments *pass = list->passes; pass < list->passes + list->count; pass++) {
        if (pass->kind != PASS_NETWORK) {
            nr_launch launch = nr_schedule_pass(&plan->schedule, pass);
            enter_stage(calls, plan, timed, nr_pass_stage(pass));
            nr_cuda_launch(calls, plan->device, &launch);
            continue;
        }
        for (uint32_t step = 0; step < plan->schedule.graph->step_count; step++) {
            enter_stage(calls, plan, timed, nr_step_stage(&plan->schedule.graph->steps[step]));
            nr_cuda_launch_step(calls, plan->device, &plan->schedule, step);
        }
    }
}

static void drop_recording(CUgraphExec *recording)
{
    if (*recording)
        nr_cuda.cuGraphExecDestroy(*recording);
    *recording = NULL;
}

static CUgraphExec recording_of(nr_cuda_calls *calls, nr_cuda_plan *plan, const nr_pass_list *list)
{
    uint32_t place;
    bool known = nr_command_cache_find(&plan->cache, list, false, &place);
    CUgraphExec *recording = &plan->recordings[place];
    if (known && *recording)
        return *recording;
    drop_recording(recording);
    if (NR_CUDA(calls, cuStreamBeginCapture, plan->device->work, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL))
        return NULL;
    launch_passes(calls, plan, list, NULL);
    /* The capture must end even if a launch has failed. */
    CUgraph graph = NULL;
    nr_cuda_note(calls, nr_cuda.cuStreamEndCapture(plan->device->work, &graph), "cuStreamEndCapture");
    NR_CUDA(calls, cuGraphInstantiateWithFlags, recording, graph, 0);
    if (graph)
        nr_cuda.cuGraphDestroy(graph);
    return *recording;
}

int nr_cuda_prerecord(void *state, const nr_pass_list *list, nr_error *error)
{
    nr_cuda_plan *plan = state;
    nr_cuda_calls calls = nr_cuda_begin(plan->device, error);
    nr_cuda_load_common(&calls, plan->device);
    recording_of(&calls, plan, list);
    return calls.status;
}

void nr_cuda_prepare_frames(nr_cuda_calls *calls, nr_cuda_plan *plan)
{
    for (nr_cuda_slot *slot = plan->slots; slot < plan->slots + NR_MAX_IN_FLIGHT; slot++) {
        NR_CUDA(calls, cuEventCreate, &slot->uploaded, CU_EVENT_DISABLE_TIMING);
        NR_CUDA(calls, cuEventCreate, &slot->downloaded, CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC);
        for (int i = 0; i < NR_MAX_TIMESTAMPS; i++)
            NR_CUDA(calls, cuEventCreate, &slot->events[i], CU_EVENT_DEFAULT);
    }
}

static void release_mirror(nr_cuda_mirror *mirror)
{
    if (mirror->host)
        nr_cuda.cuMemFreeHost(mirror->host);
    nr_cuda_free(mirror->device);
    *mirror = (nr_cuda_mirror){0};
}

static void destroy_event(CUevent event)
{
    if (event)
        nr_cuda.cuEventDestroy(event);
}

void nr_cuda_release_frames(nr_cuda_plan *plan)
{
    for (nr_cuda_slot *slot = plan->slots; slot < plan->slots + NR_MAX_IN_FLIGHT; slot++) {
        release_mirror(&slot->up);
        release_mirror(&slot->down);
        destroy_event(slot->uploaded);
        destroy_event(slot->downloaded);
        for (int i = 0; i < NR_MAX_TIMESTAMPS; i++)
            destroy_event(slot->events[i]);
    }
    for (int i = 0; i < NR_CACHED_LISTS; i++)
        drop_recording(&plan->recordings[i]);
}

static void reserve(nr_cuda_calls *calls, nr_cuda_mirror *mirror, size_t bytes)
{
    if (calls->status || mirror->bytes >= bytes)
        return;
    release_mirror(mirror);
    NR_CUDA(calls, cuMemHostAlloc, &mirror->host, bytes, 0);
    if (!NR_CUDA(calls, cuMemAlloc, &mirror->device, bytes))
        mirror->bytes = bytes;
}

/* Every idle slot grows at once, and with room for guides that a first frame does not read, so that a stream
 * of like frames allocates only at its start. */
static void make_room(nr_cuda_calls *calls, nr_cuda_plan *plan, nr_traffic traffic)
{
    for (nr_cuda_slot *slot = plan->slots; slot < plan->slots + NR_MAX_IN_FLIGHT; slot++) {
        if (!slot->busy) {
            reserve(calls, &slot->up, traffic.up);
            reserve(calls, &slot->down, traffic.down);
        }
    }
}

/* One way across the bus. */
typedef struct route {
    nr_cuda_calls *calls;
    const nr_cuda_mirror *mirror;
    CUstream stream;
} route;

static uint8_t *host_end(const route *way, nr_bus_copy copy)
{
    return (uint8_t *)(copy.pin ? copy.pin : way->mirror->host) + copy.host_offset;
}

static CUdeviceptr imported_end(nr_bus_copy copy)
{
    return ((const nr_cuda_import *)copy.pin)->address + copy.host_offset;
}

static void queue_upload(void *context, nr_bus_copy copy)
{
    const route *way = context;
    if (copy.imported)
        NR_CUDA(way->calls, cuMemcpyDtoDAsync, way->mirror->device + copy.device_offset, imported_end(copy),
                copy.bytes, way->stream);
    else
        NR_CUDA(way->calls, cuMemcpyHtoDAsync, way->mirror->device + copy.device_offset, host_end(way, copy),
                copy.bytes, way->stream);
}

static void queue_download(void *context, nr_bus_copy copy)
{
    const route *way = context;
    if (copy.imported)
        NR_CUDA(way->calls, cuMemcpyDtoDAsync, imported_end(copy), way->mirror->device + copy.device_offset,
                copy.bytes, way->stream);
    else
        NR_CUDA(way->calls, cuMemcpyDtoHAsync, host_end(way, copy), way->mirror->device + copy.device_offset,
                copy.bytes, way->stream);
}

int nr_cuda_run_submission(void *state, const nr_submission *submission, nr_submission_outcome *outcome,
                           nr_error *error)
{
    (void)outcome;
    nr_cuda_plan *plan = state;
    const nr_cuda_device *device = plan->device;
    nr_cuda_slot *slot = &plan->slots[submission->slot];
    nr_cuda_calls calls = nr_cuda_begin(device, error);
    nr_cuda_load_common(&calls, plan->device);
    make_room(&calls, plan, nr_traffic_of(submission));
    CUgraphExec recording = submission->time_stages ? NULL : recording_of(&calls, plan, &submission->list);
    if (calls.status)
        return calls.status;

    nr_upload(submission, slot->up.host, slot->up.device, slot->down.device, queue_upload,
              &(route){&calls, &slot->up, device->up});
    NR_CUDA(&calls, cuEventRecord, slot->uploaded, device->up);

    NR_CUDA(&calls, cuStreamWaitEvent, device->work, slot->uploaded, CU_EVENT_WAIT_DEFAULT);
    slot->timestamps.count = 0;
    write_timestamp(&calls, plan, slot, submission->time_stages ? NR_FRAME_STAGE : NR_UNTIMED);
    NR_CUDA(&calls, cuMemcpyDtoDAsync, plan->parameters, slot->up.device, sizeof(frame_parameters),
            device->work);
    if (recording)
        NR_CUDA(&calls, cuGraphLaunch, recording, device->work);
    else
        launch_passes(&calls, plan, &submission->list, slot);
    write_timestamp(&calls, plan, slot, NR_UNTIMED);

    NR_CUDA(&calls, cuStreamWaitEvent, device->down, slot->events[slot->timestamps.count - 1],
            CU_EVENT_WAIT_DEFAULT);
    slot->packs = submission->list.delivers;
    if (slot->packs)
        nr_download(submission->context, queue_download, &(route){&calls, &slot->down, device->down});
    NR_CUDA(&calls, cuEventRecord, slot->downloaded, device->down);
    if (calls.status)
        nr_cuda_settle(device);
    slot->busy = !calls.status;
    return calls.status;
}

int nr_cuda_await_submission(void *state, uint32_t index, nr_submission_outcome *outcome, nr_error *error)
{
    const nr_cuda_plan *plan = state;
    const nr_cuda_slot *slot = &plan->slots[index];
    nr_cuda_calls calls = nr_cuda_begin(plan->device, error);
    if (NR_CUDA(&calls, cuEventSynchronize, slot->downloaded))
        nr_cuda_settle(plan->device);
    for (uint32_t i = 0; i + 1 < slot->timestamps.count; i++) {
        float milliseconds = 0;
        NR_CUDA(&calls, cuEventElapsedTime, &milliseconds, slot->events[i], slot->events[i + 1]);
        nr_timestamps_report(&slot->timestamps, i, milliseconds / 1e3, outcome);
    }
    outcome->cut = !calls.status && slot->packs && nr_staged_cut_flag(slot->down.host);
    return calls.status;
}

void nr_cuda_finish_frame(void *state, uint32_t index, const nr_frame_context *frame)
{
    nr_cuda_slot *slot = &((nr_cuda_plan *)state)->slots[index];
    slot->busy = false;
    if (frame)
        nr_unstage(frame, slot->down.host);
}
