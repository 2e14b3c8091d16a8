/* Compares a frame with the previous one: its noise, the confidence in its flow, and whether it is a cut. */
#ifndef NR_COMMON_CUT_DETECTION_H
#define NR_COMMON_CUT_DETECTION_H

#include "shaders/common/light.h"
#include "shaders/common/motion.h"
#include "shaders/common/similarity.h"

/* The noise is measured in this many squares each way, of this many pixels. */
#define NOISE_GRID 16
#define NOISE_SQUARE 8
#define MOST_NOISE 0.15F

/* What noise of sigma 1 is forgiven: in squared pixels of inconsistency, and in difference of colour. */
#define NOISE_WANDER 2000.0F
#define NOISE_MISS 2.5F

#define VALID_REACH 3
#define TALLY_SIDE 8

/* The modes of PASS_TALLY. */
#define TALLY_PIXELS 0
#define TALLY_SUMS 1

/* A frame is remembered as 8-bit red, green, blue and luma. */
NR_SHARED void remember(frame_parameters p, int x, int y)
{
    vec4 colour = as_sdr_proxy(p.light, load_pixel(p.original, y * p.width + x));
    store_byte_pixel(p.current, y * p.width + x, with_alpha(colour, luma(colour)) * 255.0F + 0.5F);
}

/* Of a 2x2 square. Pictures hold little of it, and white noise twice its sigma. */
NR_SHARED vec4 diagonal_detail(memory frame, int width, int height, int x, int y)
{
    int left = smaller_int(x, width - 1), right = smaller_int(x + 1, width - 1);
    int upper = smaller_int(y, height - 1) * width, lower = smaller_int(y + 1, height - 1) * width;
    return load_byte_pixel(frame, upper + left) - load_byte_pixel(frame, upper + right) -
           load_byte_pixel(frame, lower + left) + load_byte_pixel(frame, lower + right);
}

/* Texture passes for noise within a frame, and motion between two, so the lesser counts. */
NR_SHARED void sample_noise(frame_parameters p, pass_arguments a, int column, int row)
{
    int left = larger_int(p.width - NOISE_SQUARE, 0) * column / (NOISE_GRID - 1);
    int top = larger_int(p.height - NOISE_SQUARE, 0) * row / (NOISE_GRID - 1);
    float within = 0.0F, between = 0.0F;
    for (int y = top; y < top + NOISE_SQUARE; y += 2) {
        for (int x = left; x < left + NOISE_SQUARE; x += 2) {
            vec4 detail = diagonal_detail(p.current, p.width, p.height, x, y);
            within = within + mean_magnitude(detail);
            between = between + mean_magnitude(detail - diagonal_detail(p.previous, p.width, p.height, x, y));
        }
    }
    /* 16 details, whose mean magnitude is 1.6 sigma, in 255ths. */
    float sigma = smaller(within, between * 0.70710678F) * (1.0F / 6528.0F);
    store_float(a.target, row * NOISE_GRID + column, smaller(sigma, MOST_NOISE));
}

/* The square in the middle of the order speaks for the frame. Blank ones, as in bars, count only if they are
 * most of it. */
NR_SHARED void rank_noise(frame_parameters p, pass_arguments a, int square)
{
    float own = load_float(a.source, square);
    int rank = 0, blank = 0;
    for (int i = 0; i < a.columns; i++) {
        float sigma = load_float(a.source, i);
        rank += sigma < own || (sigma == own && i < square) ? 1 : 0;
        blank += sigma == 0.0F ? 1 : 0;
    }
    if (rank == (2 * blank > a.columns ? 0 : (blank + a.columns) / 2))
        store_float(p.findings, FOUND_NOISE, own);
}

NR_SHARED vec4 sample_previous(frame_parameters p, float x, float y)
{
    float column = clamp_float(x, 0.0F, to_float(p.width - 1)),
          row = clamp_float(y, 0.0F, to_float(p.height - 1));
    int left = to_int(column), top = to_int(row);
    int at = top * p.width + left;
    int right = left + 1 < p.width ? 1 : 0, below = top + 1 < p.height ? p.width : 0;
    vec4 upper = load_byte_pixel(p.previous, at), lower = load_byte_pixel(p.previous, at + below);
    upper = upper + (load_byte_pixel(p.previous, at + right) - upper) * (column - to_float(left));
    lower = lower + (load_byte_pixel(p.previous, at + below + right) - lower) * (column - to_float(left));
    return upper + (lower - upper) * (row - to_float(top));
}

/* From 0 to 255, where 0 means that the vector is not valid. The arguments are dense_shift()'s. */
NR_SHARED int agreement(frame_parameters p, pass_arguments a, shift back, float x, float y, vec4 difference)
{
    if (x < -0.5F || y < -0.5F || x > to_float(p.width) - 0.5F || y > to_float(p.height) - 0.5F)
        return 0;
    float noise = load_float(p.findings, FOUND_NOISE);
    shift forth = dense_shift(a, 1, x, y), rest = make_shift(0.0F, 0.0F);
    float slack = 0.01F * (squared_distance(back, rest) + squared_distance(forth, rest)) + 0.5F;
    if (squared_distance(back, make_shift(-forth.x, -forth.y)) > slack + NOISE_WANDER * noise * noise)
        return 0;
    float miss = mean_magnitude(difference) * (1.0F / 255.0F) - NOISE_MISS * noise;
    return to_int(sat((0.12F - miss) * 11.1111111F) * 255.0F + 0.999F);
}

/* The target gets the difference in luma and, if the motion is estimated, `trust` gets the agreement. */
NR_SHARED void compare_pixel(frame_parameters p, pass_arguments a, int x, int y)
{
    int index = y * p.width + x;
    shift back;
    if (p.motion_source == MOTION_ESTIMATED) {
        back = load_shift(p.flow, index);
    } else {
        pixel_motion given = given_motion(p, x, y);
        back = make_shift(given.x, given.y);
    }
    float from_x = to_float(x) + back.x, from_y = to_float(y) + back.y;
    vec4 difference = load_byte_pixel(p.current, index) - sample_previous(p, from_x, from_y);
    store_byte(a.target, index, to_int(absolute(difference[3]) + 0.5F));
    if (p.motion_source == MOTION_ESTIMATED)
        store_byte(p.trust, index, agreement(p, a, back, from_x, from_y, difference));
}

/* A value stays only where none within reach along the axis is 0. */
NR_SHARED void erode(pass_arguments a, int x, int y)
{
    int least = 255;
    for (int i = -VALID_REACH; i <= VALID_REACH; i++) {
        int at = a.mode == ALONG_ROWS ? y * a.columns + clamp_int(x + i, 0, a.columns - 1)
                                      : clamp_int(y + i, 0, a.rows - 1) * a.columns + x;
        least = smaller_int(least, load_byte(a.source, at));
    }
    store_byte(a.target, y * a.columns + x, least == 0 ? 0 : load_byte(a.source, y * a.columns + x));
}

/* `difference` is what is left after the motion. A move too fast for the thumbnails is no cut if the motion
 * explains it. An estimate can explain some of anything, so it must explain more the less alike they are. */
NR_SHARED bool is_new_scene(frame_parameters p, memory scores, float coverage, float difference)
{
    bool estimated = p.motion_source == MOTION_ESTIMATED;
    if (difference > p.cut_threshold && (!estimated || coverage < 0.5F))
        return true;
    if (!has_thumbnail(p.width, p.height))
        return estimated && coverage < 0.15F && difference > 0.12F;
    shift similarity = similarity_of(scores);
    return similarity.x < 0.65F - 0.5F * p.cut_threshold &&
           difference > similarity.y * (estimated ? 0.6F * similarity.x : 0.5F);
}

/* Sums squares of the source, which has `width` and `height`, as pairs: the pixels that are trusted, and the
 * difference in luma. When one pair is left, it gives the cut flag, with the blocks' scores in `other`. */
NR_SHARED void tally(frame_parameters p, pass_arguments a, int column, int row)
{
    int covered = 0, codes = 0;
    float coverage = 0.0F, difference = 0.0F;
    for (int y = row * TALLY_SIDE; y < smaller_int((row + 1) * TALLY_SIDE, a.height); y++) {
        for (int x = column * TALLY_SIDE; x < smaller_int((column + 1) * TALLY_SIDE, a.width); x++) {
            int index = y * a.width + x;
            if (a.mode == TALLY_SUMS) {
                coverage = coverage + load_float(a.source, 2 * index);
                difference = difference + load_float(a.source, 2 * index + 1);
            } else {
                covered += p.motion_source == MOTION_ESTIMATED ? load_byte(p.trust, index) >> 7 : 0;
                codes += load_byte(a.source, index);
            }
        }
    }
    coverage = coverage + to_float(covered);
    difference = difference + to_float(codes);
    store_shift(a.target, row * a.columns + column, make_shift(coverage, difference));
    if (a.columns == 1 && a.rows == 1) {
        float each = reciprocal(to_float(p.width * p.height));
        bool cut = is_new_scene(p, a.other, coverage * each, difference * each * (1.0F / 255.0F));
        store_int(p.findings, FOUND_CUT, cut ? 1 : 0);
    }
}

#endif
