/* Dense inverse search (Kroeger, Timofte, Dai and Van Gool, 2016), backward and forward at once.
 *
 * The paper's sweeps and variational refinement are serial. Here each patch tries its neighbours' vectors
 * from the round before, and is drawn to their median, so that all patches of a round are independent. */
#ifndef NR_COMMON_FLOW_H
#define NR_COMMON_FLOW_H

#include "shaders/common/pyramid.h"

#define PATCH_SIDE 8
#define PATCH_STEP 4
#define DESCENT_STEPS 8

/* The modes of PASS_SEARCH: what `other` holds. */
#define SEARCH_AFRESH 0
#define SEARCH_FROM_COARSER 1
#define SEARCH_AGAIN 2

/* What it costs a patch to lie one texel from its neighbours, in squared luma. Noise adds to it. */
#define STIFFNESS 0.5F
#define NOISE_STIFFNESS 100.0F

/* It keeps a patch from sliding far along an edge in one step. */
#define DAMPING 0.1F

/* Squared distances, in texels. */
#define EDGE_DISTANCE 0.5F /* past this a patch is on another surface, and pays no more */
#define WORTH_TRYING 0.05F /* a vector nearer to one that was tried is left to the descent */
#define SETTLED 0.001F
#define DISAGREEMENT 0.25F /* summed over four patches; below it, their plain mean will do */

/* The share of a patch's mean difference that is put down to the lighting. */
#define LIGHTING_SHARE (0.7F / 64.0F)

NR_STRUCT(shift)
{
    float x;
    float y;
};

NR_SHARED shift make_shift(float x, float y)
{
    shift made;
    made.x = x;
    made.y = y;
    return made;
}

/* Fixed steps keep a still picture's flow at exactly zero, and subnormal floats away. */
NR_SHARED float in_steps(float x)
{
    return floor_float(x * 256.0F + 0.5F) * (1.0F / 256.0F);
}

NR_SHARED float squared_distance(shift a, shift b)
{
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

NR_SHARED shift load_shift(memory shifts, int index)
{
    return make_shift(load_float(shifts, 2 * index), load_float(shifts, 2 * index + 1));
}

NR_SHARED void store_shift(memory shifts, int index, shift value)
{
    store_float(shifts, 2 * index, value.x);
    store_float(shifts, 2 * index + 1, value.y);
}

NR_SHARED int patch_count(int side)
{
    return (larger_int(side, PATCH_SIDE) - PATCH_SIDE + PATCH_STEP - 1) / PATCH_STEP + 1;
}

NR_SHARED float total_of(vec4 v)
{
    return (v[0] + v[1]) + (v[2] + v[3]);
}

/* A patch of one plane of a level, to be found in the other. */
NR_STRUCT(sought_patch)
{
    int plane;
    int x;
    int y;
    float slope_x; /* sums of its gradients, and of their products */
    float slope_y;
    float xx;
    float xy;
    float yy;
};

/* Where the four texels from (x, y) on begin, in the half `piece` of a patch's row `piece / 2`. */
NR_SHARED int piece_offset(int stride, int piece)
{
    return (piece >> 1) * stride + (piece & 1) * 4;
}

/* Both are twice the gradient. */
NR_SHARED vec4 slope_across(memory level, int at)
{
    return load_floats(level, at + 1) - load_floats(level, at - 1);
}

NR_SHARED vec4 slope_down(memory level, int at, int stride)
{
    return load_floats(level, at + stride) - load_floats(level, at - stride);
}

/* A patch that `expected` would carry out of the picture moves inwards, to where it can be seen. */
NR_SHARED int patch_origin(int index, int side, float expected)
{
    int last = larger_int(side - PATCH_SIDE, 0);
    int whole = floor_int(expected + 0.5F);
    return clamp_int(clamp_int(index * PATCH_STEP, -whole, last - whole), 0, last);
}

NR_SHARED sought_patch cut_patch(pass_arguments a, int plane, int column, int row, shift expected)
{
    sought_patch made;
    made.plane = plane;
    made.x = patch_origin(column, a.width, expected.x);
    made.y = patch_origin(row, a.height, expected.y);
    int stride = level_stride(a.width);
    int start = level_index(a.width, a.height, plane, made.x, made.y);
    vec4 x = make_vec4(0.0F, 0.0F, 0.0F, 0.0F), y = x, xx = x, xy = x, yy = x;
    for (int piece = 0; piece < 2 * PATCH_SIDE; piece++) {
        vec4 across = slope_across(a.source, start + piece_offset(stride, piece));
        vec4 down = slope_down(a.source, start + piece_offset(stride, piece), stride);
        x = x + across;
        y = y + down;
        xx = xx + across * across;
        xy = xy + across * down;
        yy = yy + down * down;
    }
    made.slope_x = 0.5F * total_of(x);
    made.slope_y = 0.5F * total_of(y);
    made.xx = 0.25F * total_of(xx) - made.slope_x * made.slope_x * LIGHTING_SHARE;
    made.xy = 0.25F * total_of(xy) - made.slope_x * made.slope_y * LIGHTING_SHARE;
    made.yy = 0.25F * total_of(yy) - made.slope_y * made.slope_y * LIGHTING_SHARE;
    return made;
}

/* A position in a level, ready for bilinear samples. */
NR_STRUCT(level_point)
{
    int index;
    float across;
    float down;
};

NR_SHARED level_point point_at(pass_arguments a, int plane, int x, int y, shift by)
{
    float column = clamp_float(to_float(x) + by.x, to_float(-PATCH_SIDE), to_float(a.width));
    float row = clamp_float(to_float(y) + by.y, to_float(-PATCH_SIDE), to_float(a.height));
    int left = to_int(column + to_float(PATCH_SIDE)) - PATCH_SIDE;
    int top = to_int(row + to_float(PATCH_SIDE)) - PATCH_SIDE;
    level_point point;
    point.index = level_index(a.width, a.height, plane, left, top);
    point.across = column - to_float(left);
    point.down = row - to_float(top);
    return point;
}

NR_SHARED vec4 four_in_row(memory level, int at, float across)
{
    vec4 left = load_floats(level, at);
    return left + (load_floats(level, at + 1) - left) * across;
}

/* The sum of a shifted patch's squared differences, and half of its gradient. */
NR_STRUCT(mismatch)
{
    float cost;
    float x;
    float y;
};

NR_SHARED mismatch compare_patch(pass_arguments a, sought_patch sought, shift by)
{
    int stride = level_stride(a.width);
    level_point to = point_at(a, 1 - sought.plane, sought.x, sought.y, by);
    vec4 sum = make_vec4(0.0F, 0.0F, 0.0F, 0.0F), squares = sum, x = sum, y = sum;
    for (int left = 0; left < PATCH_SIDE; left += 4) {
        int here = level_index(a.width, a.height, sought.plane, sought.x + left, sought.y);
        int there = to.index + left;
        vec4 upper = four_in_row(a.source, there, to.across);
        for (int row = 0; row < PATCH_SIDE; row++) {
            there += stride;
            vec4 lower = four_in_row(a.source, there, to.across);
            vec4 difference = upper + (lower - upper) * to.down - load_floats(a.source, here);
            sum = sum + difference;
            squares = squares + difference * difference;
            x = x + difference * slope_across(a.source, here);
            y = y + difference * slope_down(a.source, here, stride);
            upper = lower;
            here += stride;
        }
    }
    float lighting = total_of(sum) * LIGHTING_SHARE;
    mismatch found;
    found.cost = total_of(squares) - lighting * total_of(sum);
    found.x = 0.5F * total_of(x) - lighting * sought.slope_x;
    found.y = 0.5F * total_of(y) - lighting * sought.slope_y;
    return found;
}

/* The vector that a patch, or one beside it, had in the round before. Neighbour 0 is itself. */
NR_SHARED shift earlier_shift(pass_arguments a, int plane, int column, int row, int neighbour)
{
    if (a.mode == SEARCH_AFRESH)
        return make_shift(0.0F, 0.0F);
    bool coarser = a.mode == SEARCH_FROM_COARSER;
    int columns = patch_count(coarser ? halved(a.width) : a.width);
    int rows = patch_count(coarser ? halved(a.height) : a.height);
    int x = (coarser ? column >> 1 : column) + (neighbour == 1 ? -1 : neighbour == 2 ? 1 : 0);
    int y = (coarser ? row >> 1 : row) + (neighbour == 3 ? -1 : neighbour == 4 ? 1 : 0);
    shift found = load_shift(a.other, (plane * rows + clamp_int(y, 0, rows - 1)) * columns +
                                          clamp_int(x, 0, columns - 1));
    return coarser ? make_shift(2.0F * found.x, 2.0F * found.y) : found;
}

/* The mean of the middle two. */
NR_SHARED float median_of_four(float a, float b, float c, float d)
{
    return 0.5F * (larger(smaller(a, b), smaller(c, d)) + smaller(larger(a, b), larger(c, d)));
}

NR_SHARED shift neighbours_median(pass_arguments a, int plane, int column, int row)
{
    shift left = earlier_shift(a, plane, column, row, 1), right = earlier_shift(a, plane, column, row, 2);
    shift above = earlier_shift(a, plane, column, row, 3), below = earlier_shift(a, plane, column, row, 4);
    return make_shift(in_steps(median_of_four(left.x, right.x, above.x, below.x)),
                      in_steps(median_of_four(left.y, right.y, above.y, below.y)));
}

/* Gauss-Newton steps from `start`, on a spring from `anchor`. */
NR_SHARED shift descend(pass_arguments a, sought_patch sought, shift start, shift anchor, float stiffness)
{
    float damping = stiffness + DAMPING * (sought.xx + sought.yy);
    float xx = sought.xx + damping, yy = sought.yy + damping;
    float inverse = reciprocal(larger(xx * yy - sought.xy * sought.xy, stiffness * stiffness));
    shift best = start, next = start;
    float least = 1e30F;
    for (int i = 0; i < DESCENT_STEPS; i++) {
        mismatch found = compare_patch(a, sought, next);
        float cost = found.cost + stiffness * squared_distance(next, anchor);
        if (cost < least) {
            float x = found.x + stiffness * (next.x - anchor.x),
                  y = found.y + stiffness * (next.y - anchor.y);
            least = cost;
            best = next;
            next.x = in_steps(best.x - clamp_float((yy * x - sought.xy * y) * inverse, -2.0F, 2.0F));
            next.y = in_steps(best.y - clamp_float((xx * y - sought.xy * x) * inverse, -2.0F, 2.0F));
        } else {
            /* A thin line is steeper than its differences show, so a step can overshoot. */
            next = make_shift(in_steps(0.5F * (best.x + next.x)), in_steps(0.5F * (best.y + next.y)));
        }
        if (squared_distance(next, best) < SETTLED)
            return next;
    }
    return best;
}

/* The source is a level of `width` and `height`. The threads are its patches, for each plane in turn. */
NR_SHARED void search_patch(frame_parameters p, pass_arguments a, int column, int thread_row)
{
    int plane = thread_row < a.rows / 2 ? 0 : 1;
    int row = thread_row - plane * (a.rows / 2);
    float noise =
        255.0F * load_float(p.findings, FOUND_NOISE) * to_float(a.width) * reciprocal(to_float(p.width));
    float stiffness = STIFFNESS + NOISE_STIFFNESS * noise * noise;
    shift usual = neighbours_median(a, plane, column, row);
    sought_patch sought = cut_patch(a, plane, column, row, usual);

    shift best = usual;
    float least = compare_patch(a, sought, usual).cost;
    for (int neighbour = 0; neighbour <= 5; neighbour++) {
        /* Rest is always worth a try, since a pattern that repeats can mislead the coarser levels. */
        shift tried =
            neighbour < 5 ? earlier_shift(a, plane, column, row, neighbour) : make_shift(0.0F, 0.0F);
        float apart = squared_distance(tried, usual);
        if (smaller(apart, squared_distance(tried, best)) > WORTH_TRYING) {
            float cost = compare_patch(a, sought, tried).cost + stiffness * smaller(apart, EDGE_DISTANCE);
            if (cost < least) {
                least = cost;
                best = tried;
            }
        }
    }
    shift anchor = squared_distance(best, usual) > EDGE_DISTANCE ? best : usual;
    store_shift(a.target, thread_row * a.columns + column, descend(a, sought, best, anchor, stiffness));
}

NR_SHARED float sample_level(pass_arguments a, level_point at)
{
    vec4 upper = load_floats(a.source, at.index);
    vec4 pair = upper + (load_floats(a.source, at.index + level_stride(a.width)) - upper) * at.down;
    return pair[0] + (pair[1] - pair[0]) * at.across;
}

NR_SHARED shift mixed_pairs(vec4 pairs, float share)
{
    return make_shift(pairs[0] + (pairs[2] - pairs[0]) * share, pairs[1] + (pairs[3] - pairs[1]) * share);
}

/* A patch's vector and 1, the more of them the better it fits one texel. */
NR_SHARED vec4 weighted_by_fit(frame_parameters p, pass_arguments a, int plane, int x, int y, shift by)
{
    float here = load_float(a.source, level_index(a.width, a.height, plane, x, y));
    float miss = absolute(sample_level(a, point_at(a, 1 - plane, x, y, by)) - here);
    float tolerance = 0.5F + 64.0F * load_float(p.findings, FOUND_NOISE);
    return make_vec4(by.x, by.y, 1.0F, 0.0F) * reciprocal(larger(miss, tolerance));
}

/* A texel takes a mean of the four patches over it. `other` holds their vectors, and `mode` is the level's
 * number. The target's vectors are in pixels. */
NR_SHARED void densify(frame_parameters p, pass_arguments a, int x, int thread_row)
{
    int plane = thread_row < a.height ? 0 : 1;
    int y = thread_row - plane * a.height;
    int columns = patch_count(a.width), rows = patch_count(a.height);
    int left = clamp_int(x / PATCH_STEP - 1, 0, columns - 1),
        right = smaller_int(x / PATCH_STEP, columns - 1);
    int above = (plane * rows + clamp_int(y / PATCH_STEP - 1, 0, rows - 1)) * columns;
    int below = (plane * rows + smaller_int(y / PATCH_STEP, rows - 1)) * columns;
    vec4 upper = load_pairs(a.other, above + left, above + right);
    vec4 lower = load_pairs(a.other, below + left, below + right);
    shift mean = mixed_pairs((upper + lower) * 0.5F, 0.5F);

    vec4 centre = make_vec4(mean.x, mean.y, mean.x, mean.y);
    if (total_of((upper - centre) * (upper - centre) + (lower - centre) * (lower - centre)) > DISAGREEMENT) {
        vec4 sum = weighted_by_fit(p, a, plane, x, y, make_shift(upper[0], upper[1])) +
                   weighted_by_fit(p, a, plane, x, y, make_shift(upper[2], upper[3])) +
                   weighted_by_fit(p, a, plane, x, y, make_shift(lower[0], lower[1])) +
                   weighted_by_fit(p, a, plane, x, y, make_shift(lower[2], lower[3]));
        mean = make_shift(in_steps(sum[0] * reciprocal(sum[2])), in_steps(sum[1] * reciprocal(sum[2])));
    }
    float scale = to_float(1 << a.mode);
    store_shift(a.target, thread_row * a.width + x, make_shift(mean.x * scale, mean.y * scale));
}

/* One plane of the dense vectors in `other`, at a position in pixels. The other arguments are densify()'s. */
NR_SHARED shift dense_shift(pass_arguments a, int plane, float x, float y)
{
    float scale = bits_float(as_uint(127 - a.mode) << 23);
    float column = clamp_float((x + 0.5F) * scale - 0.5F, 0.0F, to_float(a.width - 1));
    float row = clamp_float((y + 0.5F) * scale - 0.5F, 0.0F, to_float(a.height - 1));
    int left = to_int(column), top = to_int(row);
    int at = (plane * a.height + top) * a.width + left;
    int right = left + 1 < a.width ? 1 : 0, below = top + 1 < a.height ? a.width : 0;
    vec4 upper = load_pairs(a.other, at, at + right);
    vec4 both = upper + (load_pairs(a.other, at + below, at + below + right) - upper) * (row - to_float(top));
    return mixed_pairs(both, column - to_float(left));
}

NR_SHARED void spread(frame_parameters p, pass_arguments a, int x, int y)
{
    store_shift(p.flow, y * p.width + x, dense_shift(a, 0, to_float(x), to_float(y)));
}

#endif
