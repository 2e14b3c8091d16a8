/* The motions that may pass through each node of a grid at the phase, and how far each is believed.
 *
 * Node (0, 0) is the picture's corner, and nodes lie as far apart as patches, so node n + 1 is the centre of
 * patch n. A guess is two pixels: a motion in texels, its weight and its softness; and each picture's share
 * of it. */
#ifndef NR_COMMON_GUESSES_H
#define NR_COMMON_GUESSES_H

#include "shaders/common/tracks.h"

#define GUESSES 4

/* A track counts for the nodes that it passes within this many texels. */
#define PASSING_REACH 8.0F

/* A node looks at the groups of tracks this far around the likeliest. */
#define GROUP_REACH 2

/* Motions within this squared distance are one guess. */
#define SAME_MOTION 0.7F

/* The weights of the guesses that every node makes: the tracks that start where it stands, and rest. */
#define STANDING_WEIGHT 0.05F
#define REST_WEIGHT 0.4F

/* The finest levels each have a grid: small patches follow limbs, and large ones are misled less. */
#define GRIDS 3

NR_SHARED int node_count(int side)
{
    return (side + PATCH_STEP - 1) / PATCH_STEP + 1;
}

/* Roughly the heaviest first, each as its motion times its weight, and then that weight. Every loop over them
 * has a fixed length, so they stay in registers. */
NR_STRUCT(guess_list)
{
    vec4 at[GUESSES];
};

NR_SHARED vec4 weighted_motion(vec4 track, float weight)
{
    return make_vec4(track[0], track[1], 1.0F, 0.0F) * weight;
}

/* It takes weighted motions, and needs no division. */
NR_SHARED bool is_same_motion(vec4 first, vec4 second)
{
    vec4 apart = first * second[2] - second * first[2];
    float both = first[2] * second[2];
    return apart[0] * apart[0] + apart[1] * apart[1] < SAME_MOTION * (both * both);
}

NR_SHARED guess_list with_guess(guess_list list, vec4 track, float weight)
{
    vec4 carried = weighted_motion(track, weight);
    if (is_same_motion(carried, list.at[0])) {
        list.at[0] = list.at[0] + carried;
        return list;
    }
    FOR (i, GUESSES) {
        vec4 held = list.at[i];
        if (is_same_motion(carried, held)) {
            held = held + carried;
            carried = all_four(0.0F);
        }
        bool heavier = carried[2] > held[2];
        list.at[i] = heavier ? carried : held;
        carried = heavier ? held : carried;
    }
    return list;
}

/* Where the track is of the patch nearest to a node's place, moved `by`. */
NR_SHARED int track_near(pass_arguments a, int plane, int column, int row, shift by)
{
    int columns = patch_count(a.width), rows = patch_count(a.height);
    return 2 * ((plane * rows + clamp_int(row - 1 + patches_in(by.y), 0, rows - 1)) * columns +
                clamp_int(column - 1 + patches_in(by.x), 0, columns - 1));
}

/* Adds the tracks of group (`left`, `top`) that pass a node. They have gone `time` of their motion, and so
 * start within `starts`: the least column and row of patches, and then the greatest. */
NR_SHARED guess_list with_passing(guess_list list, pass_arguments a, int plane, int left, int top,
                                  vec4 starts, shift node, float time)
{
    int columns = patch_count(a.width), rows = patch_count(a.height);
    int right = smaller_int(smaller_int(left + GROUP_SIDE, columns) - 1, floor_int(starts[2]));
    int bottom = smaller_int(smaller_int(top + GROUP_SIDE, rows) - 1, floor_int(starts[3]));
    for (int y = larger_int(top, floor_int(starts[1]) + 1); y <= bottom; y++) {
        for (int x = larger_int(left, floor_int(starts[0]) + 1); x <= right; x++) {
            vec4 track = load_pixel(a.source, 2 * ((plane * rows + y) * columns + x));
            shift place = make_shift(to_float(x * PATCH_STEP) + time * track[0],
                                     to_float(y * PATCH_STEP) + time * track[1]);
            float nearness = 1.0F - squared_distance(place, node) * (1.0F / (PASSING_REACH * PASSING_REACH));
            if (nearness > 0.05F)
                list = with_guess(list, track, track[2] * nearness * nearness);
        }
    }
    return list;
}

/* Threads cannot scatter, so each node gathers the tracks that pass it. The source holds the tracks of a
 * level of `width` and `height`, and `other` their bounds. */
NR_SHARED void gather_guesses(frame_parameters p, pass_arguments a, int column, int row)
{
    int columns = group_count(patch_count(a.width)), rows = group_count(patch_count(a.height));
    shift node = make_shift(to_float((column - 1) * PATCH_STEP), to_float((row - 1) * PATCH_STEP));
    guess_list list;
    FOR (i, GUESSES)
        list.at[i] = all_four(0.0F);
    for (int plane = 0; plane < 2; plane++) {
        float time = p.phase - to_float(plane);
        vec4 here = load_pixel(a.source, track_near(a, plane, column, row, make_shift(0.0F, 0.0F)));
        int middle_x = clamp_int(column - patches_in(time * here[0]), 0, a.columns) / GROUP_SIDE;
        int middle_y = clamp_int(row - patches_in(time * here[1]), 0, a.rows) / GROUP_SIDE;
        vec4 reach = (make_vec4(node.x, node.y, node.x, node.y) +
                      make_vec4(-1.0F, -1.0F, 1.0F, 1.0F) * PASSING_REACH) *
                     0.25F;
        for (int y = larger_int(middle_y - GROUP_REACH, 0);
             y <= smaller_int(middle_y + GROUP_REACH, rows - 1); y++) {
            for (int x = larger_int(middle_x - GROUP_REACH, 0);
                 x <= smaller_int(middle_x + GROUP_REACH, columns - 1); x++) {
                vec4 bounds = load_pixel(a.other, (plane * rows + y) * columns + x);
                vec4 starts =
                    reach - (plane == 0 ? make_vec4(bounds[2], bounds[3], bounds[0], bounds[1]) : bounds) *
                                (0.25F * time);
                float left = to_float(x * GROUP_SIDE), top = to_float(y * GROUP_SIDE);
                if (starts[3] >= top && starts[1] < top + to_float(GROUP_SIDE - 1) && starts[2] >= left &&
                    starts[0] < left + to_float(GROUP_SIDE - 1))
                    list = with_passing(list, a, plane, x * GROUP_SIDE, y * GROUP_SIDE, starts, node, time);
            }
        }
        /* No track may pass where something is uncovered. */
        list = with_guess(list, here, STANDING_WEIGHT);
    }
    list = with_guess(list, all_four(0.0F), REST_WEIGHT);
    FOR (i, GUESSES)
        store_pixel(a.target, 2 * ((row * a.columns + column) * GUESSES + i), list.at[i]);
}

/* Compares the two places that a guess takes the patch around a node from. Returns the cost, the sum of
 * squared slopes, and the squared mean difference. */
NR_SHARED vec4 compare_ends(pass_arguments a, int column, int row, shift back, shift forth)
{
    int stride = level_stride(a.width), x = (column - 1) * PATCH_STEP, y = (row - 1) * PATCH_STEP;
    level_point from = point_at(a, 0, x, y, back), to = point_at(a, 1, x, y, forth);
    vec4 sum = all_four(0.0F), squares = sum, slopes = sum;
    for (int left = 0; left < PATCH_SIDE; left += 4) {
        vec4 earlier = four_in_row(a.source, from.index + left, from.across);
        vec4 later = four_in_row(a.source, to.index + left, to.across);
        for (int line = 1; line <= PATCH_SIDE; line++) {
            vec4 next_earlier = four_in_row(a.source, from.index + left + line * stride, from.across);
            vec4 next_later = four_in_row(a.source, to.index + left + line * stride, to.across);
            vec4 difference =
                (earlier + (next_earlier - earlier) * from.down) - (later + (next_later - later) * to.down);
            sum = sum + difference;
            squares = squares + difference * difference;
            vec4 across = slope_across(a.source, from.index + left + line * stride) +
                          slope_across(a.source, to.index + left + line * stride);
            vec4 down = (next_earlier - earlier) + (next_later - later);
            slopes = slopes + across * across * 0.25F + down * down;
            earlier = next_earlier;
            later = next_later;
        }
    }
    float lighting = total_of(sum) * total_of(sum);
    return make_vec4(larger(total_of(squares) - lighting * LIGHTING_SHARE, 0.0F), 0.25F * total_of(slopes),
                     lighting * (1.0F / 4096.0F), 0.0F);
}

/* Whether any of the patch around a node lies outside the picture, once it is moved. */
NR_SHARED bool is_outside(pass_arguments a, int column, int row, shift by)
{
    float x = to_float(column * PATCH_STEP) + by.x, y = to_float(row * PATCH_STEP) + by.y;
    return smaller(x, y) < to_float(PATCH_STEP) || x > to_float(a.width - PATCH_STEP) ||
           y > to_float(a.height - PATCH_STEP);
}

NR_SHARED float share_of_odds(float log_odds)
{
    return reciprocal(1.0F + rough_power(clamp_float(-log_odds, -12.0F, 12.0F)));
}

/* What is known of a guess, mostly as logarithms. */
NR_STRUCT(evidence)
{
    vec4 fit;     /* its cost against noise and against a poor match, its detail, and its change of light */
    vec4 kind;    /* its tracks' weight, its speed, its nearness to rest, and its grid's number */
    vec4 earlier; /* the second pixel of the track at each end, and then how far that track's motion is off */
    vec4 later;
};

/* Returns a guess's weight, its softness, and the later picture's share. The factors were fitted by gradient
 * descent, for the least error in withheld frames, and then set a little softer. */
NR_SHARED vec4 judge(evidence known, float phase)
{
    vec4 fit = known.fit, kind = known.kind, ends = known.earlier + known.later;
    float weight = 2.74F + total_of(fit * make_vec4(-0.67F, 0.61F, 0.07F, 0.27F) +
                                    kind * make_vec4(0.36F, -0.14F, 0.50F, -1.76F) +
                                    ends * make_vec4(0.03F, -0.01F, 0.07F, -0.15F));
    float soft = -1.4F + total_of(fit * make_vec4(0.13F, 0.11F, -0.58F, -0.30F) +
                                  kind * make_vec4(-0.49F, 0.29F, -1.65F, 0.41F) +
                                  ends * make_vec4(0.27F, 0.12F, 0.11F, -0.02F));
    float hidden = total_of((known.later - known.earlier) * make_vec4(-0.24F, -0.69F, 0.13F, 0.20F));

    /* Where a match is inexact, the motion is likely uneven too, and a sharp edge would be out of place. */
    float softness = share_of_odds(soft) * sat(fit[0]) * (4.0F * phase * (1.0F - phase));
    float odds = phase * rough_power(clamp_float(hidden, -8.0F, 8.0F));
    return make_vec4(rough_power(clamp_float(weight, -20.0F, 20.0F)), in_steps(softness),
                     odds * reciprocal(odds + (1.0F - phase)), 0.0F);
}

/* Weighs one guess, in its place in the target. The source is level number `mode`, and `other` holds its
 * tracks. */
NR_SHARED void weigh_guess(frame_parameters p, pass_arguments a, int thread_column, int row)
{
    int column = thread_column / GUESSES, index = 2 * (row * a.columns + thread_column);
    vec4 guess = load_pixel(a.target, index);
    if (guess[2] == 0.0F)
        return;
    float inverse = reciprocal(guess[2]);
    shift motion = make_shift(in_steps(guess[0] * inverse), in_steps(guess[1] * inverse));
    shift back = make_shift(-p.phase * motion.x, -p.phase * motion.y);
    shift forth = make_shift(motion.x + back.x, motion.y + back.y);
    int from = track_near(a, 0, column, row, back), to = track_near(a, 1, column, row, forth);
    vec4 first = load_pixel(a.other, from), second = load_pixel(a.other, to);
    vec4 match = compare_ends(a, column, row, back, forth);
    float cost = match[0];
    /* What lies beyond one picture cannot be compared, so the track in the other speaks for it. */
    if (is_outside(a, column, row, back) && is_same_motion(guess, weighted_motion(second, 1.0F)))
        cost = smaller(cost, second[3]);
    if (is_outside(a, column, row, forth) && is_same_motion(guess, weighted_motion(first, 1.0F)))
        cost = smaller(cost, first[3]);
    evidence known;
    known.earlier = with_alpha(load_pixel(a.other, from + 1),
                               rough_log(1.0F + squared_distance(motion, make_shift(first[0], first[1]))));
    known.later = with_alpha(load_pixel(a.other, to + 1),
                             rough_log(1.0F + squared_distance(motion, make_shift(second[0], second[1]))));
    float speed = squared_distance(motion, make_shift(0.0F, 0.0F));
    known.fit = rough_logs(make_vec4(1.0F + cost * 0.03F, 1.0F + cost * 0.0005F, 1.0F + match[1] * 0.003F,
                                     1.0F + match[2] * 0.25F));
    known.kind = make_vec4(rough_log(guess[2]), rough_log(1.0F + speed), reciprocal(1.0F + 4.0F * speed),
                           to_float(a.mode));
    vec4 verdict = judge(known, p.phase);
    store_pixel(a.target, index, make_vec4(motion.x, motion.y, verdict[0], verdict[1]));
    store_pixel(a.target, index + 1, make_vec4(1.0F - verdict[2], verdict[2], 0.0F, 0.0F));
}

#endif
