/* Features 0 to 2 of a conditioned model: the change that a Wiener filter would make, with the history as its
 * estimate of the signal. Each pass filters one grid of blocks, and adds its share.
 *
 * The sums are four 16-bit integers for each pixel. They lie in `history_out`, which is free until the
 * composition fills it. */
#ifndef NR_COMMON_WIENER_H
#define NR_COMMON_WIENER_H

#include "shaders/common/dct.h"
#include "shaders/common/pass.h"

#define WIENER_GRIDS 8

/* The mean of the grids' changes has this many steps to 1, and stays within 2. */
#define CHANGE_STEPS 16384.0F
#define MOST_GRID_STEPS 4095

/* How far a grid begins to the left of the picture, and above it. No two share a row or a column of edges,
 * and none lies as a codec's blocks do. */
NR_SHARED int grid_left(int grid)
{
    return grid;
}

NR_SHARED int grid_top(int grid)
{
    return (3 * grid + 4) % DCT_SIDE;
}

NR_SHARED float noise_variance(frame_parameters p, int axis, int ring)
{
    return load_float(p.findings, FOUND_SPECTRUM + axis * RINGS + ring) + 1e-10F;
}

/* The noise in one coefficient. A large one counts as signal whatever the history says, and `trust` is the
 * block's mean confidence in that. */
NR_SHARED float noise_in(float own, float past, float trust, float variance)
{
    float signal = trust * (past * past) + larger(own * own - (5.0F + 7.0F * trust) * variance, 0.0F);
    return own * (variance * reciprocal(signal + variance));
}

NR_SHARED int grid_steps(float noise)
{
    return clamp_int(floor_int(0.5F - noise * (CHANGE_STEPS / 8.0F)), -MOST_GRID_STEPS, MOST_GRID_STEPS);
}

NR_SHARED float wiener_change(frame_parameters p, int x, int y, int axis)
{
    int steps = as_int(load_bits(p.history_out, 8 * (y * p.width + x) + 2 * axis, 2) ^ 0x8000U) - 0x8000;
    return to_float(steps) * (1.0F / CHANGE_STEPS);
}

NR_SHARED float block_trust(frame_parameters p, int left, int top)
{
    float total = 0.0F;
    FOR_ROLLED (x, DCT_SIDE) {
        float column = 0.0F;
        for (int y = 0; y < DCT_SIDE; y++)
            column = column + reflected_pixel(p, p.past, left + x, top + y)[3];
        total = total + column;
    }
    return total * (1.0F / 64.0F);
}

NR_SHARED void add_change(frame_parameters p, dct_line noise, int left, int y, int axis, bool has_sums)
{
    FOR (x, DCT_SIDE) {
        if (left + x >= 0 && left + x < p.width) {
            int offset = 8 * (y * p.width + left + x) + 2 * axis;
            uint before = has_sums ? load_bits(p.history_out, offset, 2) : 0U;
            store_bits(p.history_out, offset, 2, (before + as_uint(grid_steps(noise.at[x]))) & 0xffffU);
        }
    }
}

/* One thread for each axis of each block. `mode` is the grid. */
NR_SHARED void filter_block(frame_parameters p, pass_arguments a, int column, int row)
{
    int axis = column % COLOUR_AXES;
    int left = column / COLOUR_AXES * DCT_SIDE - grid_left(a.mode), top = row * DCT_SIDE - grid_top(a.mode);
    float trust = p.has_history != 0 ? block_trust(p, left, top) : 0.0F;
    dct_block past = block_dct(axis_block(p, p.has_history != 0 ? p.past : p.colour, left, top, axis));
    dct_block block = block_dct(axis_block(p, p.colour, left, top, axis));

    /* A block's mean is drawn to the history's, rather than to zero. */
    block.row[0].at[0] = block.row[0].at[0] - past.row[0].at[0];
    past.row[0].at[0] = 0.0F;
    FOR (y, DCT_SIDE)
        FOR (x, DCT_SIDE)
            block.row[y].at[x] = noise_in(block.row[y].at[x], past.row[y].at[x], trust,
                                          noise_variance(p, axis, ring_of(x, y)));
    block = inverse_block_dct(block);

    FOR_ROLLED (y, DCT_SIDE) {
        if (top + y >= 0 && top + y < p.height)
            add_change(p, block.row[0], left, top + y, axis, a.mode > 0);
        block = scrolled(block, block.row[0]);
    }
}

#endif
