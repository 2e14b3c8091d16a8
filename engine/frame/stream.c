/* A stream: the history between frames, and when it is kept. */
#include "base/util.h"
#include "engine/frame/pending_frame.h"

#include <stdlib.h>

/* What a stream holds for one size. The second history buffer is written, and they swap on success. */
typedef struct resources {
    nr_size size;
    nr_plan *plan;
    nr_buffer histories[2], feed;
} resources;

struct nr_stream {
    nr_networks networks;
    nr_stream_settings settings;
    resources held;
    resources resized; /* for a paused frame of another size, until it succeeds */
    nr_host_memory *host;
    nr_imported_memory imported;
    bool has_history, has_kept, time_stages;
    uint32_t last_index;
    nr_format kept_format;
    uint32_t pending_count;
    nr_pending_frame pending[NR_MAX_IN_FLIGHT]; /* oldest first */
};

static void release(resources *held)
{
    for (size_t i = 0; held->plan && i < NR_COUNT(held->histories); i++)
        held->plan->network->backend->drop_buffer(held->histories[i].state);
    if (held->plan)
        held->plan->network->backend->drop_buffer(held->feed.state);
    nr_plan_release(held->plan);
    *held = (resources){0};
}

static int acquire(const nr_stream *stream, nr_size size, resources *held, nr_error *error)
{
    const nr_stream_settings *settings = &stream->settings;
    const nr_device *device = stream->networks.renderer->device;
    if (nr_stream_settings_check(settings, size, error))
        return -EINVAL;
    nr_plan *plan = NULL;
    int status = nr_plan_acquire(stream->networks, size, settings, &plan, error);
    *held = (resources){size, .plan = plan};
    for (size_t i = 0; !status && i < NR_COUNT(held->histories); i++)
        status = device->backend->make_buffer(device->state, nr_history_room(settings, size),
                                              &held->histories[i], error);
    if (!status && nr_feed_bytes(settings, size))
        status =
            device->backend->make_buffer(device->state, nr_feed_bytes(settings, size), &held->feed, error);
    if (!status)
        status = nr_prerecord(held->plan, size, settings, &(nr_frame){0}, error);
    if (status == -ENOMEM) {
        nr_footprint needed = nr_stream_footprint(stream->networks, size, settings);
        nr_error_prefix(error, "%ux%u frames need %zu MiB", size.width, size.height,
                        (size_t)((needed.shared + needed.stream) >> 20));
    }
    if (status)
        release(held);
    return status;
}

int nr_stream_open(nr_networks networks, nr_size size, const nr_stream_settings *settings, nr_stream **result,
                   nr_error *error)
{
    nr_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return nr_fail_memory(error, "the stream");
    stream->settings = *settings;
    stream->networks = networks;
    /* Only a history can settle. */
    if (settings->no_render || !networks.renderer->family->reads_history)
        stream->settings.warmup = 0;
    int status = settings->interpolate > 1 ? nr_prepare_interpolator(&stream->networks, error) : 0;
    if (!status)
        status = acquire(stream, size, &stream->held, error);
    if (status) {
        free(stream);
        return status;
    }
    *result = stream;
    return 0;
}

static nr_pending_frame *oldest_paused(nr_stream *stream)
{
    for (nr_pending_frame *each = stream->pending; each < stream->pending + stream->pending_count; each++)
        if (each->paused)
            return each;
    return NULL;
}

/* Waits for a frame's picture. If it turns out to be a cut, it must be rendered again with its warm-up, and
 * so must those that started from it. That way no other frame has to wait for its cut flag. */
static void await_picture(nr_stream *stream, nr_pending_frame *pending)
{
    if (nr_pending_await(pending, NULL) || !pending->needs_warmup)
        return;
    for (nr_pending_frame *each = pending; each < stream->pending + stream->pending_count; each++)
        nr_pending_rewind(each);
}

/* Waits until a frame's picture is final. */
static int settle(nr_stream *stream, nr_pending_frame *pending, nr_error *error)
{
    await_picture(stream, pending);
    int status = 0;
    while (status >= 0 && oldest_paused(stream))
        status = nr_stream_resume(stream, error);
    return status < 0 ? status : nr_pending_await(pending, error);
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
    nr_host_memory_close(stream->host);
    nr_imported_memory_close(&stream->imported);
    release(&stream->resized);
    release(&stream->held);
    free(stream);
}

void nr_stream_register_memory(nr_stream *stream, void *start, size_t bytes)
{
    if (!stream->host)
        stream->host = nr_host_memory_open(stream->held.plan->network->device, start, bytes);
}

int nr_stream_import_memory(nr_stream *stream, const nr_gpu_memory *exported, uint8_t **start,
                            nr_error *error)
{
    if (stream->imported.state)
        return nr_fail(error, -EINVAL, "the stream has imported memory already");
    int status =
        nr_imported_memory_open(&stream->imported, stream->held.plan->network->device, exported, error);
    *start = stream->imported.start;
    return status;
}

void nr_stream_time_stages(nr_stream *stream)
{
    stream->time_stages = true;
}

static int copy_history(nr_stream *stream, int which, const nr_history *history, nr_direction direction,
                        nr_error *error)
{
    const resources *held = &stream->held;
    const size_t bytes = nr_history_bytes(&stream->settings, held->size) + nr_kept_bytes(history, held->size);
    int status = settle_all(stream, error);
    return status ? status
                  : held->plan->network->backend->copy_buffer(held->histories[which].state, history->bytes,
                                                              bytes, direction, error);
}

/* `kept` is the format of the output that the new history holds, or NULL if it has none. */
static void advance(nr_stream *stream, uint32_t index, const nr_format *kept)
{
    nr_buffer *histories = stream->held.histories, written = histories[1];
    histories[1] = histories[0];
    histories[0] = written;
    stream->has_history = true;
    stream->last_index = index;
    stream->has_kept = kept && stream->settings.interpolate > 1;
    if (kept)
        stream->kept_format = *kept;
}

int nr_stream_save(nr_stream *stream, nr_history *history, nr_error *error)
{
    history->present = stream->has_history;
    history->last_index = stream->has_history ? stream->last_index : 0;
    history->has_kept = stream->has_history && stream->has_kept;
    history->kept_format = stream->kept_format;
    if (stream->has_history)
        return copy_history(stream, 0, history, NR_TO_HOST, error);
    memset(history->bytes, 0, nr_history_bytes(&stream->settings, stream->held.size));
    return 0;
}

int nr_stream_restore(nr_stream *stream, const nr_history *history, nr_error *error)
{
    if (!history->present) {
        stream->has_history = false;
        return 0;
    }
    size_t halves = 4 * nr_size_area(stream->held.plan->graph.picture) * nr_render_passes(&stream->settings);
    for (size_t i = 0; i < halves; i++) {
        float value = nr_half_at(history->bytes, i);
        if (i % 4 == 3 ? value != 1 : !(fabsf(value) <= HISTORY_LIMIT))
            return nr_fail(error, -EINVAL, "the saved history holds a value that no frame produces");
    }
    nr_history wanted = *history;
    wanted.has_kept &= stream->settings.interpolate > 1;
    if (wanted.has_kept && nr_format_check(&wanted.kept_format, error))
        return -EINVAL;
    int status = copy_history(stream, 1, &wanted, NR_TO_DEVICE, error);
    if (!status)
        advance(stream, wanted.last_index, wanted.has_kept ? &wanted.kept_format : NULL);
    return status;
}

const char *nr_stage_name(int stage)
{
    static const char *const names[NR_TIMED_STAGES] = {"frame",   "field",        "level 0", "level 1",
                                                       "level 2", "level 3",      "level 4", "level 5",
                                                       "flow",    "interpolation"};
    return names[stage];
}

static int check(const nr_stream *stream, const nr_frame *frame, const nr_picture *output, nr_error *error)
{
    if (nr_picture_check(output, "output", error) || nr_frame_check(frame, output->size, error) ||
        nr_between_check(&frame->between, &stream->settings, error))
        return -EINVAL;
    if (frame->between.count && !frame->between.pictures)
        return nr_fail(error, -EINVAL, "there is no room for the pictures between the frames");
    if (!nr_format_equal(&frame->colour.format, &output->format))
        return nr_fail(error, -EINVAL, "the output's format differs from the frame's");
    if (output->rect.width)
        return nr_fail(error, -EINVAL,
                       "the output cannot have a rectangle; point its planes at the place instead");
    return nr_imported_memory_check(&stream->imported, frame, output, error);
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

int nr_stream_start(nr_stream *stream, const nr_frame *frame, const nr_picture *output, nr_error *error)
{
    double start = nr_now();
    if (check(stream, frame, output, error))
        return -EINVAL;
    nr_network *network = stream->held.plan->network;
    bool resized = !nr_size_equal(output->size, stream->held.size);
    if (!nr_has_free_slot(network->device) || oldest_paused(stream) || (resized && stream->pending_count > 0))
        return nr_fail(error, -EBUSY, "an earlier frame must be collected first");

    /* The old size's history stays until a frame of the new size has succeeded. */
    resources *held = resized ? &stream->resized : &stream->held;
    int status = resized ? acquire(stream, output->size, held, error) : 0;
    if (status)
        return status;
    nr_reset reset = reason_to_reset(stream, frame, resized);
    nr_pending_frame *next = &stream->pending[stream->pending_count++];
    *next = (nr_pending_frame){
        .plan = held->plan,
        .context = {*frame, *output, &stream->settings,
                    stream->settings.blend_scale < 0 ? network->blend_scale : stream->settings.blend_scale,
                    held->plan->surfaces.address, held->histories[0].address, held->histories[1].address,
                    .reads_guides = reset == NR_RESET_NONE, .feed = held->feed.address, .renderer = network,
                    .interpolator = stream->networks.interpolator, .host = stream->host,
                    .imported = stream->imported,
                    .has_earlier = stream->has_history && stream->has_kept && !resized &&
                                   nr_format_equal(&stream->kept_format, &output->format)},
        .time_stages = stream->time_stages,
        .start = start,
        .report.reset = reset};
    nr_pending_rewind(next);
    return nr_stream_resume(stream, error);
}

/* A frame whose last submission has started can only fail with its whole device, so the history moves on now.
 */
static void accept_newest(nr_stream *stream, nr_pending_frame *newest)
{
    if (stream->resized.plan) {
        release(&stream->held);
        stream->held = stream->resized;
        stream->resized = (resources){0};
    }
    advance(stream, newest->context.frame.index, &newest->context.output.format);
    newest->has_advanced = true;
}

static void drop_newest(nr_stream *stream)
{
    nr_pending_retire(&stream->pending[--stream->pending_count], false);
    release(&stream->resized);
}

/* A frame that fails as it is rendered again has spoilt the history. It and those behind it say so when they
 * are collected. */
static void fail_from(nr_stream *stream, const nr_pending_frame *failed)
{
    stream->has_history = false;
    for (nr_pending_frame *each = stream->pending + stream->pending_count - 1; each > failed; each--) {
        each->status = failed->status;
        each->error = failed->error;
    }
}

int nr_stream_resume(nr_stream *stream, nr_error *error)
{
    nr_pending_frame *pending = oldest_paused(stream);
    if (!pending)
        return nr_fail(error, -EINVAL, "there is no frame to resume");
    if (!nr_has_free_slot(pending->plan->network->device))
        return nr_fail(error, -EBUSY, "an earlier frame must be collected first");
    int status = nr_pending_step(pending, error);
    if (pending->paused)
        return NR_PAUSED;
    if (pending->has_advanced) {
        if (status)
            fail_from(stream, pending);
        return 0;
    }
    if (status)
        drop_newest(stream);
    else
        accept_newest(stream, pending);
    return status;
}

int nr_stream_finish(nr_stream *stream, nr_frame_report *report, nr_error *error)
{
    if (stream->pending_count == 0)
        return nr_fail(error, -EINVAL, "there is no frame to collect");
    nr_pending_frame *oldest = stream->pending;
    await_picture(stream, oldest);
    if (oldest->paused)
        return NR_PAUSED;
    int status = nr_pending_await(oldest, error);
    nr_pending_retire(oldest, !status);
    if (report)
        *report = oldest->report;
    memmove(oldest, oldest + 1, --stream->pending_count * sizeof *oldest);
    return status;
}

int nr_stream_submit(nr_stream *stream, const nr_frame *frame, const nr_picture *output, nr_error *error)
{
    int status = nr_stream_start(stream, frame, output, error);
    while (status == NR_PAUSED)
        status = nr_stream_resume(stream, error);
    return status;
}

int nr_stream_collect(nr_stream *stream, nr_frame_report *report, nr_error *error)
{
    /* A failure stays with the frame, for finishing to return. */
    if (stream->pending_count > 0)
        settle(stream, stream->pending, NULL);
    return nr_stream_finish(stream, report, error);
}

int nr_stream_process(nr_stream *stream, const nr_frame *frame, const nr_picture *output,
                      nr_frame_report *report, nr_error *error)
{
    if (stream->pending_count > 0)
        return nr_fail(error, -EBUSY, "an earlier frame must be collected first");
    int status = nr_stream_submit(stream, frame, output, error);
    return status ? status : nr_stream_collect(stream, report, error);
}
