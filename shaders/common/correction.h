/* The refinement network's corrections, applied to one component: it is softened, and then displaced.
 *
 * `other` holds the corrections of `width` by `height` places, and `mode` is as in overlap.h. A thread takes
 * four samples in a row. */
#ifndef NR_COMMON_CORRECTION_H
#define NR_COMMON_CORRECTION_H

#include "shaders/common/refinement.h"

/* The planes of the target, each as large as a copy of the whole picture. */
#define PLANE_OVERLAPPED 0
#define PLANE_SOFTENED 1
#define PLANE_OVERLAPPED_ALPHA 2
#define PLANE_OPACITY 3 /* at the samples of the softened plane */
#define CORRECTED_PLANES 4

/* The softened plane's edge repeats this far. */
#define SOFTENED_MARGIN 8

NR_SHARED vec4 sat_four(vec4 v)
{
    return clamped_four(v, 0.0F, 1.0F);
}

NR_SHARED int plane_start(frame_parameters p, int plane)
{
    return plane * apron_side(p.whole_width) * apron_side(p.whole_height);
}

NR_SHARED int overlapped_start(frame_parameters p, int mode)
{
    return plane_start(p, mode % PER_HALVING == 3 ? PLANE_OVERLAPPED_ALPHA : PLANE_OVERLAPPED);
}

/* Where four samples lie among two rows of four places. */
NR_STRUCT(place_window)
{
    int scale_x; /* a texel is 2 to this power samples */
    int scale_y;
    int upper;
    int lower;
    float down;
    vec4 shares[4]; /* of each place, in each sample */
};

/* Only 4:1:1 chroma can span more than four places, and its outer samples then take the nearest. */
NR_SHARED place_window window_of(pass_arguments a, tile_place place)
{
    place_window window;
    window.scale_x = a.mode / PER_HALVING - place.grid.shift_x;
    window.scale_y = a.mode / PER_HALVING - place.grid.shift_y;
    float step = whole_power(-1 - window.scale_x),
          row = to_float(clamp_int(place.y, 0, place.grid.height - 1));
    linear_taps down = taps_around((row + 0.5F) * whole_power(-1 - window.scale_y) - 0.5F, a.height);
    int first = clamp_int(floor_int(to_float(place.x + 2) * step - 1.5F), 0, a.width - 4);
    window.upper = down.first * a.width + first;
    window.lower = down.second * a.width + first;
    window.down = down.share;
    vec4 across = clamped_four(
        counted_from(to_float(place.x) + 0.5F) * step - all_four(to_float(first) + 0.5F), 0.0F, 3.0F);
    FOR (i, 4)
        window.shares[i] =
            sat_four(across - all_four(to_float(i - 1))) - sat_four(across - all_four(to_float(i)));
    return window;
}

NR_SHARED vec4 correction_at(pass_arguments a, place_window window, int plane)
{
    vec4 v = load_floats(a.other, plane * a.height * a.width + window.upper);
    v = v + (load_floats(a.other, plane * a.height * a.width + window.lower) - v) * window.down;
    return (window.shares[0] * v[0] + window.shares[1] * v[1]) +
           (window.shares[2] * v[2] + window.shares[3] * v[3]);
}

/* The overlapped picture's, at four samples of a component. */
NR_SHARED vec4 made_opacities(frame_parameters p, tile_place place, int x, int y)
{
    sample_grid whole = grid_of(p, 3);
    int start = plane_start(p, PLANE_OVERLAPPED_ALPHA), step = 1 << place.grid.shift_x;
    int line = y * (1 << place.grid.shift_y);
    vec4 alphas = step == 1 ? edge_row(place.planes, start, whole, x, line)
                            : spaced_row(place.planes, start, whole, x * step, line, step);
    return clamped_four(alphas * p.coding.alpha_scale, 0.001F, 1.0F);
}

/* Four samples of the overlapped plane. */
NR_STRUCT(own_samples)
{
    int start;      /* of the plane */
    bool is_inside; /* with all of its taps */
    vec4 values;
};

/* The sum of what two opposite taps differ by from them. */
NR_SHARED vec4 tap_pair(frame_parameters p, tile_place place, own_samples own, int across, int down)
{
    int stride = apron_side(place.grid.width), at = own.start + (place.y + APRON) * stride + place.x + APRON;
    if (own.is_inside && !place.has_alpha)
        return (load_floats(place.planes, at - down * stride - across) - own.values) +
               (load_floats(place.planes, at + down * stride + across) - own.values);
    vec4 sum = all_four(0.0F);
    FOR_ROLLED (side, 2) {
        int x = place.x + (2 * side - 1) * across, y = place.y + (2 * side - 1) * down;
        vec4 apart = edge_row(place.planes, own.start, place.grid, x, y) - own.values;
        sum = sum + (place.has_alpha ? apart * made_opacities(p, place, x, y) : apart);
    }
    return sum;
}

/* The samples in 2^reach texels, and at least 1. */
NR_SHARED int tap_distance(int reach, int scale)
{
    return to_int(whole_power(larger_int(reach + scale, 0)));
}

/* One tap of a pair. The other lies opposite. */
NR_STRUCT(tap_place)
{
    int across;
    int down;
    float share; /* less than 1 if it lies further off than it should */
};

/* The pairs lie across and down at 1 texel and at 2, on both diagonals at 2, and across and down at 4. */
NR_SHARED tap_place softening_tap(place_window window, int pair)
{
    int reach = (pair + 2) >> 2, x = tap_distance(reach, window.scale_x);
    bool is_second = (pair & 1) != 0, is_diagonal = pair >> 1 == 2;
    tap_place tap;
    tap.across = !is_second ? x : is_diagonal ? -x : 0;
    tap.down = is_second || is_diagonal ? tap_distance(reach, window.scale_y) : 0;
    tap.share = whole_power(2 * smaller_int(reach + (is_second ? window.scale_y : window.scale_x), 0));
    return tap;
}

/* What softening adds to four samples. The source is the component's copy. */
NR_SHARED vec4 softening(frame_parameters p, pass_arguments a, tile_place place, own_samples own)
{
    place_window window = window_of(a, place);
    int reach_x = tap_distance(2, window.scale_x), reach_y = tap_distance(2, window.scale_y);
    own.is_inside = place.x >= reach_x && place.x + TILE_SIDE + reach_x <= place.grid.width &&
                    place.y >= reach_y && place.y + reach_y < place.grid.height;
    vec4 sum = all_four(0.0F);
    FOR (i, 2) {
        int start = i * apron_side(place.grid.width) * apron_side(place.grid.height);
        vec4 apart = edge_row(a.source, start, place.grid, place.x, place.y) - own.values;
        if (place.has_alpha)
            apart = apart * opacities(p, component_of(i == 0 ? p.earlier : p.later, 3), place, 0,
                                      make_shift(0.0F, 0.0F));
        sum = sum + apart * correction_at(a, window, CORRECTION_SHARES + i);
    }
    FOR_ROLLED (i, TAP_PAIRS) {
        tap_place tap = softening_tap(window, i);
        sum = sum + tap_pair(p, place, own, tap.across, tap.down) *
                        correction_at(a, window, CORRECTION_TAPS + i) * tap.share;
    }
    return sum;
}

/* The threads cover the margin too. In linear light a highlight would echo at every tap, so that is left as
 * it is. */
NR_SHARED void soften_samples(frame_parameters p, pass_arguments a, int column, int row)
{
    tile_place place =
        place_of(p, a.mode, a.target, TILE_SIDE * column - SOFTENED_MARGIN, row - SOFTENED_MARGIN);
    if (is_absent(p, a.mode) || place.x >= place.grid.width + SOFTENED_MARGIN ||
        place.y >= place.grid.height + SOFTENED_MARGIN)
        return;
    int at = (place.y + APRON) * apron_side(place.grid.width) + place.x + APRON;
    own_samples own;
    own.start = overlapped_start(p, a.mode);
    own.is_inside = false;
    own.values = edge_row(a.target, own.start, place.grid, place.x, place.y);
    vec4 values = place.sharpness > 0.0F ? own.values + softening(p, a, place, own) : own.values;
    store_pixel(a.target, (plane_start(p, PLANE_SOFTENED) + at) >> 2, values);
    if (place.has_alpha)
        store_pixel(a.target, (plane_start(p, PLANE_OPACITY) + at) >> 2,
                    made_opacities(p, place, place.x, place.y));
}

/* The weights of the two samples on either side of one, for four positions within 1 of it. */
NR_STRUCT(cubic_taps)
{
    vec4 before[2]; /* the nearer first */
    vec4 after[2];
};

/* Catmull-Rom's spline, or with no `sharpness` a line. */
NR_SHARED cubic_taps cubic_around(vec4 position, float sharpness)
{
    vec4 forth = sat_four(position), back = sat_four(position * -1.0F), one = all_four(1.0F);
    vec4 forth_bend = forth * (one - forth) * (-0.5F * sharpness),
         back_bend = back * (one - back) * (-0.5F * sharpness);
    cubic_taps taps;
    taps.after[0] = forth + forth_bend * (one - forth * 3.0F) + back_bend * (one - back);
    taps.before[0] = back + back_bend * (one - back * 3.0F) + forth_bend * (one - forth);
    taps.after[1] = forth_bend * forth;
    taps.before[1] = back_bend * back;
    return taps;
}

/* It adds to the middle sample, so that an even area keeps its value. */
NR_SHARED vec4 cubic(cubic_taps taps, vec4 a, vec4 b, vec4 middle, vec4 d, vec4 e)
{
    return middle + (((a - middle) * taps.before[1] + (b - middle) * taps.before[0]) +
                     ((d - middle) * taps.after[0] + (e - middle) * taps.after[1]));
}

NR_SHARED vec4 cubic_in_row(memory planes, int at, cubic_taps taps)
{
    return cubic(taps, load_floats(planes, at - 2), load_floats(planes, at - 1), load_floats(planes, at),
                 load_floats(planes, at + 1), load_floats(planes, at + 2));
}

/* Of the sample `side` after the middle one, from -1 to 1. */
NR_SHARED vec4 linear_weight(vec4 position, int side)
{
    return side == 0 ? all_four(1.0F) - sat_four(position) - sat_four(position * -1.0F)
                     : sat_four(position * to_float(side));
}

/* Bilinear, with each sample weighed by its opacity, which lies at `alphas`. */
NR_SHARED vec4 beside_transparent(memory planes, int at, int alphas, int stride, vec4 across, vec4 down)
{
    vec4 middle = load_floats(planes, at), sum = all_four(0.0F), weights = sum;
    FOR_ROLLED (i, 9) {
        int x = i % 3 - 1, y = i / 3 - 1;
        vec4 weight =
            linear_weight(across, x) * linear_weight(down, y) * load_floats(planes, alphas + y * stride + x);
        sum = sum + (load_floats(planes, at + y * stride + x) - middle) * weight;
        weights = weights + weight;
    }
    return middle + sum * reciprocals(weights);
}

/* Where four samples from any place on are read in a plane, so that their taps lie within its margin. */
NR_SHARED int displaced_offset(sample_grid grid, int x, int y)
{
    return (clamp_int(y, -2, grid.height + 1) + APRON) * apron_side(grid.width) +
           clamp_int(x, -6, grid.width + 1) + APRON;
}

/* The four samples share a whole displacement, so that they are read as rows. */
NR_SHARED vec4 displaced(frame_parameters p, tile_place place, vec4 by_x, vec4 by_y)
{
    int whole_x = floor_int(0.25F * total_of(by_x) + 0.5F),
        whole_y = floor_int(0.25F * total_of(by_y) + 0.5F);
    vec4 across = by_x - all_four(to_float(whole_x)), down = by_y - all_four(to_float(whole_y));
    int stride = apron_side(place.grid.width);
    int offset = displaced_offset(place.grid, place.x + whole_x, place.y + whole_y);
    int at = plane_start(p, PLANE_SOFTENED) + offset, alphas = plane_start(p, PLANE_OPACITY) + offset;
    if (place.has_alpha) {
        vec4 lacking = all_four(0.0F);
        FOR_ROLLED (i, 10)
            lacking = lacking + (all_four(1.0F) -
                                 load_floats(place.planes, alphas + (i / 2 - 2) * stride + 4 * (i & 1) - 2));
        if (total_of(lacking) > 0.001F)
            return beside_transparent(place.planes, at, alphas, stride, across, down);
    }
    cubic_taps taps = cubic_around(across, place.sharpness);
    return cubic(cubic_around(down, place.sharpness), cubic_in_row(place.planes, at - 2 * stride, taps),
                 cubic_in_row(place.planes, at - stride, taps), cubic_in_row(place.planes, at, taps),
                 cubic_in_row(place.planes, at + stride, taps),
                 cubic_in_row(place.planes, at + 2 * stride, taps));
}

NR_SHARED void displace_samples(frame_parameters p, pass_arguments a, int column, int row)
{
    tile_place place = place_of(p, a.mode, a.target, TILE_SIDE * column, row);
    if (is_absent(p, a.mode) || place.x >= place.grid.width || place.y >= place.grid.height)
        return;
    place_window window = window_of(a, place);
    vec4 values = displaced(p, place, correction_at(a, window, CORRECTION_X) * whole_power(window.scale_x),
                            correction_at(a, window, CORRECTION_Y) * whole_power(window.scale_y));
    plane_view target = component_of(p.target, a.mode % PER_HALVING);
    if (target.type <= SAMPLE_U16)
        values = clamped_four(values + all_four(0.5F), 0.0F, p.coding.largest);
    FOR (i, TILE_SIDE)
        if (place.x + i < place.grid.width)
            store_sample(target, sample_offset(target, place.x + i, place.y), values[i]);
}

#endif
