/* What a conditioned model is told about the whole picture, since a window cannot tell texture from noise. */
#ifndef NR_COMMON_NOISE_LEVELS_H
#define NR_COMMON_NOISE_LEVELS_H

#include "shaders/common/pass.h"
#include "shaders/common/planes.h"

/* The levels are measured in at most this many squares each way, of this many pixels. */
#define LEVEL_GRID 24
#define LEVEL_SQUARE 16

#define LEVEL_COUNT 4 /* fine, coarse and colour noise, and then this: */
#define LEVEL_BLOCKINESS 3

/* The levels of a square that is flat or clipped, which come last in any order. */
#define BLANK_LEVEL 1000.0F

NR_SHARED vec4 colour_at(frame_parameters p, int x, int y)
{
    return load_pixel(p.colour, smaller_int(y, p.height - 1) * p.width + smaller_int(x, p.width - 1));
}

/* Of the 2x2 pixels from here on. */
NR_SHARED vec4 colour_sum(frame_parameters p, int x, int y)
{
    return colour_at(p, x, y) + colour_at(p, x + 1, y) + colour_at(p, x, y + 1) + colour_at(p, x + 1, y + 1);
}

/* The steps in luma across one column of a square, and across one row. */
NR_SHARED float steps_at(frame_parameters p, int left, int top, int at)
{
    float total = 0.0F;
    for (int i = 0; i < LEVEL_SQUARE; i++)
        total = total +
                absolute(luma(colour_at(p, left + at, top + i) - colour_at(p, left + at - 1, top + i))) +
                absolute(luma(colour_at(p, left + i, top + at) - colour_at(p, left + i, top + at - 1)));
    return total;
}

/* Squares begin where a codec's blocks do. */
NR_SHARED int square_start(int side, int place, int count)
{
    return (larger_int(side - LEVEL_SQUARE, 0) * place / larger_int(count - 1, 1)) & ~7;
}

NR_SHARED void sample_levels(frame_parameters p, pass_arguments a, int column, int row)
{
    int left = square_start(p.width, column, a.columns), top = square_start(p.height, row, a.rows);
    float fine = 0.0F, coarse = 0.0F, chroma = 0.0F, light = 0.0F;
    for (int y = top; y < top + LEVEL_SQUARE; y += 2) {
        for (int x = left; x < left + LEVEL_SQUARE; x += 2) {
            vec4 sum = colour_sum(p, x, y);
            light = light + luma(sum);
            fine = fine + absolute(luma((colour_at(p, x, y) - colour_at(p, x + 1, y)) -
                                        (colour_at(p, x, y + 1) - colour_at(p, x + 1, y + 1))));
            if (x == left || y == top)
                continue;
            vec4 detail =
                (sum - colour_sum(p, x - 2, y)) - (colour_sum(p, x, y - 2) - colour_sum(p, x - 2, y - 2));
            coarse = coarse + absolute(luma(detail));
            chroma = chroma + absolute(detail[0] - luma(detail)) + absolute(detail[2] - luma(detail));
        }
    }
    float edges = steps_at(p, left, top, 8);
    float middles = 0.5F * (steps_at(p, left, top, 4) + steps_at(p, left, top, 12));

    /* There are 64 fine details and 49 coarse ones, and white noise gives both the same level. */
    vec4 levels = make_vec4(fine * (1.0F / 128.0F), coarse * (1.0F / 196.0F), chroma * (1.0F / 392.0F),
                            (edges - middles) * reciprocal(edges + middles + 16.0F / 255.0F));
    bool blank = levels[0] + levels[1] < 1e-5F || light < 2.56F || light > 250.88F;
    for (int level = 0; level < LEVEL_COUNT; level++)
        store_float(a.target, (level * a.rows + row) * a.columns + column,
                    blank ? BLANK_LEVEL : levels[level]);
}

/* Only the flattest squares show the noise alone, so the one an eighth of the way up the order speaks for the
 * picture. For blockiness it is the median. A picture that is mostly blank has no noise. */
NR_SHARED void rank_levels(frame_parameters p, pass_arguments a, int square, int level)
{
    float own = load_float(a.source, level * a.columns + square);
    int rank = 0, counted = 0;
    for (int i = 0; i < a.columns; i++) {
        float other = load_float(a.source, level * a.columns + i);
        rank += (other < own ? 1 : 0) + (other == own ? 1 : 0) * (i < square ? 1 : 0);
        counted += other < BLANK_LEVEL ? 1 : 0;
    }
    if (rank != counted / (level == LEVEL_BLOCKINESS ? 2 : 8))
        return;
    float found = 3 * counted < a.columns ? 0.0F : own;
    store_float(p.findings, FOUND_LEVELS + level,
                level == LEVEL_BLOCKINESS
                    ? 2.0F * found
                    : 4.0F * square_root(unless_tiny(found) * larger(p.structure, 1.0F)));
}

#endif
