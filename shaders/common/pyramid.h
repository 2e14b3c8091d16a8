/* The luma of this frame and of the previous one, from 0 to 255, at sizes that halve. */
#ifndef NR_COMMON_PYRAMID_H
#define NR_COMMON_PYRAMID_H

#include "shaders/common/pass.h"
#include "shaders/common/planes.h"

/* A level is two planes of floats, this frame's first. Their edges repeat this far, so that a patch needs no
 * check on each texel. */
#define BORDER 10

/* The modes of PASS_HALVE. */
#define HALVE_NOTHING 0 /* it copies the remembered frames */
#define HALVE_FRAMES 1
#define HALVE_LEVEL 2

NR_SHARED int level_stride(int width)
{
    return width + 2 * BORDER;
}

NR_SHARED int level_rows(int height)
{
    return height + 2 * BORDER;
}

NR_SHARED int level_index(int width, int height, int plane, int x, int y)
{
    return (plane * level_rows(height) + y + BORDER) * level_stride(width) + x + BORDER;
}

NR_SHARED int halved(int side)
{
    return (side + 1) >> 1;
}

NR_SHARED int halved_times(int side, int times)
{
    return ((side - 1) >> times) + 1;
}

NR_SHARED int remembered_luma(memory frame, int index)
{
    return load_byte(frame, 4 * index + 3);
}

/* The source has `width` and `height`, and the threads cover both planes of the target, border and all. */
NR_SHARED void halve(frame_parameters p, pass_arguments a, int column, int row)
{
    int plane = row < a.rows / 2 ? 0 : 1;
    int x = clamp_int(column - BORDER, 0, a.columns - 2 * BORDER - 1);
    int y = clamp_int(row - plane * (a.rows / 2) - BORDER, 0, a.rows / 2 - 2 * BORDER - 1);
    memory frame = plane == 0 ? p.current : p.previous;
    float value;
    if (a.mode == HALVE_NOTHING) {
        value = to_float(remembered_luma(frame, y * a.width + x));
    } else if (a.mode == HALVE_FRAMES) {
        int at = 2 * (y * a.width + x);
        int right = 2 * x + 1 < a.width ? 1 : 0;
        int below = 2 * y + 1 < a.height ? a.width : 0;
        value =
            0.25F * to_float(remembered_luma(frame, at) + remembered_luma(frame, at + right) +
                             remembered_luma(frame, at + below) + remembered_luma(frame, at + below + right));
    } else {
        /* A box would let thin lines alias, and so seem to jump. */
        int stride = level_stride(a.width);
        int at = level_index(a.width, a.height, plane, 2 * x - 1, 2 * y - 1);
        vec4 sums = load_floats(a.source, at) + load_floats(a.source, at + 3 * stride) +
                    (load_floats(a.source, at + stride) + load_floats(a.source, at + 2 * stride)) * 3.0F;
        value = (sums[0] + sums[3] + (sums[1] + sums[2]) * 3.0F) * (1.0F / 64.0F);
    }
    store_float(a.target, row * a.columns + column, value);
}

#endif
