/* Where a pixel was in the previous frame, and how far to trust the history there. */
#ifndef NR_COMMON_MOTION_H
#define NR_COMMON_MOTION_H

#include "shaders/common/planes.h"

/* Far outside any picture, yet small enough to convert to an integer. */
#define MOTION_LIMIT 1048576.0F

NR_STRUCT(pixel_motion)
{
    float x;
    float y;
    float confidence;
};

NR_SHARED pixel_motion no_motion(float confidence)
{
    pixel_motion motion;
    motion.x = 0.0F;
    motion.y = 0.0F;
    motion.confidence = confidence;
    return motion;
}

NR_SHARED bool is_cut(frame_parameters p)
{
    return p.cut_threshold > 0.0F && load_int(p.findings, FOUND_CUT) != 0;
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
    if (p.depth.plane.type == SAMPLE_ABSENT)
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
    float motion = p.motion.plane.type == SAMPLE_ABSENT ? 0.0F : load_guide(p.motion, at.x, at.y, axis);
    return (motion * p.motion_scale[axis] + p.jitter[axis]) * p.motion_to_pixels[axis];
}

/* The client's vectors, or zero. One that is not finite has no confidence. */
NR_SHARED pixel_motion given_motion(frame_parameters p, int x, int y)
{
    pixel_position at = closest_pixel(p, x, y);
    float across = motion_in_pixels(p, at, 0);
    float down = motion_in_pixels(p, at, 1);
    if (!is_finite(across) || !is_finite(down))
        return no_motion(0.0F);
    pixel_motion motion = no_motion(1.0F);
    motion.x = clamp_float(across, -MOTION_LIMIT, MOTION_LIMIT);
    motion.y = clamp_float(down, -MOTION_LIMIT, MOTION_LIMIT);
    return motion;
}

NR_SHARED pixel_motion motion_at(frame_parameters p, int x, int y)
{
    if (p.motion_source == MOTION_NONE)
        return no_motion(1.0F);
    pixel_motion motion;
    if (p.motion_source == MOTION_ESTIMATED) {
        int index = y * p.width + x;
        motion.x = load_float(p.flow, 2 * index);
        motion.y = load_float(p.flow, 2 * index + 1);
        motion.confidence = to_float(load_byte(p.trust, index)) * (1.0F / 255.0F);
    } else {
        motion = given_motion(p, x, y);
    }
    if (p.confidence.plane.type != SAMPLE_ABSENT)
        motion.confidence = motion.confidence * sat(zero_if_nan(load_guide(p.confidence, x, y, 0)));
    return motion;
}

#endif
