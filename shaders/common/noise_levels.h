/* What a conditioned model is told about the whole picture, since a window cannot tell texture from noise.
 * Only the flattest parts of a picture show its noise alone, so squares are measured and put in order. */
#ifndef NR_COMMON_NOISE_LEVELS_H
#define NR_COMMON_NOISE_LEVELS_H

#include "shaders/common/dct.h"
#include "shaders/common/pass.h"

/* There are at most this many squares each way, one for each LEVEL_SPACING pixels. */
#define LEVEL_GRID 24
#define LEVEL_SPACING 16
#define LEVEL_SQUARE 20

/* The scratch has rows with a word for each square: three measures, the squares in the order of each, and the
 * variance in each axis and ring. */
#define DETAIL_ROW 0
#define TEXTURE_ROW 1
#define STEPS_ROW 2
#define RANKED_ROWS 3
#define VARIANCE_ROWS 6
#define LEVEL_ROWS (VARIANCE_ROWS + COLOUR_AXES * RINGS)

/* The measures of a square that is flat or clipped, which come last in any order. */
#define BLANK_LEVEL 1000.0F

/* A render's noise is uneven, so its flattest squares understate the sigma by about this factor. */
#define RENDER_GAIN 2.0F

#define MIDDLE_RING 2
#define FIRST_FINE_RING 5
#define LEVEL_COUNT 5 /* fine, coarse and colour noise, texture and blockiness */

NR_SHARED float brightness_step(frame_parameters p, int x, int y, int right, int down)
{
    return absolute(
        dot_rgb(reflected_pixel(p, p.colour, x, y) - reflected_pixel(p, p.colour, x - right, y - down),
                colour_axis(0)));
}

/* By how much the steps where a codec's blocks meet exceed those in their middles. */
NR_SHARED float excess_steps(frame_parameters p, int left, int top)
{
    float excess = 0.0F;
    for (int at = 4; at < LEVEL_SQUARE; at += 4) {
        float total = 0.0F;
        FOR_ROLLED (i, LEVEL_SQUARE)
            total = total + brightness_step(p, left + at, top + i, 1, 0) +
                    brightness_step(p, left + i, top + at, 0, 1);
        excess = at % DCT_SIDE == 0 ? excess + total : excess - total;
    }
    return excess * 0.05F;
}

/* Squares begin where a codec's blocks do. */
NR_SHARED int square_start(int side, int place, int count)
{
    return (larger_int(side - LEVEL_SQUARE, 0) * place / larger_int(count - 1, 1)) & ~7;
}

/* A square has four blocks, off a codec's grid and at both odd and even places. Compressed or doubled noise
 * would otherwise seem to lack some frequencies. */
NR_SHARED int block_start(int place)
{
    return 3 + 9 * place;
}

NR_SHARED dct_line ring_variances(frame_parameters p, int left, int top, int axis)
{
    dct_line sums, counts;
    FOR (ring, RINGS)
        sums.at[ring] = counts.at[ring] = 0.0F;
    FOR_ROLLED (number, 4) {
        int block_left = left + block_start(number % 2), block_top = top + block_start(number / 2);
        dct_block block = block_dct(axis_block(p, p.colour, block_left, block_top, axis));
        FOR (i, DCT_SIDE * DCT_SIDE - 1) {
            int x = (i + 1) % DCT_SIDE, y = (i + 1) / DCT_SIDE, ring = ring_of(x, y);
            sums.at[ring] = sums.at[ring] + block.row[y].at[x] * block.row[y].at[x];
            counts.at[ring] = counts.at[ring] + 1.0F;
        }
    }
    FOR (ring, RINGS)
        sums.at[ring] = unless_tiny(sums.at[ring] * reciprocal(counts.at[ring]));
    return sums;
}

/* Stores a square's three measures. Clipping weakens noise, so it counts as detail. */
NR_SHARED void measure_square(frame_parameters p, int left, int top, dct_line variances, memory target,
                              int square, int squares)
{
    float light = 0.0F, clipped = 0.0F, detail = 0.0F;
    for (int i = 0; i < 4 * DCT_SIDE * DCT_SIDE; i++) {
        vec4 colour = reflected_pixel(p, p.colour, left + block_start(i / 8 % 2) + i % 8,
                                      top + block_start(i / 128) + i / 16 % 8);
        FOR (c, 3) {
            light = light + colour[c];
            clipped = clipped + (colour[c] < 0.05F || colour[c] > 0.97F ? 1.0F : 0.0F);
        }
    }
    FOR (i, RINGS - MIDDLE_RING)
        detail = detail + variances.at[MIDDLE_RING + i];
    bool blank = detail < 6e-9F || light < 7.68F || light > 752.64F;
    store_float(target, DETAIL_ROW * squares + square,
                blank ? BLANK_LEVEL : detail * (1.0F + clipped * (1.0F / 48.0F)));
    store_float(target, TEXTURE_ROW * squares + square,
                blank ? BLANK_LEVEL : 0.5F * (variances.at[0] + variances.at[1]));
    store_float(target, STEPS_ROW * squares + square, blank ? BLANK_LEVEL : excess_steps(p, left, top));
}

/* One thread for each axis of each square. */
NR_SHARED void sample_levels(frame_parameters p, pass_arguments a, int column, int row)
{
    int axis = column % COLOUR_AXES, across = a.columns / COLOUR_AXES;
    int square = row * across + column / COLOUR_AXES, squares = a.rows * across;
    int left = square_start(p.width, column / COLOUR_AXES, across), top = square_start(p.height, row, a.rows);
    dct_line variances = ring_variances(p, left, top, axis);
    FOR (ring, RINGS)
        store_float(a.target, (VARIANCE_ROWS + axis * RINGS + ring) * squares + square, variances.at[ring]);
    if (axis == 0)
        measure_square(p, left, top, variances, a.target, square, squares);
}

NR_SHARED void rank_levels(pass_arguments a, int square, int row)
{
    float own = load_float(a.target, row * a.columns + square);
    int rank = 0;
    for (int i = 0; i < a.columns; i++) {
        float other = load_float(a.target, row * a.columns + i);
        rank += (other < own ? 1 : 0) + (other == own ? 1 : 0) * (i < square ? 1 : 0);
    }
    store_int(a.target, (RANKED_ROWS + row) * a.columns + rank, square);
}

/* The value in `row` of the square that has this rank in the order of `measure`. `width` is the squares. */
NR_SHARED float ranked(pass_arguments a, int measure, int rank, int row)
{
    return load_float(a.source, row * a.width + load_int(a.source, (RANKED_ROWS + measure) * a.width + rank));
}

/* The mean over the flattest thirty-second of the squares that count. */
NR_SHARED float flat_variance(pass_arguments a, int counted, int axis, int ring)
{
    float total = 0.0F;
    for (int rank = 0; rank <= counted / 32; rank++)
        total = total + ranked(a, DETAIL_ROW, rank, VARIANCE_ROWS + axis * RINGS + ring);
    return total * reciprocal(to_float(counted / 32 + 1));
}

/* About the variance of what a codec's rounding did to the brightness. */
NR_SHARED float blockiness(pass_arguments a, int counted)
{
    float sigma = 0.5F * unless_tiny(larger(ranked(a, STEPS_ROW, counted / 2, STEPS_ROW), 0.0F));
    return sigma * sigma;
}

NR_SHARED float level_variance(pass_arguments a, int counted, int level)
{
    if (level == 3)
        return ranked(a, TEXTURE_ROW, counted / 16, TEXTURE_ROW);
    if (level == 4)
        return blockiness(a, counted);
    int count = level == 0 ? RINGS - FIRST_FINE_RING : level;
    float total = 0.0F;
    for (int i = 0; i < count; i++)
        total = total + flat_variance(a, counted, level == 2 ? 1 + i : 0,
                                      level == 0 ? FIRST_FINE_RING + i : MIDDLE_RING);
    return total * reciprocal(to_float(count));
}

/* Even flat squares have slopes, which the lowest rings would take for noise. The flattest also have less
 * noise than most, by chance. */
NR_SHARED float spectrum_variance(pass_arguments a, int counted, int axis, int ring)
{
    float own =
        smaller(flat_variance(a, counted, axis, ring), 2.0F * flat_variance(a, counted, axis, MIDDLE_RING));
    return 1.5F * own + (axis == 0 ? blockiness(a, counted) : 0.0F);
}

/* One thread for each ring of each axis, and a last row for the levels. A picture that is mostly blank has no
 * noise. */
NR_SHARED void find_spectrum(frame_parameters p, pass_arguments a, int column, int row)
{
    int counted = 0;
    for (int i = 0; i < a.width; i++)
        counted += load_float(a.source, DETAIL_ROW * a.width + i) < BLANK_LEVEL ? 1 : 0;
    float strength = larger(p.structure, 1.0F) * (p.light.transfer == TRANSFER_LINEAR ? RENDER_GAIN : 1.0F);
    float gain = 3 * counted < a.width ? 0.0F : strength * strength;
    if (row < COLOUR_AXES) {
        store_float(p.findings, FOUND_SPECTRUM + row * RINGS + column,
                    gain * spectrum_variance(a, counted, row, column));
    } else if (column < LEVEL_COUNT) {
        float variance = unless_tiny(gain * level_variance(a, counted, column) * 0.333333333F);
        store_float(p.findings, FOUND_LEVELS + column, 4.0F * square_root(square_root(variance)));
    }
}

#endif
