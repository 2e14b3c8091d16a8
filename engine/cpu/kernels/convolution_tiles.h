/* How a convolution's tile is staged, and its results stored. */
#pragma once

#include "base/util.h"
#include "engine/cpu/convolution.h"
#include "engine/cpu/kernels/simd.h"
#include "shaders/common/bilinear.h"

enum {
    COLUMNS = NR_CONVOLVED_COLUMNS,
    ROWS = NR_CONVOLVED_ROWS,
    BLOCK = NR_CHANNEL_BLOCK,
    BLOCK_VECTORS = BLOCK / LANES
};

typedef float staged_row[COLUMNS + 2][BLOCK];

static int blocks_of(int channels)
{
    return (channels + BLOCK - 1) / BLOCK;
}

/* Staging */

/* A pixel's last block may be short. It then takes the next pixel's channels along, which no sum reads. */
static void stage_row(const pass_arguments *pass, int block, int left, int y, staged_row to)
{
    const ptrdiff_t stride = tensor_stride(pass->width, 0);
    const float *row = (const float *)pass->source + y * stride * pass->columns + (ptrdiff_t)block * BLOCK;
    for (int i = 0, x = left - 1; i < COLUMNS + 2; i++, x++) {
        if (x < 0 || x >= pass->columns)
            memset(to[i], 0, sizeof to[i]);
        else
            memcpy(to[i], row + x * stride, sizeof to[i]);
    }
}

INLINE vf vf_mixed(vf first, vf second, float share)
{
    return vf_fma(second - first, vf_all(share), first);
}

static void stage_enlarged_row(const pass_arguments *pass, int block, int left, int y, staged_row to)
{
    const int columns = pass->columns / 2;
    const ptrdiff_t stride = pass->width;
    const linear_taps down = taps_around(0.5F * (float)y - 0.25F, pass->rows / 2);
    const float *upper =
        (const float *)pass->source + down.first * stride * columns + (ptrdiff_t)block * BLOCK;
    const float *lower = upper + (down.second - down.first) * stride * columns;
    for (int lane = 0; lane < BLOCK; lane += LANES) {
        vf coarse[COLUMNS / 2 + 2];
        UNROLL
        for (int i = 0; i < COLUMNS / 2 + 2; i++) {
            ptrdiff_t at = clamp_int(left / 2 - 1 + i, 0, columns - 1) * stride + lane;
            coarse[i] = vf_mixed(vf_load(upper + at), vf_load(lower + at), down.share);
        }
        UNROLL
        for (int i = 0; i < COLUMNS + 2; i++)
            vf_store(&to[i][lane], vf_mixed(coarse[i / 2], coarse[i / 2 + 1], i % 2 ? 0.75F : 0.25F));
    }
    if (left == 0)
        memset(to[0], 0, sizeof to[0]);
    if (pass->columns - left <= COLUMNS)
        memset(to[pass->columns - left + 1], 0, sizeof to[0]);
}

static void stage(const pass_arguments *pass, int left, int top, nr_convolution_tile *tile)
{
    for (int row = 0, y = top - 1; row < ROWS + 2; row++, y++) {
        for (int block = 0; block < blocks_of(pass->width); block++) {
            if (y < 0 || y >= pass->rows)
                memset(tile->at[block][row], 0, sizeof(staged_row));
            else if (pass->mode & CONVOLVE_ENLARGES)
                stage_enlarged_row(pass, block, left, y, tile->at[block][row]);
            else
                stage_row(pass, block, left, y, tile->at[block][row]);
        }
    }
}

/* Storing */

INLINE vf activated(const pass_arguments *pass, vf sum)
{
    return pass->mode & CONVOLVE_ACTIVATES ? vf_within(vf_max(sum, sum * ACTIVATION_LEAK), ACTIVATION_LIMIT)
                                           : sum;
}

static void store_two_rows(const pass_arguments *pass, int output, int left, int y, vf (*rows)[COLUMNS])
{
    const ptrdiff_t stride = pass->height;
    const int count = NR_MIN(COLUMNS, pass->columns - left);
    if (pass->mode & CONVOLVE_POOLS) {
        float *to = (float *)pass->target + (y / 2 * (pass->columns / 2) + left / 2) * stride + output;
        for (int x = 0; x < count; x += 2, to += stride)
            vf_store(to, ((rows[0][x] + rows[0][x + 1]) + (rows[1][x] + rows[1][x + 1])) * 0.25F);
        return;
    }
    for (int row = 0; row < 2; row++) {
        float *to = (float *)pass->target + ((y + row) * pass->columns + left) * stride + output;
        for (int x = 0; x < count; x++, to += stride)
            vf_store(to, pass->mode & CONVOLVE_ADDS ? rows[row][x] + vf_load(to) : rows[row][x]);
    }
}
