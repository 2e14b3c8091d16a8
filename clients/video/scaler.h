/* Changes of pixel format and size. Each replaces the frame, and none mixes the fields of an interlaced one.
 */
#pragma once

#include "clients/video/pixels.h"

/* Does nothing if the frame has that shape. `scaler` starts as NULL, and is for sws_freeContext(). */
int nr_convert(struct SwsContext **scaler, AVFrame **frame, nr_shape shape, nr_error *error);

/* The same for pixels of that aspect, with black bars where the proportions differ. */
int nr_fit(struct SwsContext **scaler, AVFrame **frame, nr_shape shape, AVRational aspect, nr_error *error);

/* Enlarges a frame by repeating its last column and its last rows. */
int nr_pad(AVFrame **frame, int width, int height, nr_error *error);

/* A height at which both fields of such a frame have whole rows of chroma, if it has fields. */
static inline int nr_height_in_fields(const AVFrame *frame, int height)
{
    return nr_is_interlaced(frame) ? FFALIGN(height, 4) : height;
}
