/* The quarter turns and flips by which phones and cameras store their pictures. */
#pragma once

#include "clients/video/pixels.h"

/* Rows and columns change places first, and then each axis may be reversed. All false is no change of
 * orientation. */
typedef struct nr_orientation {
    bool transposes, flips_across, flips_down;
} nr_orientation;

/* The change of orientation that shows a picture upright, from its display matrix, which may be NULL. */
nr_orientation nr_orientation_of(const uint8_t *display_matrix);
nr_orientation nr_orientation_of_exif(int number);
nr_orientation nr_orientation_inverse(nr_orientation orientation);
bool nr_reorients(nr_orientation orientation);

/* Replaces a frame in a working format, unless there is no change of orientation. */
int nr_orient_frame(AVFrame **frame, nr_orientation orientation, nr_error *error);
