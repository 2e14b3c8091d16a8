/* A stream: the history between frames, and when it is kept. */
#include "base/util.h"
#include "engine/network.h"

#include <stdlib.h>

/* What a stream holds for one size. The second history is written, and they swap on success. */
typedef struct holdings {
    nr_plan *plan;
    void *history[2];
} holdings;

struct nr_stream {
    holdings held;
    bool has_history;
    uint32_t last_index;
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

void nr_stream_close(nr_stream *stream)
{
    if (stream)
        release(&stream->held);
    free(stream);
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

int nr_stream_process(nr_stream *stream, const nr_frame *frame, const nr_picture *output,
                      nr_frame_report *report, nr_error *error)
{
    double start = nr_now();
    if (check(frame, output, error))
        return -EINVAL;

    /* The old size's history stays until a frame of the new size has succeeded. */
    holdings held = stream->held;
    nr_network *network = held.plan->network;
    bool resized = !nr_size_equal(output->size, held.plan->graph.picture);
    int status = resized ? acquire(network, output->size, &held, error) : 0;
    if (status)
        return status;

    nr_frame_report outcome = {.reset = reason_to_reset(stream, frame, resized)};
    nr_frame_job job;
    nr_frame_job_prepare(&job, frame, output, network->blend_scale, outcome.reset == NR_RESET_NONE);
    job.history_in = held.history[0];
    job.history_out = held.history[1];
    status = network->backend->run_frame(held.plan->state, &job, outcome.stage_seconds, error);
    if (resized)
        release(status ? &held : &stream->held);
    if (status)
        return status;

    advance(stream, held, frame->index);
    outcome.seconds = nr_now() - start;
    if (report)
        *report = outcome;
    return 0;
}
