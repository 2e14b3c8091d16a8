/* Carries the history along the motion, into the `past` surface. */
#ifndef NR_COMMON_REPROJECT_H
#define NR_COMMON_REPROJECT_H

#include "shaders/common/planes.h"

/* Far outside any picture, yet small enough to convert to an integer. */
#define MOTION_LIMIT 1048576.0F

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

NR_SHARED filter_axis catmull_rom(int pixel, float motion, int side, float base, float step)
{
    float offset = clamp_float(motion, -MOTION_LIMIT, MOTION_LIMIT);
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

NR_STRUCT(pixel_position)
{
    int x;
    int y;
};

/* The closest of a pixel and its four diagonal neighbours, so that an edge moves with its foreground. */
NR_SHARED pixel_position closest_pixel(frame_parameters p, int x, int y)
{
    pixel_position winner;
    winner.x = x;
    winner.y = y;
    if (p.depth.type == SAMPLE_ABSENT)
        return winner;

    float closest = p.depth_sign * load_guide(p.depth, x, y, 0);
    for (int corner = 0; corner < 4; corner++) {
        int corner_x = clamp_int(x + 2 * (corner & 1) - 1, 0, p.width - 1);
        int corner_y = clamp_int(y + (corner & 2) - 1, 0, p.height - 1);
        float depth = p.depth_sign * load_guide(p.depth, corner_x, corner_y, 0);
        if (depth < closest) {
            closest = depth;
            winner.x = corner_x;
            winner.y = corner_y;
        }
    }
    return winner;
}

NR_SHARED float motion_in_pixels(frame_parameters p, pixel_position at, int axis)
{
    float motion = p.motion.type == SAMPLE_ABSENT ? 0.0F : load_guide(p.motion, at.x, at.y, axis);
    return (motion * p.motion_scale[axis] + p.jitter[axis]) * p.motion_to_pixels[axis];
}

NR_SHARED void reproject_pixel(frame_parameters p, int x, int y)
{
    pixel_position at = closest_pixel(p, x, y);
    float motion_x = motion_in_pixels(p, at, 0);
    float motion_y = motion_in_pixels(p, at, 1);
    float confidence =
        p.confidence.type == SAMPLE_ABSENT ? 1.0F : sat(zero_if_nan(load_guide(p.confidence, x, y, 0)));

    vec4 colour = load_pixel(p.colour, y * p.width + x);
    vec4 past = with_alpha(colour, 0.0F);
    if (is_finite(motion_x) && is_finite(motion_y)) {
        past = sample_history(p, x, y, motion_x, motion_y);
        if (confidence < 1.0F)
            past = colour + (past - colour) * confidence;
        past = with_alpha(past, confidence);
    }
    store_pixel(p.past, y * p.width + x, past);
}

#endif
