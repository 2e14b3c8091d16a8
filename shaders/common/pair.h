/* The two outputs that pictures are made between. They stay on the device in the format that they left in, so
 * that what does not move is made with the very same samples. */
#ifndef NR_COMMON_PAIR_H
#define NR_COMMON_PAIR_H

#include "shaders/common/pass.h"
#include "shaders/common/unpack.h"

/* Whether a pixel is the first that a sample of each chroma plane covers. */
NR_SHARED bool begins_chroma(frame_parameters p, int x, int y)
{
    return (x & ((1 << p.coding.across.shift) - 1)) == 0 && (y & ((1 << p.coding.down.shift) - 1)) == 0;
}

NR_SHARED void copy_sample(plane_view from, plane_view to, int x, int y)
{
    int size = from.type == SAMPLE_U8 ? 1 : from.type == SAMPLE_F32 ? 4 : 2;
    if (from.type != SAMPLE_ABSENT)
        store_bits(to.data, sample_offset(to, x, y), size,
                   load_bits(from.data, sample_offset(from, x, y), size));
}

NR_SHARED void copy_pixel(frame_parameters p, picture_view from, picture_view to, int x, int y)
{
    copy_sample(from.component[0], to.component[0], x, y);
    copy_sample(from.component[3], to.component[3], x, y);
    if (begins_chroma(p, x, y)) {
        copy_sample(from.component[1], to.component[1], x >> p.coding.across.shift, y >> p.coding.down.shift);
        copy_sample(from.component[2], to.component[2], x >> p.coding.across.shift, y >> p.coding.down.shift);
    }
}

/* No motion is known to lead to a new output until it has been tracked. The tracks are `width` words. */
NR_SHARED void forget_tracks(frame_parameters p, pass_arguments a, int x, int y)
{
    if (y * a.columns + x < a.width)
        store_int(p.later_tracks, y * a.columns + x, 0);
}

NR_SHARED float kept_sample(plane_view plane, int offset)
{
    float value = load_sample(plane, offset);
    return plane.type >= SAMPLE_F16 ? tamed(value) : value;
}

/* The mean of 2x2 pixels, in a plane that is subsampled by the two shifts. */
NR_SHARED float pooled_sample(plane_view plane, int shift_x, int shift_y, int x, int y)
{
    int at = sample_offset(plane, 2 * x >> shift_x, 2 * y >> shift_y);
    int right = shift_x == 0 ? plane.pixel_stride : 0, below = shift_y == 0 ? plane.row_stride : 0;
    return ((kept_sample(plane, at) + kept_sample(plane, at + right)) +
            (kept_sample(plane, at + below) + kept_sample(plane, at + below + right))) *
           0.25F;
}

/* From a pixel's samples to the RGB, from 0 to 1, in which motion is sought. What is transparent is black. */
NR_SHARED vec4 seen_colour(frame_parameters p, vec4 samples)
{
    vec4 rgb = p.coding.to_rgb[0] * (samples[0] - p.coding.zero[0]) +
               p.coding.to_rgb[1] * (samples[1] - p.coding.zero[1]) +
               p.coding.to_rgb[2] * (samples[2] - p.coding.zero[2]);
    if (p.later.component[3].type != SAMPLE_ABSENT && p.coding.premultiplied == 0)
        rgb = rgb * sat(samples[3] * p.coding.alpha_scale);
    return finished_rgb(whole_range_proxy(p.light, rgb));
}

NR_SHARED vec4 pooled_colour(frame_parameters p, picture_view picture, int x, int y)
{
    int across = p.coding.across.shift, down = p.coding.down.shift;
    return seen_colour(p, make_vec4(pooled_sample(picture.component[0], 0, 0, x, y),
                                    pooled_sample(picture.component[1], across, down, x, y),
                                    pooled_sample(picture.component[2], across, down, x, y),
                                    pooled_sample(picture.component[3], 0, 0, x, y)));
}

/* The target gets both pictures at half their size, as two pixels for each thread, with zeros beyond them.
 * `other` gets the mean magnitude of their difference. */
NR_SHARED void pool_pair(frame_parameters p, pass_arguments a, int x, int y)
{
    int index = y * a.columns + x;
    vec4 earlier = make_vec4(0.0F, 0.0F, 0.0F, 0.0F), later = earlier;
    if (x < p.whole_width / 2 && y < p.whole_height / 2) {
        earlier = pooled_colour(p, p.earlier, x, y);
        later = pooled_colour(p, p.later, x, y);
    }
    store_pixel(a.target, 2 * index, earlier);
    store_pixel(a.target, 2 * index + 1, later);
    store_float(a.other, index, mean_magnitude(earlier - later));
}

#endif
