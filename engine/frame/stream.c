/* A stream: the history between frames, and when it is kept. */
#include "base/util.h"
#include "engine/frame/pending_frame.h"

#include <stdlib.h>

/* What a stream holds for one size. The second memory is written, and they swap on success. */
typedef struct resources {
    nr_size size;
    nr_plan *plan;
    nr_buffer histories[2];
} resources;

struct nr_stream {
    nr_stream_settings settings;
    resources held;
    bool has_history, time_stages;
    uint32_t last_index;
    uint32_t pending_count;
    nr_pending_frame pending[NR_MAX_IN_FLIGHT]; /* oldest first */
};

static void release(resources *held)
{
    for (size_t i = 0; held->plan && i < NR_COUNT(held->histories); i++)
        held->plan->network->backend->drop_buffer(held->histories[i].state);
    nr_plan_release(held->plan);
}

static int acquire(nr_network *network, nr_size size, const nr_stream_settings *settings, resources *held,
                   nr_error *error)
{
    if (nr_stream_settings_check(settings, size, error))
        return -EINVAL;
    *held = (resources){size};
    int status = nr_plan_acquire(network, size, settings, &held->plan, error);
    for (size_t i = 0; !status && i < NR_COUNT(held->histories); i++)
        status = network->backend->make_buffer(held->plan->state, nr_history_bytes(settings, size),
                                               &held->histories[i], error);
    if (!status)
        status = nr_prerecord(held->plan, size, settings, &(nr_frame){0}, error);
    if (status == -ENOMEM) {
        nr_footprint needed = nr_network_footprint(network, size, settings);
        nr_error_prefix(error, "%ux%u frames need %zu MiB", size.width, size.height,
                        (size_t)((needed.shared + needed.stream) >> 20));
    }
    if (status)
        release(held);
    return status;
}

int nr_stream_open(nr_network *network, nr_size size, const nr_stream_settings *settings, nr_stream **result,
                   nr_error *error)
{
    nr_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return nr_fail_memory(error, "the stream");
    stream->settings = *settings;
    int status = acquire(network, size, settings, &stream->held, error);
    if (status) {
        free(stream);
        return status;
    }
    *result = stream;
    return 0;
}

/* Waits until a frame's picture is final. If it turns out to be a cut, it is rendered again with its warm-up,
 * and so are those that started from it. That way no other frame has to wait for its cut flag. */
static int settle(nr_stream *stream, nr_pending_frame *pending, nr_error *error)
{
    int status = nr_pending_await(pending, error);
    if (status || !pending->needs_warmup)
        return status;
    for (nr_pending_frame *each = pending; !status && each < stream->pending + stream->pending_count; each++)
        if (!(status = nr_pending_await(each, error)))
            status = nr_pending_start(each, false, error);
    if (!status)
        status = nr_pending_await(pending, error);
    stream->has_history &= !status;
    return status;
}

static int settle_all(nr_stream *stream, nr_error *error)
{
    int status = 0;
    for (uint32_t i = 0; !status && i < stream->pending_count; i++)
        status = settle(stream, &stream->pending[i], error);
    return status;
}

void nr_stream_close(nr_stream *stream)
{
    if (!stream)
        return;
    for (uint32_t i = 0; i < stream->pending_count; i++)
        nr_pending_retire(&stream->pending[i], false);
    release(&stream->held);
    free(stream);
}

void nr_stream_time_stages(nr_stream *stream)
{
    stream->time_stages = true;
}

static int copy_history(nr_stream *stream, int which, uint8_t *host, nr_direction direction, nr_error *error)
{
    const resources *held = &stream->held;
    int status = settle_all(stream, error);
    return status ? status
                  : held->plan->network->backend->copy_buffer(held->histories[which].state, host,
                                                              nr_history_bytes(&stream->settings, held->size),
                                                              direction, error);
}

static void advance(nr_stream *stream, resources held, uint32_t index)
{
    stream->held = (resources){held.size, held.plan, {held.histories[1], held.histories[0]}};
    stream->has_history = true;
    stream->last_index = index;
}

int nr_stream_save(nr_stream *stream, nr_history *history, nr_error *error)
{
    history->present = stream->has_history;
    history->last_index = stream->has_history ? stream->last_index : 0;
    if (stream->has_history)
        return copy_history(stream, 0, history->bytes, NR_TO_HOST, error);
    memset(history->bytes, 0, nr_history_bytes(&stream->settings, stream->held.size));
    return 0;
}

int nr_stream_restore(nr_stream *stream, const nr_history *history, nr_error *error)
{
    if (!history->present) {
        stream->has_history = false;
        return 0;
    }
    size_t halves = 4 * nr_size_area(stream->held.plan->graph.picture) * stream->settings.passes;
    for (size_t i = 0; i < halves; i++) {
        float value = nr_half_to_float((uint16_t)nr_load_le(history->bytes + 2 * i, 2));
        if (i % 4 == 3 ? value != 1 : !(fabsf(value) <= HISTORY_LIMIT))
            return nr_fail(error, -EINVAL, "the saved history holds a value that no frame produces");
    }
    int status = copy_history(stream, 1, history->bytes, NR_TO_DEVICE, error);
    if (!status)
        advance(stream, stream->held, history->last_index);
    return status;
}

const char *nr_stage_name(int stage)
{
    static const char *const names[NR_TIMED_STAGES] = {"frame",   "field",   "level 0", "level 1", "level 2",
                                                       "level 3", "level 4", "level 5", "flow"};
    return names[stage];
}

static int check(const nr_frame *frame, const nr_picture *output, nr_error *error)
{
    if (nr_picture_check(output, "output", error) || nr_frame_check(frame, output->size, error))
        return -EINVAL;
    if (!nr_format_equal(&frame->colour.format, &output->format))
        return nr_fail(error, -EINVAL, "the output's format differs from the frame's");
    if (output->rect.width)
        return nr_fail(error, -EINVAL,
                       "the output cannot have a rectangle; point its planes at the place instead");
    return 0;
}

static nr_reset reason_to_reset(const nr_stream *stream, const nr_frame *frame, bool resized)
{
    if (!stream->has_history)
        return NR_RESET_FIRST_FRAME;
    if (resized)
        return NR_RESET_SIZE;
    if (frame->reset)
        return NR_RESET_REQUESTED;
    uint32_t bridged = nr_estimates_motion(&stream->settings, frame) ? frame->dropped_before : 0;
    return frame->index == stream->last_index + 1 + bridged ? NR_RESET_NONE : NR_RESET_INDEX;
}

static uint32_t free_slot(const nr_device *device)
{
    uint32_t slot = 0;
    while (slot < device->info.in_flight && device->slot_taken[slot])
        slot++;
    return slot;
}

int nr_stream_submit(nr_stream *stream, const nr_frame *frame, const nr_picture *output, nr_error *error)
{
    double start = nr_now();
    if (check(frame, output, error))
        return -EINVAL;
    resources held = stream->held;
    nr_network *network = held.plan->network;
    bool resized = !nr_size_equal(output->size, held.size);
    uint32_t slot = free_slot(network->device);
    if (slot == network->device->info.in_flight || (resized && stream->pending_count > 0))
        return nr_fail(error, -EBUSY, "an earlier frame must be collected first");

    /* The old size's history stays until a frame of the new size has succeeded. */
    int status = resized ? acquire(network, output->size, &stream->settings, &held, error) : 0;
    if (status)
        return status;
    nr_reset reset = reason_to_reset(stream, frame, resized);
    nr_pending_frame *next = &stream->pending[stream->pending_count];
    *next = (nr_pending_frame){.plan = held.plan,
                               .context = {*frame, *output, &stream->settings, network->blend_scale,
                                           held.plan->surfaces.address, held.histories[0].address,
                                           held.histories[1].address, .reads_guides = reset == NR_RESET_NONE},
                               .slot = slot,
                               .time_stages = stream->time_stages,
                               .start = start,
                               .report.reset = reset};
    status = nr_pending_start(next, true, error);
    /* The CPU has its cut flag at once, and reads the caller's planes, which are only good until now. */
    if (!status && next->needs_warmup)
        status = nr_pending_start(next, false, error);
    if (status)
        nr_pending_retire(next, false);
    if (resized)
        release(status ? &held : &stream->held);
    if (status)
        return status;

    /* A frame that has started can only fail with its whole device, so the history moves on now. */
    advance(stream, held, frame->index);
    network->device->slot_taken[slot] = true;
    stream->pending_count++;
    return 0;
}

int nr_stream_collect(nr_stream *stream, nr_frame_report *report, nr_error *error)
{
    if (stream->pending_count == 0)
        return nr_fail(error, -EINVAL, "there is no frame to collect");
    nr_pending_frame *oldest = stream->pending;
    int status = settle(stream, oldest, error);
    nr_pending_retire(oldest, !status);
    if (report)
        *report = oldest->report;
    memmove(oldest, oldest + 1, --stream->pending_count * sizeof *oldest);
    return status;
}

int nr_stream_process(nr_stream *stream, const nr_frame *frame, const nr_picture *output,
                      nr_frame_report *report, nr_error *error)
{
    if (stream->pending_count > 0)
        return nr_fail(error, -EBUSY, "an earlier frame must be collected first");
    int status = nr_stream_submit(stream, frame, output, error);
    return status ? status : nr_stream_collect(stream, report, error);
}
