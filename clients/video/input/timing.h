/* Which frames of the result each frame of the input gives, and at what times. */
#pragma once

#include "clients/video/libav.h"
#include "media/cadence.h"

typedef struct nr_timing {
    AVRational time_base, rate; /* of the result */
    int64_t input_tick;         /* in that base, or 0 if the result has a constant rate of its own */
    uint32_t slowness;          /* how many times longer the result is */
    bool changes;               /* otherwise each frame gives itself alone */
    nr_cadence cadence;
    int64_t result_start; /* of a constant rate */

    /* In the input's base. */
    int64_t start, usual_duration, half_second;
} nr_timing;

/* A frame and its neighbours, in the input's base. */
typedef struct nr_frame_times {
    int64_t number;
    int64_t earlier, own, later; /* the last frame's `later` is its end */
    bool is_last;
} nr_frame_times;

struct nr_reader;

/* For a reader that has started. Returns 0 or -EINVAL. */
int nr_timing_open(nr_timing *timing, const struct nr_reader *reader, nr_cadence_options options,
                   nr_error *error);

/* It goes on through any pause that follows the frame. */
nr_step nr_timing_step(const nr_timing *timing, const nr_frame_times *times);

/* Gives the step's frame `i` its time and its duration. */
void nr_timing_stamp(const nr_timing *timing, const nr_frame_times *times, const nr_step *step, uint64_t i,
                     AVFrame *frame);

/* Of the result. 0 when it is unknown. */
uint64_t nr_timing_expected_frames(const struct nr_reader *reader);
