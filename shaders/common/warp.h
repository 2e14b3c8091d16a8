/* A picture between two others, as a mix of samples from each. */
#ifndef NR_COMMON_WARP_H
#define NR_COMMON_WARP_H

#include "shaders/common/bilinear.h"
#include "shaders/common/pair.h"

NR_SHARED float sample_plane(plane_view plane, linear_taps across, linear_taps down)
{
    float upper = kept_sample(plane, sample_offset(plane, across.first, down.first));
    float lower = kept_sample(plane, sample_offset(plane, across.first, down.second));
    upper =
        upper + (kept_sample(plane, sample_offset(plane, across.second, down.first)) - upper) * across.share;
    lower =
        lower + (kept_sample(plane, sample_offset(plane, across.second, down.second)) - lower) * across.share;
    return upper + (lower - upper) * down.share;
}

/* Where one sample comes from, in the earlier plane and in the later. */
NR_STRUCT(warp_taps)
{
    linear_taps earlier_across;
    linear_taps earlier_down;
    linear_taps later_across;
    linear_taps later_down;
};

NR_SHARED warp_taps taps_of_warp(int x, int y, vec4 offsets, int width, int height)
{
    warp_taps taps;
    taps.earlier_across = taps_around(to_float(x) + offsets[0], width);
    taps.earlier_down = taps_around(to_float(y) + offsets[1], height);
    taps.later_across = taps_around(to_float(x) + offsets[2], width);
    taps.later_down = taps_around(to_float(y) + offsets[3], height);
    return taps;
}

NR_SHARED void store_mixed(plane_view target, int x, int y, float earlier, float later, float share)
{
    float value = later + (earlier - later) * share;
    store_sample(target, sample_offset(target, x, y), target.type <= SAMPLE_U16 ? value + 0.5F : value);
}

NR_SHARED void warp_component(frame_parameters p, int c, int x, int y, warp_taps taps, float share)
{
    store_mixed(p.target.component[c], x, y,
                sample_plane(p.earlier.component[c], taps.earlier_across, taps.earlier_down),
                sample_plane(p.later.component[c], taps.later_across, taps.later_down), share);
}

/* Returns the earlier picture's share of the colour: what is transparent has none to give. */
NR_SHARED float warp_alpha(frame_parameters p, int x, int y, warp_taps taps, float share)
{
    float earlier = sample_plane(p.earlier.component[3], taps.earlier_across, taps.earlier_down);
    float later = sample_plane(p.later.component[3], taps.later_across, taps.later_down);
    store_mixed(p.target.component[3], x, y, earlier, later, share);
    float alpha = later + (earlier - later) * share;
    bool weighs = p.coding.premultiplied == 0 && earlier != later && alpha > 1e-10F;
    return weighs ? sat(share * earlier * reciprocal(alpha)) : share;
}

/* `offsets` lead from the pixel into the earlier picture and into the later, and `share` is the earlier's. */
NR_SHARED void mix_pair(frame_parameters p, int x, int y, vec4 offsets, float share)
{
    warp_taps taps = taps_of_warp(x, y, offsets, p.whole_width, p.whole_height);
    if (p.target.component[3].type != SAMPLE_ABSENT)
        share = warp_alpha(p, x, y, taps, share);
    warp_component(p, 0, x, y, taps, share);
    if (p.target.component[1].type == SAMPLE_ABSENT || !begins_chroma(p, x, y))
        return;
    chroma_axis across = p.coding.across;
    chroma_axis down = p.coding.down;
    int column = x >> across.shift, row = y >> down.shift;
    if (p.coding.subsampled != 0)
        taps =
            taps_of_warp(column, row,
                         offsets * make_vec4(across.inverse_step, down.inverse_step, across.inverse_step,
                                             down.inverse_step),
                         ((p.whole_width - 1) >> across.shift) + 1, ((p.whole_height - 1) >> down.shift) + 1);
    warp_component(p, 1, column, row, taps, share);
    warp_component(p, 2, column, row, taps, share);
}

/* The source is a field at half the size, of `width` and `height`. Each place has two pixels: the offsets, in
 * its own pixels, and then the share. */
NR_SHARED void warp_pixel(frame_parameters p, pass_arguments a, int x, int y)
{
    linear_taps across = taps_around(0.5F * to_float(x), a.width);
    linear_taps down = taps_around(0.5F * to_float(y), a.height);
    mix_pair(p, x, y, sample_twin(a.source, 0, a.width, across, down) * 2.0F,
             sample_twin(a.source, 1, a.width, across, down)[0]);
}

#endif
