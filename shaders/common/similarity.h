/* How alike two frames are, whatever their brightness, contrast and noise: blocks of their thumbnails are
 * matched by the directions of their slopes. */
#ifndef NR_COMMON_SIMILARITY_H
#define NR_COMMON_SIMILARITY_H

#include "shaders/common/flow.h"

#define THUMBNAIL_COLUMNS 64
#define THUMBNAIL_ROWS 40
#define MOST_CELL_SAMPLES 16 /* each way */

/* A block is sought this far each way, which is a seventh of the picture. */
#define REACH_ACROSS 9
#define REACH_DOWN 6
#define MATCH_OFFSETS 247

/* The slopes have a border of zeros, as wide as the reach. */
#define SLOPE_COLUMNS 82
#define SLOPE_ROWS 52

/* Four across and three down, and those above each other share a row. */
#define BLOCK_COLUMNS 16
#define BLOCK_ROWS 14
#define THUMBNAIL_BLOCKS 12

NR_SHARED bool has_thumbnail(int width, int height)
{
    return width >= THUMBNAIL_COLUMNS && height >= THUMBNAIL_ROWS;
}

/* This frame's thumbnail lies above the previous one's. */
NR_SHARED void shrink(frame_parameters p, pass_arguments a, int column, int thread_row)
{
    memory frame = thread_row < THUMBNAIL_ROWS ? p.current : p.previous;
    int row = thread_row % THUMBNAIL_ROWS, total = 0, count = 0;
    int step_across = p.width / (THUMBNAIL_COLUMNS * MOST_CELL_SAMPLES) + 1;
    int step_down = p.height / (THUMBNAIL_ROWS * MOST_CELL_SAMPLES) + 1;
    int left = p.width * column / THUMBNAIL_COLUMNS, right = p.width * (column + 1) / THUMBNAIL_COLUMNS;
    for (int y = p.height * row / THUMBNAIL_ROWS; y < p.height * (row + 1) / THUMBNAIL_ROWS; y += step_down) {
        for (int x = left; x < right; x += step_across) {
            total += remembered_luma(frame, y * p.width + x);
            count++;
        }
    }
    float each = reciprocal(to_float(count));
    store_shift(a.target, thread_row * THUMBNAIL_COLUMNS + column, make_shift(to_float(total) * each, each));
}

/* Its luma, and the share of a pixel's noise variance that is left in it. */
NR_SHARED shift cell_at(memory thumbnails, int plane, int x, int y)
{
    int row = plane * THUMBNAIL_ROWS + clamp_int(y, 0, THUMBNAIL_ROWS - 1);
    return load_shift(thumbnails, row * THUMBNAIL_COLUMNS + clamp_int(x, 0, THUMBNAIL_COLUMNS - 1));
}

/* Sobel's, at a length of nearly 1 where it stands above the noise and of nearly 0 elsewhere. Strong edges
 * that outlast a cut, as those of bars and captions do, then count for no more than others. */
NR_SHARED void find_slope(frame_parameters p, pass_arguments a, int column, int thread_row)
{
    int plane = thread_row / SLOPE_ROWS, x = column - REACH_ACROSS, y = thread_row % SLOPE_ROWS - REACH_DOWN;
    float across = 0.0F, down = 0.0F;
    if (x >= 0 && y >= 0 && x < THUMBNAIL_COLUMNS && y < THUMBNAIL_ROWS) {
        for (int i = -1; i <= 1; i++) {
            float weight = i == 0 ? 0.25F : 0.125F;
            across = across +
                     (cell_at(a.source, plane, x + 1, y + i).x - cell_at(a.source, plane, x - 1, y + i).x) *
                         weight;
            down =
                down + (cell_at(a.source, plane, x + i, y + 1).x - cell_at(a.source, plane, x + i, y - 1).x) *
                           weight;
        }
    }
    float noise = 300.0F * load_float(p.findings, FOUND_NOISE), squared = across * across + down * down;
    float least = 0.0625F + noise * noise * cell_at(a.source, plane, x, y).y;
    float scale = square_root(squared) * reciprocal(squared + least);
    store_shift(a.target, thread_row * SLOPE_COLUMNS + column,
                make_shift(in_steps(across * scale), in_steps(down * scale)));
}

/* The target gets the block's correlation with the previous frame at one offset, and the lesser of their sums
 * of squares. */
NR_SHARED void match_block(pass_arguments a, int offset, int block)
{
    int corner = block / 4 * (BLOCK_ROWS - 1) * SLOPE_COLUMNS + block % 4 * BLOCK_COLUMNS;
    int here = corner + REACH_DOWN * SLOPE_COLUMNS + REACH_ACROSS;
    int there = corner + (SLOPE_ROWS + offset / (2 * REACH_ACROSS + 1)) * SLOPE_COLUMNS +
                offset % (2 * REACH_ACROSS + 1);
    vec4 products = make_vec4(0.0F, 0.0F, 0.0F, 0.0F), own = products, other = products;
    for (int row = 0; row < BLOCK_ROWS * SLOPE_COLUMNS; row += SLOPE_COLUMNS) {
        for (int at = row; at < row + BLOCK_COLUMNS; at += 2) {
            vec4 current = load_floats(a.source, 2 * (here + at)),
                 previous = load_floats(a.source, 2 * (there + at));
            products = products + current * previous;
            own = own + current * current;
            other = other + previous * previous;
        }
    }
    float correlation = total_of(products) * reciprocal(square_root(total_of(own) * total_of(other) + 16.0F));
    store_shift(a.target, block * MATCH_OFFSETS + offset,
                make_shift(correlation, smaller(total_of(own), total_of(other))));
}

/* The target gets a block's best correlation times its weight, that weight, and how far the thumbnails in
 * `other` differ there. A block that is featureless in either frame has no weight. */
NR_SHARED void score_block(pass_arguments a, int block)
{
    float best = 0.0F, difference = 0.0F;
    for (int offset = 0; offset < MATCH_OFFSETS; offset++)
        best = larger(best, load_shift(a.source, block * MATCH_OFFSETS + offset).x);
    for (int i = 0; i < BLOCK_COLUMNS * BLOCK_ROWS; i++) {
        int x = block % 4 * BLOCK_COLUMNS + i % BLOCK_COLUMNS,
            y = block / 4 * (BLOCK_ROWS - 1) + i / BLOCK_COLUMNS;
        difference = difference + absolute(cell_at(a.other, 0, x, y).x - cell_at(a.other, 1, x, y).x);
    }
    float detail = larger(load_shift(a.source, block * MATCH_OFFSETS + MATCH_OFFSETS / 2).y - 14.0F, 0.0F);
    float weight = detail * reciprocal(detail + 34.0F);
    store_pixel(a.target, block, make_vec4(best * weight, weight, difference, 0.0F));
}

/* From the blocks' scores: the frames' similarity, which is 1 if they are featureless, and the mean
 * difference of their thumbnails. */
NR_SHARED shift similarity_of(memory scores)
{
    vec4 total = make_vec4(0.15F, 0.15F, 0.0F, 0.0F);
    for (int block = 0; block < THUMBNAIL_BLOCKS; block++)
        total = total + load_pixel(scores, block);
    return make_shift(total[0] * reciprocal(total[1]), total[2] * (1.0F / 685440.0F));
}

#endif
