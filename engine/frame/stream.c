/* A stream: the history between frames, and when it is kept. */
#include "base/util.h"
#include "engine/network.h"

#include <stdlib.h>

/* What a stream holds for one size. The second history is written, and they swap on success. */
typedef struct holdings {
    nr_plan *plan;
    void *history[2];
} holdings;

/* A frame that has been submitted and not yet collected. */
typedef struct flight {
    uint32_t slot;
    nr_picture output;
    nr_frame_report report;
    double start;
} flight;

struct nr_stream {
    holdings held;
    bool has_history, time_stages;
    uint32_t last_index;
    uint32_t flight_count;
    flight flights[NR_MAX_IN_FLIGHT]; /* oldest first */
};

static void release(holdings *held)
{
    for (size_t i = 0; held->plan && i < NR_COUNT(held->history); i++)
        held->plan->network->backend->drop_history(held->history[i]);
    nr_plan_release(held->plan);
}

static int acquire(nr_network *network, nr_size size, holdings *held, nr_error *error)
{
    *held = (holdings){0};
    int status = nr_plan_acquire(network, size, &held->plan, error);
    for (size_t i = 0; !status && i < NR_COUNT(held->history); i++)
        status = network->backend->make_history(held->plan->state, &held->history[i], error);
    if (status)
        release(held);
    return status;
}

int nr_stream_open(nr_network *network, nr_size size, nr_stream **result, nr_error *error)
{
    nr_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return nr_fail_memory(error, "the stream");
    int status = acquire(network, size, &stream->held, error);
    if (status) {
        free(stream);
        return status;
    }
    *result = stream;
    return 0;
}

/* Waits for the oldest frame, which is thrown away unless there is a report to make. */
static int land(nr_stream *stream, nr_frame_report *report, nr_error *error)
{
    flight oldest = stream->flights[0];
    memmove(stream->flights, stream->flights + 1, --stream->flight_count * sizeof oldest);
    const nr_plan *plan = stream->held.plan;
    const nr_backend *backend = plan->network->backend;
    plan->network->device->slot_taken[oldest.slot] = false;
    int status = backend->finish_frame
                     ? backend->finish_frame(plan->state, oldest.slot, report ? &oldest.output : NULL,
                                             &oldest.report, error)
                     : 0;
    oldest.report.seconds = nr_now() - oldest.start;
    if (report)
        *report = oldest.report;
    return status;
}

void nr_stream_close(nr_stream *stream)
{
    if (!stream)
        return;
    while (stream->flight_count > 0)
        land(stream, NULL, NULL);
    release(&stream->held);
    free(stream);
}

void nr_stream_time_stages(nr_stream *stream)
{
    stream->time_stages = true;
}

static int copy_history(const nr_stream *stream, int which, uint16_t *pixels, nr_direction direction,
                        nr_error *error)
{
    const nr_plan *plan = stream->held.plan;
    return plan->network->backend->copy_history(plan->state, stream->held.history[which], pixels, direction,
                                                error);
}

static void advance(nr_stream *stream, holdings held, uint32_t index)
{
    stream->held = (holdings){held.plan, {held.history[1], held.history[0]}};
    stream->has_history = true;
    stream->last_index = index;
}

int nr_stream_save(nr_stream *stream, nr_history *history, nr_error *error)
{
    history->present = stream->has_history;
    history->last_index = stream->has_history ? stream->last_index : 0;
    if (stream->has_history)
        return copy_history(stream, 0, history->pixels, NR_TO_HOST, error);
    memset(history->pixels, 0, nr_size_area(stream->held.plan->graph.picture) * NR_HISTORY_PIXEL_BYTES);
    return 0;
}

int nr_stream_restore(nr_stream *stream, const nr_history *history, nr_error *error)
{
    if (!history->present) {
        stream->has_history = false;
        return 0;
    }
    for (size_t i = 0; i < 4 * nr_size_area(stream->held.plan->graph.picture); i++) {
        float value = nr_half_to_float(history->pixels[i]);
        if (i % 4 == 3 ? value != 1 : !(fabsf(value) <= HISTORY_LIMIT))
            return nr_fail(error, -EINVAL, "the saved history holds a value that no frame produces");
    }
    int status = copy_history(stream, 1, history->pixels, NR_TO_DEVICE, error);
    if (!status)
        advance(stream, stream->held, history->last_index);
    return status;
}

const char *nr_stage_name(int stage)
{
    static const char *const names[NR_TIMED_STAGES] = {"frame",   "field",   "level 0", "level 1",
                                                       "level 2", "level 3", "level 4", "level 5"};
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
    return frame->index == stream->last_index + 1 ? NR_RESET_NONE : NR_RESET_INDEX;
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
    holdings held = stream->held;
    nr_network *network = held.plan->network;
    bool resized = !nr_size_equal(output->size, held.plan->graph.picture);
    flight next = {
        free_slot(network->device), *output, {.reset = reason_to_reset(stream, frame, resized)}, start};
    if (next.slot == network->device->info.in_flight || (resized && stream->flight_count > 0))
        return nr_fail(error, -EBUSY, "an earlier frame must be collected first");

    /* The old size's history stays until a frame of the new size has succeeded. */
    int status = resized ? acquire(network, output->size, &held, error) : 0;
    if (status)
        return status;
    nr_frame_job job;
    nr_frame_job_prepare(&job, frame, output, network->blend_scale, next.report.reset == NR_RESET_NONE);
    job.history_in = held.history[0];
    job.history_out = held.history[1];
    job.slot = next.slot;
    job.time_stages = stream->time_stages;
    status = network->backend->run_frame(held.plan->state, &job, &next.report, error);
    if (resized)
        release(status ? &held : &stream->held);
    if (status)
        return status;

    /* A frame that has started can only fail with its whole device, so the history moves on now. */
    advance(stream, held, frame->index);
    network->device->slot_taken[next.slot] = true;
    stream->flights[stream->flight_count++] = next;
    return 0;
}

int nr_stream_collect(nr_stream *stream, nr_frame_report *report, nr_error *error)
{
    nr_frame_report unwanted;
    if (stream->flight_count == 0)
        return nr_fail(error, -EINVAL, "there is no frame to collect");
    return land(stream, report ? report : &unwanted, error);
}

int nr_stream_process(nr_stream *stream, const nr_frame *frame, const nr_picture *output,
                      nr_frame_report *report, nr_error *error)
{
    if (stream->flight_count > 0)
        return nr_fail(error, -EBUSY, "an earlier frame must be collected first");
    int status = nr_stream_submit(stream, frame, output, error);
    return status ? status : nr_stream_collect(stream, report, error);
}
