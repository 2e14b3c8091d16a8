/* Finds scene cuts ahead of a job. Thumbnails rule most frames out, and the engine itself decides on the
 * rest. */
#pragma once

#include "clients/farm/inputs.h"

enum { NR_THUMBNAIL_SIDE = 32 };

/* Start from zeros and the inputs. */
typedef struct nr_cut_finder {
    nr_inputs *inputs;
    nrc_session *session;
    nr_input_frame frames[2];
    float thumbnails[2][NR_THUMBNAIL_SIDE * NR_THUMBNAIL_SIDE];
    uint32_t seen;
} nr_cut_finder;

/* Give it the frames in order. Returns 1 for one that begins a shot, 0, or a negative errno value. */
int nr_cut_finder_next(nr_cut_finder *finder, int32_t frame, nr_error *error);
void nr_cut_finder_close(nr_cut_finder *finder);
