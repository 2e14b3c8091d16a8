/* Carries the history along the motion, into the `past` surface. */
#ifndef NR_COMMON_REPROJECT_H
#define NR_COMMON_REPROJECT_H

#include "shaders/common/motion.h"

/* A bilinear tap on one axis: two texels, the share of the second, and the tap's Catmull-Rom weight. */
NR_STRUCT(filter_tap)
{
    int first;
    int second;
    float share;
    float weight;
};

NR_STRUCT(filter_axis)
{
    filter_tap before;
    filter_tap middle;
    filter_tap after;
};

/* Texel centres lie at k + 0.5. `base` and `step` are the history's transform. */
NR_SHARED filter_tap make_tap(float position, float weight, int side, float base, float step)
{
    float mapped = base + clamp_float(position, 0.5F, to_float(side) - 0.5F) * step;
    float texel = clamp_float(mapped - 0.5F, 0.0F, to_float(side - 1));
    filter_tap tap;
    tap.first = to_int(texel);
    tap.second = tap.first < side - 1 ? tap.first + 1 : tap.first;
    tap.share = texel - to_float(tap.first);
    tap.weight = weight;
    return tap;
}

NR_SHARED filter_axis catmull_rom(int pixel, float offset, int side, float base, float step)
{
    int whole = floor_int(offset);
    float b = to_float(pixel + whole) + 0.5F;
    float t = offset - to_float(whole);
    float t2 = t * t;
    float t3 = t2 * t;
    float w0 = t2 - (t + t3) * 0.5F;
    float w1 = 1.5F * t3 - 2.5F * t2 + 1.0F;
    float w3 = (t3 - t2) * 0.5F;
    float wm = 1.0F - w0 - w3;

    filter_axis axis;
    axis.before = make_tap(b - 1.0F, w0, side, base, step);
    axis.middle = make_tap(b + (wm - w1) * reciprocal(wm), wm, side, base, step);
    axis.after = make_tap(b + 2.0F, w3, side, base, step);
    return axis;
}

NR_SHARED vec4 history_in_row(memory history, int row_start, filter_tap across)
{
    vec4 first = load_half_pixel(history, row_start + across.first);
    return first + (load_half_pixel(history, row_start + across.second) - first) * across.share;
}

/* The weighted sample, with its weight as the fourth component: the history's alpha is always 1. */
NR_SHARED vec4 weighted_history(memory history, int width, filter_tap across, filter_tap down)
{
    vec4 upper = history_in_row(history, down.first * width, across);
    vec4 lower = history_in_row(history, down.second * width, across);
    return (upper + (lower - upper) * down.share) * (across.weight * down.weight);
}

NR_SHARED vec4 sample_history(frame_parameters p, int x, int y, float motion_x, float motion_y)
{
    filter_axis across = catmull_rom(x, motion_x, p.width, p.history_base[0], p.history_step[0]);
    filter_axis down = catmull_rom(y, motion_y, p.height, p.history_base[1], p.history_step[1]);
    vec4 sum = weighted_history(p.history_in, p.width, across.middle, down.middle) +
               weighted_history(p.history_in, p.width, across.before, down.middle) +
               weighted_history(p.history_in, p.width, across.after, down.middle) +
               weighted_history(p.history_in, p.width, across.middle, down.before) +
               weighted_history(p.history_in, p.width, across.middle, down.after);
    return sum * reciprocal(sum[3]);
}

/* No confidence gives the same as no history, which is how a cut takes effect. */
NR_SHARED void reproject_pixel(frame_parameters p, int x, int y)
{
    pixel_motion motion = is_cut(p) ? no_motion(0.0F) : motion_at(p, x, y);
    vec4 colour = load_pixel(p.colour, y * p.width + x);
    vec4 past = colour;
    if (motion.confidence > 0.0F) {
        past = sample_history(p, x, y, motion.x, motion.y);
        if (motion.confidence < 1.0F)
            past = colour + (past - colour) * motion.confidence;
    }
    store_pixel(p.past, y * p.width + x, with_alpha(past, motion.confidence));
}

#endif
