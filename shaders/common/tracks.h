/* The built-in interpolation's work for a pair: where each patch of either picture goes in the other.
 *
 * It shares flow.h's patches and descent. Rendering can drop a history that it cannot follow, but here every
 * figure must be drawn somewhere, so the search goes further. Plane 0 of a level is the earlier picture. */
#ifndef NR_COMMON_TRACKS_H
#define NR_COMMON_TRACKS_H

#include "shaders/common/flow.h"
#include "shaders/common/pair.h"

/* A mode of PASS_SEEK, beside those of PASS_SEARCH: as SEARCH_AGAIN, and what fits badly is sought afar. */
#define SEARCH_WIDELY 3
#define WIDE_REACH 20

/* Costs are sums of squared luma over a patch. Those below this one tell little. */
#define NOISE_COST 150.0F

/* A patch that costs more is sought afar, for a match of at most this share of its cost. */
#define POOR_COST 1500.0F
#define WIDE_HANDICAP 0.6F

/* A patch's cost is raised by up to this share for each neighbour that goes another way. */
#define DISSENT 0.8F
#define DISSENT_DISTANCE 2.0F

/* What it costs a patch to lie one texel from its like neighbours. */
#define SPRING 100.0F
#define SPRING_PER_COST 0.3F

/* The squared distance by which a patch may miss its start on the way back. */
#define RETURN_SLACK 2.0F
#define RETURN_SLACK_PER_SPEED 0.02F

/* A figure stands out from the patches this far off, by costs above this one. */
#define FIGURE_COST 500.0F
#define FIGURE_REACH 6

/* Tracks are bounded in square groups, so that most need no look. */
#define GROUP_SIDE 4

NR_SHARED float block_mean(plane_view plane, int shift_x, int shift_y, int left, int top, int right,
                           int bottom)
{
    if (plane.type == SAMPLE_ABSENT)
        return 0.0F;
    float sum = 0.0F;
    for (int y = top >> shift_y; y <= bottom >> shift_y; y++)
        for (int x = left >> shift_x; x <= right >> shift_x; x++)
            sum += kept_sample(plane, sample_offset(plane, x, y));
    int count = ((bottom >> shift_y) - (top >> shift_y) + 1) * ((right >> shift_x) - (left >> shift_x) + 1);
    return count == 1 ? sum : sum * reciprocal(to_float(count));
}

NR_SHARED float block_luma(frame_parameters p, picture_view picture, int left, int top, int side)
{
    int right = smaller_int(left + side, p.whole_width) - 1;
    int bottom = smaller_int(top + side, p.whole_height) - 1;
    int across = p.coding.across.shift, down = p.coding.down.shift;
    vec4 samples = make_vec4(block_mean(picture.component[0], 0, 0, left, top, right, bottom),
                             block_mean(picture.component[1], across, down, left, top, right, bottom),
                             block_mean(picture.component[2], across, down, left, top, right, bottom),
                             block_mean(picture.component[3], 0, 0, left, top, right, bottom));
    return in_steps(255.0F * luma(seen_colour(p, samples)));
}

/* The finest level, of `width` and `height`, which is the pair halved `mode` times. The threads cover one
 * plane, border and all. */
NR_SHARED void fill_level(frame_parameters p, pass_arguments a, int column, int row)
{
    int left = clamp_int(column - BORDER, 0, a.width - 1) << a.mode;
    int top = clamp_int(row - BORDER, 0, a.height - 1) << a.mode;
    store_float(a.target, row * a.columns + column, block_luma(p, p.earlier, left, top, 1 << a.mode));
    store_float(a.target, (a.rows + row) * a.columns + column,
                block_luma(p, p.later, left, top, 1 << a.mode));
}

NR_SHARED vec4 row_misses(memory level, int here, int there)
{
    vec4 left = load_floats(level, there) - load_floats(level, here);
    vec4 right = load_floats(level, there + 4) - load_floats(level, here + 4);
    return left * left + right * right;
}

/* Tries every whole shift within reach of `centre`, for a figure that is too small for the coarser levels.
 * Returns `best` unless one costs less than `least`. */
NR_SHARED shift search_widely(pass_arguments a, sought_patch sought, shift centre, shift best, float least)
{
    int stride = level_stride(a.width);
    int here = level_index(a.width, a.height, sought.plane, sought.x, sought.y);
    int middle_x = sought.x + floor_int(centre.x + 0.5F), middle_y = sought.y + floor_int(centre.y + 0.5F);
    int right = smaller_int(middle_x + WIDE_REACH, a.width - PATCH_SIDE);
    int bottom = smaller_int(middle_y + WIDE_REACH, a.height - PATCH_SIDE);
    for (int y = larger_int(middle_y - WIDE_REACH, 0); y <= bottom; y++) {
        for (int x = larger_int(middle_x - WIDE_REACH, 0); x <= right; x++) {
            int there = level_index(a.width, a.height, 1 - sought.plane, x, y);
            vec4 misses = row_misses(a.source, here + stride, there + stride) +
                          row_misses(a.source, here + 4 * stride, there + 4 * stride) +
                          row_misses(a.source, here + 7 * stride, there + 7 * stride);
            if (total_of(misses) >= least)
                continue;
            for (int row = 0; row < PATCH_SIDE; row += 3)
                misses = misses + row_misses(a.source, here + row * stride, there + row * stride);
            misses = misses + row_misses(a.source, here + 2 * stride, there + 2 * stride) +
                     row_misses(a.source, here + 5 * stride, there + 5 * stride);
            if (total_of(misses) < least) {
                least = total_of(misses);
                best = make_shift(to_float(x - sought.x), to_float(y - sought.y));
            }
        }
    }
    return best;
}

NR_SHARED int patches_in(float distance)
{
    return floor_int(distance * 0.25F + 0.5F);
}

/* The way back of the other picture's patch that `by` leads to, turned round. */
NR_SHARED shift returning_shift(pass_arguments a, int plane, int column, int row, shift by)
{
    shift back = earlier_shift(a, 1 - plane, column + patches_in(by.x), row + patches_in(by.y), 0);
    return make_shift(0.0F - back.x, 0.0F - back.y);
}

/* The shifts of a patch's four neighbours. */
NR_STRUCT(neighbourhood)
{
    vec4 x;
    vec4 y;
};

NR_SHARED neighbourhood neighbours_of(pass_arguments a, int plane, int column, int row, int further)
{
    shift left = earlier_shift(a, plane, column - further, row, 1);
    shift right = earlier_shift(a, plane, column + further, row, 2);
    shift above = earlier_shift(a, plane, column, row - further, 3);
    shift below = earlier_shift(a, plane, column, row + further, 4);
    neighbourhood found;
    found.x = make_vec4(left.x, right.x, above.x, below.x);
    found.y = make_vec4(left.y, right.y, above.y, below.y);
    return found;
}

NR_SHARED shift median_shift(neighbourhood around)
{
    return make_shift(in_steps(median_of_four(around.x[0], around.x[1], around.x[2], around.x[3])),
                      in_steps(median_of_four(around.y[0], around.y[1], around.y[2], around.y[3])));
}

NR_SHARED vec4 reciprocals(vec4 v)
{
    return make_vec4(reciprocal(v[0]), reciprocal(v[1]), reciprocal(v[2]), reciprocal(v[3]));
}

NR_SHARED vec4 all_four(float value)
{
    return make_vec4(value, value, value, value);
}

NR_SHARED float whole_power(int exponent)
{
    return bits_float(as_uint(127 + exponent) << 23);
}

/* Logarithms and powers of two, in straight lines between the whole ones. */
NR_SHARED float rough_log(float x)
{
    return to_float(as_int(float_bits(x)) - 0x3f800000) * (1.0F / 8388608.0F);
}

NR_SHARED float rough_power(float x)
{
    return bits_float(as_uint(to_int(x * 8388608.0F) + 0x3f800000));
}

NR_SHARED vec4 rough_logs(vec4 v)
{
    return make_vec4(rough_log(v[0]), rough_log(v[1]), rough_log(v[2]), rough_log(v[3]));
}

NR_SHARED vec4 rough_powers(vec4 v)
{
    return make_vec4(rough_power(v[0]), rough_power(v[1]), rough_power(v[2]), rough_power(v[3]));
}

/* For each neighbour, 1 if it goes the same way, falling toward 0. */
NR_SHARED vec4 agreements(neighbourhood around, shift by)
{
    vec4 x = around.x - all_four(by.x), y = around.y - all_four(by.y);
    return reciprocals(x * x + y * y + all_four(DISSENT_DISTANCE)) * DISSENT_DISTANCE;
}

/* The candidates of a patch, from 0 to SEEK_CANDIDATES - 1. */
#define SEEK_CANDIDATES 12

NR_SHARED shift candidate_shift(pass_arguments a, int plane, int column, int row, int number, shift best)
{
    if (number < 5)
        return earlier_shift(a, plane, column, row, number);
    if (number < 9)
        return earlier_shift(a, plane, column + ((number & 1) == 0 ? -2 : 2), row + (number < 7 ? -2 : 2), 0);
    if (number == 9)
        return make_shift(0.0F, 0.0F);
    return returning_shift(a, plane, column, row, number == 10 ? make_shift(0.0F, 0.0F) : best);
}

/* One round of the search, with the arguments of search_patch(). A patch's own cost stands for the noise. */
NR_SHARED void seek_patch(pass_arguments a, int column, int thread_row)
{
    int plane = thread_row < a.rows / 2 ? 0 : 1;
    int row = thread_row - plane * (a.rows / 2);
    neighbourhood around = neighbours_of(a, plane, column, row, 0);
    shift usual = median_shift(around), best = usual;
    sought_patch sought = cut_patch(a, plane, column, row, usual);
    float least = 1e30F, cost = 0.0F;
    for (int number = -1; number < SEEK_CANDIDATES; number++) {
        shift tried = number < 0 ? usual : candidate_shift(a, plane, column, row, number, best);
        if (number >= 0 &&
            smaller(squared_distance(tried, usual), squared_distance(tried, best)) < WORTH_TRYING)
            continue;
        float found = compare_patch(a, sought, tried).cost;
        float charged =
            (found + NOISE_COST) * (1.0F + DISSENT * (4.0F - total_of(agreements(around, tried))));
        if (charged < least) {
            least = charged;
            cost = found;
            best = tried;
        }
    }
    if (a.mode == SEARCH_WIDELY && cost > POOR_COST)
        best = search_widely(a, sought, usual, best, cost * WIDE_HANDICAP);

    /* The spring pulls toward the neighbours that are on the same surface. */
    vec4 pulls = agreements(around, best);
    pulls = pulls * pulls;
    float inverse = reciprocal(total_of(pulls) + 0.01F);
    shift anchor = make_shift(in_steps((total_of(pulls * around.x) + 0.01F * best.x) * inverse),
                              in_steps((total_of(pulls * around.y) + 0.01F * best.y) * inverse));
    float stiffness = STIFFNESS + (SPRING + SPRING_PER_COST * cost) * 0.25F * total_of(pulls);
    store_shift(a.target, thread_row * a.columns + column, descend(a, sought, best, anchor, stiffness));
}

/* A track is two pixels. The first has a patch's motion from the earlier picture to the later, and its
 * weight. The second has the logarithms of its cost, of how well it returns, and of its gain over the
 * ground's motion. The arguments are those of a last round of the search. */
NR_SHARED void rate_track(pass_arguments a, int column, int thread_row)
{
    int plane = thread_row < a.rows / 2 ? 0 : 1;
    int row = thread_row - plane * (a.rows / 2);
    shift by = earlier_shift(a, plane, column, row, 0);
    sought_patch sought = cut_patch(a, plane, column, row, by);
    float cost = larger(compare_patch(a, sought, by).cost, 0.0F);

    float slack = RETURN_SLACK + RETURN_SLACK_PER_SPEED * squared_distance(by, make_shift(0.0F, 0.0F));
    float returns =
        slack * reciprocal(slack + squared_distance(by, returning_shift(a, plane, column, row, by)));

    /* A figure and the ground that it crosses may both match well. The figure, which the motion of its
     * surroundings does not explain, is in front. */
    shift ground = median_shift(neighbours_of(a, plane, column, row, FIGURE_REACH));
    float gain = 1.0F, weight = returns;
    if (squared_distance(ground, by) >= WORTH_TRYING) {
        gain = (compare_patch(a, sought, ground).cost + FIGURE_COST) * reciprocal(cost + FIGURE_COST);
        weight = returns * rough_power(0.5F * returns * rough_log(larger(gain, 1.0F)));
    }

    float sense = plane == 0 ? 1.0F : -1.0F;
    int index = 2 * (thread_row * a.columns + column);
    store_pixel(a.target, index, make_vec4(sense * by.x, sense * by.y, weight, cost));
    store_pixel(a.target, index + 1, rough_logs(make_vec4(1.0F + cost * 0.003F, returns, gain, 1.0F)));
}

NR_SHARED int group_count(int patches)
{
    return (patches + GROUP_SIDE - 1) / GROUP_SIDE;
}

/* The least and then the greatest motion in each group of the source's tracks, which are `width` by `height`
 * in each plane. */
NR_SHARED void bound_tracks(pass_arguments a, int column, int thread_row)
{
    int plane = thread_row < a.rows / 2 ? 0 : 1;
    int top = (thread_row - plane * (a.rows / 2)) * GROUP_SIDE, left = column * GROUP_SIDE;
    vec4 bounds = make_vec4(1e9F, 1e9F, -1e9F, -1e9F);
    for (int y = top; y < smaller_int(top + GROUP_SIDE, a.height); y++) {
        for (int x = left; x < smaller_int(left + GROUP_SIDE, a.width); x++) {
            vec4 track = load_pixel(a.source, 2 * ((plane * a.height + y) * a.width + x));
            bounds = make_vec4(smaller(bounds[0], track[0]), smaller(bounds[1], track[1]),
                               larger(bounds[2], track[0]), larger(bounds[3], track[1]));
        }
    }
    store_pixel(a.target, thread_row * a.columns + column, bounds);
}

#endif
