/* wiener.h, for a run of blocks side by side. */
#pragma once

#include "engine/cpu/kernels/rows.h"
#include "shaders/common/wiener.h"

enum { RUN_BLOCKS = PIECE / DCT_SIDE };

/* Eight rows of pixels. Once transformed, a row has each coefficient of all its blocks together. */
typedef struct strip {
    alignas(64) float at[DCT_SIDE][PIECE];
} strip;

/* The three axes, and then the fourth component. */
static void load_strips(strip *restrict out, const frame_parameters *p, memory surface, int left, int top)
{
    for (int y = 0; y < DCT_SIDE; y++) {
        alignas(64) float gathered[4 * PIECE];
        const float *pixels = gathered;
        if (left >= 0 && left + PIECE <= p->width)
            pixels = floats_of(surface, p->width, (piece){left, reflected(top + y, p->height)});
        else
            for (int x = 0; x < PIECE; x++)
                store_pixel((memory)gathered, x, reflected_pixel(*p, surface, left + x, top + y));
        for (int x = 0; x < PIECE; x++) {
#pragma GCC unroll 3
            for (int axis = 0; axis < COLOUR_AXES; axis++) {
                const vec4 weights = colour_axis(axis);
                out[axis].at[y][x] = pixels[4 * x] * weights[0] + pixels[4 * x + 1] * weights[1] +
                                     pixels[4 * x + 2] * weights[2];
            }
            out[COLOUR_AXES].at[y][x] = pixels[4 * x + 3];
        }
    }
}

NR_SHARED dct_line load_line(const float *first, int step)
{
    dct_line line;
    FOR (i, DCT_SIDE)
        line.at[i] = first[i * step];
    return line;
}

NR_SHARED void store_line(float *first, int step, dct_line line)
{
    FOR (i, DCT_SIDE)
        first[i * step] = line.at[i];
}

static void strip_dct(strip *restrict values)
{
    strip columns;
    for (int x = 0; x < PIECE; x++)
        store_line((float *)&columns + x, PIECE, line_dct(load_line((float *)values + x, PIECE)));
    for (int y = 0; y < DCT_SIDE; y++)
        for (int block = 0; block < RUN_BLOCKS; block++)
            store_line(&values->at[y][block], RUN_BLOCKS,
                       line_dct(load_line(&columns.at[y][block * DCT_SIDE], 1)));
}

static void inverse_strip_dct(strip *restrict values)
{
    strip columns;
    for (int y = 0; y < DCT_SIDE; y++)
        for (int block = 0; block < RUN_BLOCKS; block++)
            store_line(&columns.at[y][block * DCT_SIDE], 1,
                       inverse_line_dct(load_line(&values->at[y][block], RUN_BLOCKS)));
    for (int x = 0; x < PIECE; x++)
        store_line((float *)values + x, PIECE, inverse_line_dct(load_line((float *)&columns + x, PIECE)));
}

static void find_trust(float *restrict trust, const strip *confidence)
{
    alignas(64) float columns[PIECE] = {0};
    for (int y = 0; y < DCT_SIDE; y++)
        for (int x = 0; x < PIECE; x++)
            columns[x] += confidence->at[y][x];
    for (int block = 0; block < RUN_BLOCKS; block++) {
        float total = 0;
        FOR (x, DCT_SIDE)
            total += columns[block * DCT_SIDE + x];
        trust[block] = total * (1.0F / 64.0F);
    }
}

/* From one axis of the picture to its noise. */
static void find_noise(strip *restrict own, strip *restrict past, const float *restrict trust,
                       const frame_parameters *p, int axis)
{
    strip_dct(own);
    strip_dct(past);
    for (int block = 0; block < RUN_BLOCKS; block++) {
        own->at[0][block] -= past->at[0][block];
        past->at[0][block] = 0;
    }
    for (int y = 0; y < DCT_SIDE; y++) {
        for (int x = 0; x < DCT_SIDE; x++) {
            const float variance = noise_variance(*p, axis, ring_of(x, y));
            for (int block = 0, i = x * RUN_BLOCKS; block < RUN_BLOCKS; block++, i++)
                own->at[y][i] = noise_in(own->at[y][i], past->at[y][i], trust[block], variance);
        }
    }
    inverse_strip_dct(own);
}

static void add_changes(const frame_parameters *p, const strip *noise, int left, int top, bool adds)
{
    const int first = NR_MAX(-left, 0), end = NR_MIN(PIECE, p->width - left);
    for (int y = NR_MAX(-top, 0); y < NR_MIN(DCT_SIDE, p->height - top); y++) {
        alignas(64) int planes[COLOUR_AXES][PIECE];
        for (int axis = 0; axis < COLOUR_AXES; axis++)
            for (int x = 0; x < PIECE; x++)
                planes[axis][x] = grid_steps(noise[axis].at[y][x]);
        /* Whole words are interleaved in a few instructions. */
        alignas(64) union {
            uint32_t pairs[2 * PIECE];
            uint16_t at[4 * PIECE];
        } steps;
        for (int x = 0; x < PIECE; x++) {
            steps.pairs[2 * x] = (uint16_t)planes[0][x] | (uint32_t)planes[1][x] << 16;
            steps.pairs[2 * x + 1] = (uint16_t)planes[2][x];
        }
        uint16_t *restrict sums =
            (uint16_t *)p->history_out + 4 * ((ptrdiff_t)(top + y) * p->width + left + first);
        const uint16_t kept = adds ? UINT16_MAX : 0;
        for (int i = 0; i < 4 * (end - first); i++)
            sums[i] = (uint16_t)((sums[i] & kept) + steps.at[4 * first + i]);
    }
}

static void filter_row_of_blocks(const frame_parameters *p, int grid, int row)
{
    const int top = row * DCT_SIDE - grid_top(grid);
    for (int left = -grid_left(grid); left < p->width; left += PIECE) {
        strip own[COLOUR_AXES + 1], past[COLOUR_AXES + 1];
        alignas(64) float trust[RUN_BLOCKS] = {0};
        load_strips(own, p, p->colour, left, top);
        load_strips(past, p, p->has_history ? p->past : p->colour, left, top);
        if (p->has_history)
            find_trust(trust, &past[COLOUR_AXES]);
        for (int axis = 0; axis < COLOUR_AXES; axis++)
            find_noise(&own[axis], &past[axis], trust, p, axis);
        add_changes(p, own, left, top, grid > 0);
    }
}
