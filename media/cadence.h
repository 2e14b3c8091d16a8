/* When a video's output frames are shown, and so which pictures to make between its input frames. It is all
 * exact and keeps no state, so a run that begins in the middle gives the frames of one that did not. */
#pragma once

#include "base/frame.h"
#include "media/ratio.h"

/* What the user asks for. */
typedef struct nr_cadence_options {
    uint32_t factor;  /* 1 if none */
    nr_ratio rate;    /* of the output, or 0:0 */
    bool slow_motion; /* the factor stretches the time */
} nr_cadence_options;

/* What the input's times are counted in. All but the first are 0 for frame numbers. */
typedef struct nr_clock {
    nr_ratio rate;   /* the usual frames a second, or 0:0 if that is unknown */
    nr_ratio tick;   /* seconds */
    bool is_rounded; /* a time stands for any that is less than a tick away */
} nr_clock;

typedef struct nr_cadence {
    nr_ratio rate;          /* of the output, or 0:0 */
    uint32_t interpolate;   /* the stream's setting: a step makes fewer pictures than this */
    uint64_t frames, ticks; /* so many output frames take so many ticks */
    int64_t usual_ticks;    /* between two input frames */
    bool is_rounded;
} nr_cadence;

/* The output frames after one input frame, up to and with the next. Where the input pauses, as a recording of
 * a screen does, a step begins late: the frames that it leaves out repeat the earlier one. */
typedef struct nr_step {
    uint64_t first, count; /* their numbers, from 0 */
    uint64_t made;         /* the first so many lie between the two; any others are the later frame itself */
    nr_between between;    /* with no room for the pictures yet */
} nr_step;

bool nr_changes_cadence(const nr_cadence_options *options);

/* With no rate among the options every interval is divided alike, so times are frame numbers whatever the
 * clock. Returns 0 or -EINVAL. */
int nr_cadence_open(nr_cadence *cadence, const nr_cadence_options *options, nr_clock clock, nr_error *error);

/* Times count from the first frame's. For that frame, `earlier` is negative. */
nr_step nr_cadence_step(const nr_cadence *cadence, int64_t earlier, int64_t time);

/* How many output frames there are up to and with `time`. */
uint64_t nr_cadence_count(const nr_cadence *cadence, int64_t time);

enum { NR_OWN_PICTURE = -1 };

/* Which of the pictures between the frames the step's frame `i` shows, or NR_OWN_PICTURE. */
int nr_step_picture(const nr_step *step, uint64_t i);
