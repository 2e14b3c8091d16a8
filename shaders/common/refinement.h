/* What goes into the refinement network, and what comes out.
 * engine/train/nr_train/interpolation/network.py trains it, and has to agree with this file. */
#ifndef NR_COMMON_REFINEMENT_H
#define NR_COMMON_REFINEMENT_H

#include "shaders/common/acceleration.h"
#include "shaders/common/overlap.h"
#include "shaders/common/two_blocks.h"

#define REFINEMENT_INPUTS 40

/* Its pixels hold a belief in each grid's acceleration; each picture's share; and then the taps' weights.
 * Three channels are spare, since a wide layer has a multiple of 16. */
#define REFINEMENT_OUTPUTS 16

/* The corrections are planes of floats: a displacement in texels, the shares of the earlier picture and of
 * the later, and the weights of the pairs of taps that soften it. */
#define CORRECTION_X 0
#define CORRECTION_Y 1
#define CORRECTION_SHARES 2
#define CORRECTION_TAPS 4
#define TAP_PAIRS 8
#define CORRECTIONS (CORRECTION_TAPS + TAP_PAIRS)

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
 * made between them. `other` holds the notes, whose last pixel it lowers. The threads are the places. */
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

NR_SHARED vec4 smaller_four(vec4 a, vec4 b)
{
    return make_vec4(smaller(a[0], b[0]), smaller(a[1], b[1]), smaller(a[2], b[2]), smaller(a[3], b[3]));
}

/* A pixel of each of four places, so that a row has one channel of them all. */
NR_SHARED sample_tile transposed_tile(vec4 a, vec4 b, vec4 c, vec4 d)
{
    sample_tile tile;
    FOR (i, 4)
        tile.row[i] = make_vec4(a[i], b[i], c[i], d[i]);
    return tile;
}

NR_SHARED sample_tile four_notes(pass_arguments a, int index, int pixel)
{
    int at = NOTE_PIXELS * index + pixel;
    return transposed_tile(load_pixel(a.other, at), load_pixel(a.other, at + NOTE_PIXELS),
                           load_pixel(a.other, at + 2 * NOTE_PIXELS),
                           load_pixel(a.other, at + 3 * NOTE_PIXELS));
}

NR_SHARED vec4 output_pixel(pass_arguments a, int index, int pixel)
{
    int at = index * (REFINEMENT_OUTPUTS / 4) + pixel;
    return (a.mode & TENSORS_ARE_HALVES) != 0 ? load_half_pixel(a.source, at) : load_pixel(a.source, at);
}

NR_SHARED sample_tile four_outputs(pass_arguments a, int index, int pixel)
{
    return transposed_tile(output_pixel(a, index, pixel), output_pixel(a, index + 1, pixel),
                           output_pixel(a, index + 2, pixel), output_pixel(a, index + 3, pixel));
}

/* Fine steps keep subnormal floats away. */
NR_SHARED void store_corrections(pass_arguments a, int plane, int index, vec4 values)
{
    vec4 steps = values * 4096.0F + all_four(0.5F);
    store_pixel(a.target, (plane * a.height * a.width + index) >> 2,
                make_vec4(floor_float(steps[0]), floor_float(steps[1]), floor_float(steps[2]),
                          floor_float(steps[3])) *
                    (1.0F / 4096.0F));
}

/* Within a thousandth. */
NR_SHARED vec4 inverse_roots(vec4 v)
{
    vec4 roots = rough_powers(rough_logs(v) * -0.5F);
    FOR (i, 2)
        roots = roots * (1.5F - v * roots * roots * 0.5F);
    return roots;
}

/* The source holds the network's output for `width` by `height` places, and `other` the notes. A thread takes
 * four places in a row. */
NR_SHARED void find_corrections(frame_parameters p, pass_arguments a, int column, int row)
{
    int index = row * a.width + 4 * column;
    sample_tile first = four_notes(a, index, 0), second = four_notes(a, index, 1),
                allowed = four_notes(a, index, 3);
    float parabola = 4.0F * p.phase * (1.0F - p.phase);

    /* A steady acceleration leaves things an eighth of it short of halfway. The network says how much of each
     * estimate to believe. One that is over twice the least has likely followed something else. */
    vec4 fine = first.row[0] * first.row[0] + first.row[1] * first.row[1];
    vec4 middle = first.row[2] * first.row[2] + first.row[3] * first.row[3];
    vec4 coarse = second.row[0] * second.row[0] + second.row[1] * second.row[1];
    vec4 limit = clamped_four(smaller_four(fine, smaller_four(middle, coarse)) * 4.0F + all_four(1.0F), 1.0F,
                              LARGEST_ACCELERATION * LARGEST_ACCELERATION);
    sample_tile beliefs = four_outputs(a, index, 0);
    fine = beliefs.row[0] * inverse_roots(fine + limit);
    middle = beliefs.row[1] * inverse_roots(middle + limit);
    coarse = beliefs.row[2] * inverse_roots(coarse + limit);
    vec4 scale = allowed.row[0] * limit * inverse_roots(limit) * (0.125F * parabola);
    FOR (i, 2)
        store_corrections(a, CORRECTION_X + i, index,
                          (first.row[i] * fine + first.row[2 + i] * middle + second.row[i] * coarse) * scale);

    sample_tile shares = four_outputs(a, index, 1);
    FOR (i, 2) {
        store_corrections(a, CORRECTION_SHARES + i, index, shares.row[i] * allowed.row[1] * parabola);
        sample_tile taps = four_outputs(a, index, 2 + i);
        FOR (j, 4)
            store_corrections(a, CORRECTION_TAPS + 4 * i + j, index, taps.row[j] * allowed.row[1] * parabola);
    }
}

#endif
