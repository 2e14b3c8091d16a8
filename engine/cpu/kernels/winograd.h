/* A wide layer in fast precision, by the F(4x4, 3x3) of Lavin and Gray (2016). */
#pragma once

#include "engine/cpu/kernels/convolution_tiles.h"

enum { SIDE = NR_WINOGRAD_OUTPUTS, POINTS = NR_WINOGRAD_INPUTS, SQUARES_ACROSS = COLUMNS / SIDE };

/* The squares whose sums stay in registers: enough to hide the latency of a multiply-add. */
enum { SQUARES_AT_ONCE = LANES == BLOCK ? 8 : 4 };

/* On one axis. The steps are in floats. */
INLINE void transform_inputs(const float *from, ptrdiff_t from_step, float *to, ptrdiff_t to_step)
{
    vf in[POINTS];
    UNROLL
    for (int i = 0; i < POINTS; i++)
        in[i] = vf_load(from + i * from_step);
    const vf even = vf_fma(in[2], vf_all(-4), in[4]), odd = vf_fma(in[1], vf_all(-4), in[3]);
    const vf near = in[4] - in[2], inner = in[3] - in[1];
    const vf out[POINTS] = {vf_fma(in[0] - in[2], vf_all(4), near),
                            even + odd,
                            even - odd,
                            vf_fma(inner, vf_all(2), near),
                            vf_fma(inner, vf_all(-2), near),
                            vf_fma(inner, vf_all(-4), in[5] - in[3])};
    UNROLL
    for (int i = 0; i < POINTS; i++)
        vf_store(to + i * to_step, out[i]);
}

INLINE void transform_outputs(const float *from, ptrdiff_t step, vf out[SIDE])
{
    vf in[POINTS];
    UNROLL
    for (int i = 0; i < POINTS; i++)
        in[i] = vf_load(from + i * step);
    const vf sum = in[1] + in[2], difference = in[1] - in[2];
    const vf far_sum = in[3] + in[4], far_difference = in[3] - in[4];
    out[0] = in[0] + sum + far_sum;
    out[1] = vf_fma(far_difference, vf_all(2), difference);
    out[2] = vf_fma(far_sum, vf_all(4), sum);
    out[3] = vf_fma(far_difference, vf_all(8), difference) + in[5];
}

enum { POINT_STEP = NR_WINOGRAD_SQUARES * BLOCK };

static void transform_tile(nr_convolution_tile *tile, int inputs)
{
    for (int input = 0; input < inputs; input += LANES) {
        const int block = input / BLOCK, lane = input % BLOCK;
        for (int y = 0; y < ROWS; y += SIDE) {
            vf rows[POINTS][COLUMNS + 2];
            for (int x = 0; x < COLUMNS + 2; x++)
                transform_inputs(&tile->at[block][y][x][lane], (COLUMNS + 2) * BLOCK, (float *)&rows[0][x],
                                 (COLUMNS + 2) * LANES);
            for (int row = 0; row < POINTS; row++)
                for (int x = 0; x < COLUMNS; x += SIDE)
                    transform_inputs(
                        (const float *)&rows[row][x], LANES,
                        &tile->transformed[block][row * POINTS][y / SIDE * SQUARES_ACROSS + x / SIDE][lane],
                        POINT_STEP);
        }
    }
}

/* A block of outputs at one point, for some squares from `first` on. */
INLINE void sum_point(nr_convolution_tile *tile, int inputs, int point, int first, const float *weights)
{
    vf sums[SQUARES_AT_ONCE][BLOCK_VECTORS] = {0};
    for (int block = 0; block < blocks_of(inputs); block++) {
        const float *at = tile->transformed[block][point][first],
                    *end = at + NR_MIN(BLOCK, inputs - block * BLOCK);
#pragma GCC unroll 4
        for (; at < end; at++, weights += BLOCK) {
            UNROLL
            for (int i = 0; i < SQUARES_AT_ONCE; i++) {
                UNROLL
                for (int part = 0; part < BLOCK_VECTORS; part++)
                    sums[i][part] =
                        vf_fma(vf_all(at[i * BLOCK]), vf_load(weights + part * LANES), sums[i][part]);
            }
        }
    }
    UNROLL
    for (int i = 0; i < SQUARES_AT_ONCE; i++) {
        UNROLL
        for (int part = 0; part < BLOCK_VECTORS; part++)
            vf_store(&tile->products[point][first + i][part * LANES], sums[i][part]);
    }
}

/* LANES outputs of the squares whose top is row `y` of the tile. */
static void store_squares(const pass_arguments *given, int output, int left, int top, int y,
                          const nr_convolution_tile *tile)
{
    const pass_arguments pass = *given;
    const vf bias = vf_load(&((const nr_cpu_convolution *)pass.other)->bias[output]);
    vf across[POINTS][COLUMNS], rows[SIDE][COLUMNS];
    for (int row = 0; row < POINTS; row++)
        for (int x = 0; x < COLUMNS; x += SIDE)
            transform_outputs(
                &tile->products[row * POINTS][y / SIDE * SQUARES_ACROSS + x / SIDE][output % BLOCK],
                POINT_STEP, &across[row][x]);
    for (int x = 0; x < COLUMNS; x++) {
        vf column[SIDE];
        transform_outputs((const float *)&across[0][x], COLUMNS * LANES, column);
        UNROLL
        for (int row = 0; row < SIDE; row++)
            rows[row][x] = activated(&pass, column[row] + bias);
    }
    for (int row = 0; row < NR_MIN(SIDE, pass.rows - top - y); row += 2)
        store_two_rows(given, output, left, top + y + row, rows + row);
}

/* Staging would wait for memory, so a tile asks for the next one's rows between its sums, a part at a time.
 */
INLINE void prefetch_part(const pass_arguments *pass, int left, int y, int part, int parts)
{
    if (pass->mode & CONVOLVE_ENLARGES || y < 0 || y >= pass->rows || left + 2 * COLUMNS > pass->columns)
        return;
    const ptrdiff_t stride = tensor_stride(pass->width, 0);
    const float *next = (const float *)pass->source + (y * pass->columns + left + COLUMNS) * stride;
    for (int i = part * BLOCK; i < COLUMNS * stride; i += parts * BLOCK)
        __builtin_prefetch(next + i, 0, 2);
}

static void convolve_transformed(const pass_arguments *pass, int left, int top, nr_convolution_tile *tile)
{
    enum { ROUNDS = NR_WINOGRAD_POINTS / (ROWS + 2) };
    const float *weights = ((const nr_cpu_convolution *)pass->other)->weights;
    const int inputs = pass->width, blocks = pass->height / BLOCK;
    transform_tile(tile, inputs);
    for (int block = 0; block < blocks; block++) {
        for (int point = 0; point < NR_WINOGRAD_POINTS; point++, weights += inputs * BLOCK) {
            if (point < ROUNDS * (ROWS + 2))
                prefetch_part(pass, left, top - 1 + point / ROUNDS, block * ROUNDS + point % ROUNDS,
                              blocks * ROUNDS);
            for (int first = 0; first < NR_WINOGRAD_SQUARES; first += SQUARES_AT_ONCE)
                sum_point(tile, inputs, point, first, weights);
        }
        for (int y = 0; y < NR_MIN(ROWS, pass->rows - top); y += SIDE)
            for (int output = block * BLOCK; output < (block + 1) * BLOCK; output += LANES)
                store_squares(pass, output, left, top, y, tile);
    }
}
