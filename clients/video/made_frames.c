#include "clients/video/made_frames.h"

#include "base/util.h"

#include <stdlib.h>

int nr_trail_follow(nr_frame_trail *trail, const nr_media_item *item, nr_error *error)
{
    const nr_origin *origin = nr_origin_of(item->frame);
    const uint32_t view = origin ? origin->number : 0;
    if (view == 0)
        trail->times = (nr_frame_times){(int64_t)(item->number / (origin ? origin->count : 1)),
                                        trail->times.own, item->frame->pts};
    AVBufferRef **kept = &trail->origins[view % NR_MOST_VIEWS];
    FFSWAP(AVBufferRef *, trail->earlier, *kept);
    return av_buffer_replace(kept, item->frame->opaque_ref) < 0 ? nr_fail_memory(error, "a frame") : 0;
}

void nr_trail_free(nr_frame_trail *trail)
{
    for (size_t i = 0; i < NR_COUNT(trail->origins); i++)
        av_buffer_unref(&trail->origins[i]);
    av_buffer_unref(&trail->earlier);
}

int nr_made_frames_plan(nr_made_frames *made, const nr_frame_trail *trail, nr_reader *reader,
                        const AVFrame *frame, const nr_picture *picture, nr_error *error)
{
    made->times = trail->times;
    int found = nr_reader_next_time(reader, &made->times.later, error);
    if (found < 0)
        return found;
    if ((made->times.is_last = !found))
        made->times.later = av_sat_add64(frame->pts, NR_DURATION(frame));
    made->step = nr_timing_step(&reader->timing, &made->times);
    nr_between *between = &made->step.between;
    if (between->count && (av_buffer_replace(&made->earlier, trail->earlier) < 0 ||
                           !(between->pictures = malloc(
                                 between->count * nr_picture_packed_bytes(&picture->format, picture->size)))))
        return nr_fail_memory(error, "the frames between");
    return 0;
}

void nr_made_frames_free(nr_made_frames *made)
{
    free(made->step.between.pictures);
    av_buffer_unref(&made->earlier);
}

static AVFrame *frame_between(const nr_made_frames *made, int number, const AVFrame *result,
                              const nr_picture *picture)
{
    const nr_between *between = &made->step.between;
    AVFrame *frame = nr_frame_like(result, result->format, result->width, result->height);
    if (frame && made->earlier && between->phases[number] < 0.5F &&
        av_buffer_replace(&frame->opaque_ref, made->earlier) < 0)
        av_frame_free(&frame);
    if (!frame)
        return NULL;
    const size_t bytes = nr_picture_packed_bytes(&picture->format, picture->size);
    const nr_picture packed =
        nr_picture_packed(&picture->format, picture->size, between->pictures + (size_t)number * bytes);
    if (nr_is_float(frame->format)) {
        nr_separate_floats(frame, packed.data[0], (3 + nr_has_alpha(frame->format)) * sizeof(float));
    } else {
        nr_picture own = nr_picture_of(frame);
        nr_picture_copy(&own, &packed);
    }
    return frame;
}

AVFrame *nr_made_frame(const nr_made_frames *made, const nr_timing *timing, uint64_t i, const AVFrame *result,
                       const nr_picture *picture)
{
    /* What describes the picture goes with every frame, but captions must not be repeated. */
    static const enum AVFrameSideDataType once[] = {AV_FRAME_DATA_A53_CC, AV_FRAME_DATA_S12M_TIMECODE,
                                                    AV_FRAME_DATA_SEI_UNREGISTERED};
    const nr_step *step = &made->step;
    const int number = nr_step_picture(step, i);
    AVFrame *frame =
        number == NR_OWN_PICTURE ? av_frame_clone(result) : frame_between(made, number, result, picture);
    if (!frame)
        return NULL;
    for (size_t k = 0; k < NR_COUNT(once) && i != NR_MIN(step->made, step->count - 1); k++)
        av_frame_remove_side_data(frame, once[k]);
    nr_timing_stamp(timing, &made->times, step, i, frame);
    return frame;
}
