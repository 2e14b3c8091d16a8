/* What goes into the refinement network, and what comes out. Each pass has a thread for each place.
 * engine/train/nr_train/interpolation/network.py trains it, and has to agree with this file. */
#ifndef NR_COMMON_REFINEMENT_H
#define NR_COMMON_REFINEMENT_H

#include "shaders/common/acceleration.h"
#include "shaders/common/overlap.h"
#include "shaders/common/two_blocks.h"

#define REFINEMENT_INPUTS 40

/* The corrections are planes of floats: a displacement in texels, the shares of the earlier picture and of
 * the later, and the weights of the eight pairs of taps that soften it. */
#define CORRECTION_X 0
#define CORRECTION_Y 1
#define CORRECTION_SHARES 2
#define CORRECTION_TAPS 4
#define CORRECTIONS 12

/* In texels. Estimates are limited softly to the first, and nothing that is faster than the second is
 * softened. */
#define LARGEST_ACCELERATION 32.0F
#define FASTEST_SOFTENED 16.0F

/* Four texels in a row of the level's copy, from any position. */
NR_SHARED vec4 moved_texels(pass_arguments a, int plane, int x, int y, shift by)
{
    int stride = apron_side(a.width), whole_x = floor_int(by.x), whole_y = floor_int(by.y);
    int at = (plane * apron_side(a.height) + clamp_int(y + whole_y, -APRON, a.height) + APRON) * stride +
             clamp_int(x + whole_x, -APRON, a.width) + APRON;
    vec4 upper = four_in_row(a.source, at, by.x - to_float(whole_x));
    return upper + (four_in_row(a.source, at + stride, by.x - to_float(whole_x)) - upper) *
                       (by.y - to_float(whole_y));
}

/* The middle 2x2 of 4x4 texels. */
NR_SHARED vec4 middle_of(sample_tile tile)
{
    return make_vec4(tile.row[1][1], tile.row[1][2], tile.row[2][1], tile.row[2][2]);
}

NR_SHARED vec4 own_texels(pass_arguments a, int plane, int x, int y)
{
    int stride = apron_side(a.width), at = (plane * apron_side(a.height) + y + APRON) * stride + x + APRON;
    return load_pairs(a.source, at >> 1, (at + stride) >> 1);
}

/* The squared lengths of the four vectors in two pixels. */
NR_SHARED vec4 squared_lengths(vec4 first, vec4 second)
{
    vec4 x = make_vec4(first[0], first[2], second[0], second[2]);
    vec4 y = make_vec4(first[1], first[3], second[1], second[3]);
    return x * x + y * y;
}

/* The inputs from 16 on. Vectors are shortened to the root of their length, and magnitudes are logarithms. */
NR_SHARED void store_motion_inputs(frame_parameters p, pass_arguments a, int index, float contrast,
                                   float miss)
{
    vec4 first = load_pixel(a.other, NOTE_PIXELS * index),
         second = load_pixel(a.other, NOTE_PIXELS * index + 1);
    vec4 doubts = load_pixel(a.other, NOTE_PIXELS * index + 2);
    int place = index * (REFINEMENT_INPUTS / 4) + 4;
    vec4 squares = squared_lengths(first, second);
    vec4 roots = rough_powers(rough_logs(squares + all_four(0.1F)) * -0.25F);
    store_eight(a, place, first * make_vec4(roots[0], roots[0], roots[1], roots[1]),
                second * make_vec4(roots[2], roots[2], roots[3], roots[3]));

    vec4 middle = make_vec4(first[2], first[3], first[2], first[3]);
    vec4 apart = squared_lengths(first - middle, second - middle);
    store_eight(a, place + 2, rough_logs(squares + all_four(0.01F)) * 0.25F,
                rough_logs(make_vec4(apart[0] + 0.01F, apart[2] + 0.01F, doubts[3] + 0.01F, miss + 0.5F)) *
                    0.25F);

    /* A dropped frame changes the speed, but not the direction. */
    vec4 along = first * make_vec4(second[2], second[3], second[2], second[3]);
    vec4 relative = make_vec4(along[0] + along[1], along[2] + along[3],
                              second[2] * second[2] - second[3] * second[3], 0.0F) *
                    (2.0F * reciprocal(squares[3] + 1.0F));
    store_eight(a, place + 4, with_alpha(doubts * 0.5F - all_four(0.5F), 0.25F * rough_log(contrast) - 1.0F),
                with_alpha(clamped_four(relative, -3.0F, 3.0F), 4.0F * p.phase - 2.0F));
}

/* The source is the copy of a level of `width` and `height`, and after its two planes the picture that was
 * made between them. `other` holds the notes, whose last pixel it lowers. */
NR_SHARED void fill_refinement_input(frame_parameters p, pass_arguments a, int column, int row)
{
    int index = row * a.columns + column;
    int x = 2 * smaller_int(column, halved(a.width) - 1), y = 2 * smaller_int(row, halved(a.height) - 1);
    vec4 motion = load_pixel(a.other, NOTE_PIXELS * index + 1);
    shift back = make_shift(in_steps(-p.phase * motion[2]), in_steps(-p.phase * motion[3]));
    shift forth = make_shift(motion[2] + back.x, motion[3] + back.y);
    sample_grid level = halved_grid(a.width, a.height, 0, 0);
    int made_plane = 2 * apron_side(a.width) * apron_side(a.height);
    sample_tile made, misses;
    vec4 sum = all_four(0.0F), squares = sum, missed = sum;
    FOR (i, TILE_SIDE) {
        made.row[i] = edge_row(a.source, made_plane, level, x - 1, y - 1 + i);
        misses.row[i] =
            moved_texels(a, 1, x - 1, y - 1 + i, forth) - moved_texels(a, 0, x - 1, y - 1 + i, back);
        sum = sum + made.row[i];
        missed = missed + misses.row[i] * misses.row[i];
    }
    vec4 mean = all_four(total_of(sum) * 0.0625F);
    FOR (i, TILE_SIDE)
        squares = squares + (made.row[i] - mean) * (made.row[i] - mean);
    float miss = total_of(missed) * 0.0625F, contrast = total_of(squares) * 0.0625F + 0.5F * miss + 2.0F;
    float scale = rough_power(-0.5F * rough_log(contrast));

    vec4 own = middle_of(made), earlier = own_texels(a, 0, x, y), later = own_texels(a, 1, x, y);
    int place = index * (REFINEMENT_INPUTS / 4);
    store_eight(a, place, (own - mean) * scale, middle_of(misses) * scale);
    store_eight(a, place + 2, clamped_four((earlier - own) * scale, -4.0F, 4.0F),
                clamped_four((later - own) * scale, -4.0F, 4.0F));
    store_motion_inputs(p, a, index, contrast, miss);

    /* What stands still keeps its samples, so a repeated frame does not overshoot. An exact match stays
     * sharp. So does what is fast: the least error would come from smearing it over all the places where it
     * might be. */
    vec4 notes = load_pixel(a.other, NOTE_PIXELS * index + 3);
    float speed = motion[2] * motion[2] + motion[3] * motion[3], moves = sat(16.0F * speed);
    float variance = load_pixel(a.other, NOTE_PIXELS * index + 2)[3];
    float slow = sat(1.33F - 1.33F * (speed + variance) * (1.0F / (FASTEST_SOFTENED * FASTEST_SOFTENED)));
    store_pixel(a.other, NOTE_PIXELS * index + 3,
                notes * make_vec4(1.0F, slow * sat(2.0F * miss - 0.5F), 0.0F, 0.0F) * moves);
}

/* Fills four planes at one place. Fine steps keep subnormal floats away. */
NR_SHARED void store_corrections(pass_arguments a, int plane, int index, vec4 values)
{
    FOR (i, 4)
        store_float(a.target, (plane + i) * a.rows * a.columns + index,
                    in_steps(16.0F * values[i]) * 0.0625F);
}

/* The source holds the network's two outputs, one after the other, and `other` the notes. */
NR_SHARED void find_correction(frame_parameters p, pass_arguments a, int column, int row)
{
    int index = row * a.columns + column, taps = 2 * (a.rows * a.columns + index);
    vec4 first = load_pixel(a.other, NOTE_PIXELS * index),
         second = load_pixel(a.other, NOTE_PIXELS * index + 1);
    vec4 allowed = load_pixel(a.other, NOTE_PIXELS * index + 3) * (4.0F * p.phase * (1.0F - p.phase));

    /* A steady acceleration leaves things an eighth of it short of halfway. The network says how much of each
     * estimate to believe. One that is over twice the least has likely followed something else. */
    vec4 lengths = squared_lengths(first, second);
    float limit = smaller(4.0F * smaller(lengths[0], smaller(lengths[1], lengths[2])) + 1.0F,
                          LARGEST_ACCELERATION * LARGEST_ACCELERATION);
    vec4 excess = lengths * reciprocal(limit) + all_four(1.0F);
    vec4 roots = make_vec4(square_root(excess[0]), square_root(excess[1]), square_root(excess[2]), 1.0F);
    vec4 beliefs = load_pixel(a.source, 2 * index) * reciprocals(roots) * (0.125F * allowed[0]);
    vec4 shares = load_pixel(a.source, 2 * index + 1) * allowed[1];
    store_corrections(a, CORRECTION_X, index,
                      make_vec4(first[0] * beliefs[0] + first[2] * beliefs[1] + second[0] * beliefs[2],
                                first[1] * beliefs[0] + first[3] * beliefs[1] + second[1] * beliefs[2],
                                shares[0], shares[1]));
    FOR (i, 2)
        store_corrections(a, CORRECTION_TAPS + 4 * i, index, load_pixel(a.source, taps + i) * allowed[1]);
}

#endif
