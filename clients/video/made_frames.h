/* Turns a rendered frame, and the pictures that were made before it, into the result's frames. */
#pragma once

#include "clients/video/input/reader.h"

/* What one frame of the input gives. Start from zeros. */
typedef struct nr_made_frames {
    nr_frame_times times;
    nr_step step;         /* it owns the room for its pictures */
    AVBufferRef *earlier; /* the origin of the frame before, or NULL */
} nr_made_frames;

/* What is kept of the frames that have been read. Start from zeros. */
typedef struct nr_frame_trail {
    nr_frame_times times;
    AVBufferRef *origins[NR_MOST_VIEWS], *earlier;
} nr_frame_trail;

/* Give it every frame, in order, even those that an earlier run has finished. Returns 0 or -ENOMEM. */
int nr_trail_follow(nr_frame_trail *trail, const nr_media_item *item, nr_error *error);
void nr_trail_free(nr_frame_trail *trail);

/* For the trail's newest frame, which the engine gets as `picture`. Free them on failure too. */
int nr_made_frames_plan(nr_made_frames *made, const nr_frame_trail *trail, nr_reader *reader,
                        const AVFrame *frame, const nr_picture *picture, nr_error *error);
void nr_made_frames_free(nr_made_frames *made);

/* The step's frame `i`, or NULL if memory is short. `result` is the rendered frame, and `picture` the
 * engine's view of it. */
AVFrame *nr_made_frame(const nr_made_frames *made, const nr_timing *timing, uint64_t i, const AVFrame *result,
                       const nr_picture *picture);
