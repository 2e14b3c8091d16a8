/* Bilinear samples, with the edge repeating. A pixel's centre is its index. */
#ifndef NR_COMMON_BILINEAR_H
#define NR_COMMON_BILINEAR_H

#include "shaders/common/maths.h"

/* The two pixels around a position on one axis, and the share of the second. */
NR_STRUCT(linear_taps)
{
    int first;
    int second;
    float share;
};

/* Weights are untrusted, so the position may be anything, NaN too. */
NR_SHARED linear_taps taps_around(float position, int count)
{
    float inside = clamp_float(zero_if_nan(position), 0.0F, to_float(count - 1));
    linear_taps taps;
    taps.first = to_int(inside);
    taps.second = smaller_int(taps.first + 1, count - 1);
    taps.share = inside - to_float(taps.first);
    return taps;
}

/* One of the two pixels that a surface has for each place. */
NR_SHARED vec4 sample_twin(memory surface, int which, int width, linear_taps across, linear_taps down)
{
    int top = 2 * down.first * width + which, bottom = 2 * down.second * width + which;
    vec4 left = load_pixel(surface, top + 2 * across.first);
    vec4 right = load_pixel(surface, top + 2 * across.second);
    left = left + (load_pixel(surface, bottom + 2 * across.first) - left) * down.share;
    right = right + (load_pixel(surface, bottom + 2 * across.second) - right) * down.share;
    return left + (right - left) * across.share;
}

#endif
