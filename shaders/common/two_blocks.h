/* What lies around the two blocks of the frame generation network. Each pass has a thread for each place of
 * the grid. docs/interpolation.md has the formulas. */
#ifndef NR_COMMON_TWO_BLOCKS_H
#define NR_COMMON_TWO_BLOCKS_H

#include "shaders/common/bilinear.h"
#include "shaders/common/convolution.h"
#include "shaders/common/planes.h"

/* Without the channels that are always 0. */
#define FIRST_INPUTS 9
#define SECOND_INPUTS 17

NR_SHARED float smoothed_row(pass_arguments a, int x, int y)
{
    int row = clamp_int(y, 0, a.rows - 1) * a.columns;
    float sides = load_float(a.source, row + larger_int(x - 1, 0)) +
                  load_float(a.source, row + smaller_int(x + 1, a.columns - 1));
    return 0.75F * load_float(a.source, row + x) + 0.125F * sides;
}

/* From pool_pair()'s difference to the fourth channel of both of its pixels. */
NR_SHARED void smooth_difference(pass_arguments a, int x, int y)
{
    float value =
        0.75F * smoothed_row(a, x, y) + 0.125F * (smoothed_row(a, x, y - 1) + smoothed_row(a, x, y + 1));
    store_float(a.target, 8 * (y * a.columns + x) + 3, value);
    store_float(a.target, 8 * (y * a.columns + x) + 7, value);
}

/* `place` counts the target's elements in fours. Eight halves go as one pixel's bits, since a GPU takes as
 * long for a short store as for a long one. */
NR_SHARED void store_eight(pass_arguments a, int place, vec4 low, vec4 high)
{
    if ((a.mode & TENSORS_ARE_HALVES) == 0) {
        store_pixel(a.target, place, low);
        store_pixel(a.target, place + 1, high);
    } else {
        store_pixel(a.target, place / 2,
                    make_vec4(bits_float(half_pair(low[0], low[1])), bits_float(half_pair(low[2], low[3])),
                              bits_float(half_pair(high[0], high[1])),
                              bits_float(half_pair(high[2], high[3]))));
    }
}

/* The phase is the last channel of both inputs. */
NR_SHARED void store_phase(frame_parameters p, pass_arguments a, int place)
{
    vec4 phase = make_vec4(p.phase, 0.0F, 0.0F, 0.0F);
    if ((a.mode & TENSORS_ARE_HALVES) == 0)
        store_pixel(a.target, place, phase);
    else
        store_eight(a, place, phase, make_vec4(0.0F, 0.0F, 0.0F, 0.0F));
}

/* The source is the pooled pair. */
NR_SHARED void fill_first_input(frame_parameters p, pass_arguments a, int x, int y)
{
    int index = y * a.columns + x, place = index * (tensor_stride(FIRST_INPUTS, a.mode) / 4);
    store_eight(a, place, load_pixel(a.source, 2 * index), load_pixel(a.source, 2 * index + 1));
    store_phase(p, a, place + 2);
}

/* Four channels of the first block's output, which is `other`, at twice its size. */
NR_SHARED vec4 coarse_channels(pass_arguments a, int which, int x, int y)
{
    return sample_twin(a.other, which, a.columns / 2, taps_around(0.5F * to_float(x) - 0.25F, a.columns / 2),
                       taps_around(0.5F * to_float(y) - 0.25F, a.rows / 2));
}

NR_SHARED vec4 warped_channels(pass_arguments a, int which, float x, float y)
{
    return sample_twin(a.source, which, a.columns, taps_around(x, a.columns), taps_around(y, a.rows));
}

/* The source is the pooled pair. */
NR_SHARED void fill_second_input(frame_parameters p, pass_arguments a, int x, int y)
{
    int place = (y * a.columns + x) * (tensor_stride(SECOND_INPUTS, a.mode) / 4);
    vec4 offsets = coarse_channels(a, 0, x, y);
    vec4 at = make_vec4(to_float(x), to_float(y), to_float(x), to_float(y)) + offsets * 2.0F;
    store_eight(a, place, warped_channels(a, 0, at[0], at[1]), warped_channels(a, 1, at[2], at[3]));
    store_eight(a, place + 2, offsets, coarse_channels(a, 1, x, y));
    store_phase(p, a, place + 4);
}

/* The target has the second block's output, and becomes the field of warp_pixel(). */
NR_SHARED void finish_field(pass_arguments a, int x, int y)
{
    int index = y * a.columns + x;
    store_pixel(a.target, 2 * index, load_pixel(a.target, 2 * index) + coarse_channels(a, 0, x, y) * 2.0F);
    float logit = load_float(a.target, 8 * index + 4) + coarse_channels(a, 1, x, y)[0];
    store_float(a.target, 8 * index + 4, sigmoid(zero_if_nan(logit)));
}

#endif
