/* A picture between two others, by overlapped motion compensation: each sample is a mean over the layers of
 * its cell.
 *
 * A pass makes one component, and a thread a tile of 4x4 samples. A layer moves the whole tile alike, so its
 * filter is worked out once and applied to rows of four. */
#ifndef NR_COMMON_OVERLAP_H
#define NR_COMMON_OVERLAP_H

#include "shaders/common/layers.h"

#define TILE_SIDE 4

/* A component is copied to two planes of floats, the earlier first, whose edges repeat this far. */
#define APRON 12

/* The mode of both passes is the component, plus this for each halving that the finest level has had. */
#define PER_HALVING 8

/* It counts as a fifth component, for the refinement network to look at. */
#define FINEST_LEVEL 4

/* A sample believes a layer less where its two ends differ, and more where they are not at rest. */
#define SAMPLE_SCALE 0.004F
#define MISS_POWER (-0.82F)
#define CHANGE_POWER 0.26F

NR_SHARED int apron_side(int side)
{
    return (side + TILE_SIDE - 1) / TILE_SIDE * TILE_SIDE + 2 * APRON;
}

/* An index that is not a constant would move the parameters out of a GPU's registers. */
NR_SHARED plane_view component_of(picture_view picture, int c)
{
    if (c < 2)
        return c == 0 ? picture.component[0] : picture.component[1];
    return c == 2 ? picture.component[2] : picture.component[3];
}

NR_STRUCT(sample_grid)
{
    int width;
    int height;
    int shift_x; /* from its samples to pixels */
    int shift_y;
};

NR_SHARED sample_grid halved_grid(int width, int height, int shift_x, int shift_y)
{
    sample_grid grid;
    grid.shift_x = shift_x;
    grid.shift_y = shift_y;
    grid.width = halved_times(width, shift_x);
    grid.height = halved_times(height, shift_y);
    return grid;
}

NR_SHARED sample_grid grid_of(frame_parameters p, int mode)
{
    int c = mode % PER_HALVING, otherwise = c == FINEST_LEVEL ? mode / PER_HALVING : 0;
    return halved_grid(p.whole_width, p.whole_height, c == 1 || c == 2 ? p.coding.across.shift : otherwise,
                       c == 1 || c == 2 ? p.coding.down.shift : otherwise);
}

NR_SHARED bool is_absent(frame_parameters p, int mode)
{
    return mode % PER_HALVING != FINEST_LEVEL &&
           component_of(p.later, mode % PER_HALVING).type == SAMPLE_ABSENT;
}

NR_SHARED float edge_sample(plane_view plane, sample_grid grid, int x, int y)
{
    return unless_tiny(kept_sample(
        plane, sample_offset(plane, clamp_int(x, 0, grid.width - 1), clamp_int(y, 0, grid.height - 1))));
}

NR_SHARED vec4 four_samples(plane_view plane, sample_grid grid, int x, int y)
{
    return make_vec4(edge_sample(plane, grid, x, y), edge_sample(plane, grid, x + 1, y),
                     edge_sample(plane, grid, x + 2, y), edge_sample(plane, grid, x + 3, y));
}

/* Four floats of a row, `step` apart, whose first and last repeat beyond it. The row begins at `first`. */
NR_SHARED vec4 clamped_row(memory data, int first, int width, int x, int step)
{
    if (step == 1 && x >= 0 && x + 4 <= width)
        return load_floats(data, first + x);
    return make_vec4(load_float(data, first + clamp_int(x, 0, width - 1)),
                     load_float(data, first + clamp_int(x + step, 0, width - 1)),
                     load_float(data, first + clamp_int(x + 2 * step, 0, width - 1)),
                     load_float(data, first + clamp_int(x + 3 * step, 0, width - 1)));
}

/* The same anywhere in a plane that begins at `start`, whose apron need not be filled. */
NR_SHARED vec4 spaced_row(memory planes, int start, sample_grid grid, int x, int y, int step)
{
    return clamped_row(planes,
                       start + (clamp_int(y, 0, grid.height - 1) + APRON) * apron_side(grid.width) + APRON,
                       grid.width, x, step);
}

NR_SHARED vec4 edge_row(memory planes, int start, sample_grid grid, int x, int y)
{
    return spaced_row(planes, start, grid, x, y, 1);
}

/* A thread copies four samples of each picture. The source is the finest level. */
NR_SHARED void copy_component(frame_parameters p, pass_arguments a, int column, int row)
{
    int c = a.mode % PER_HALVING, x = 4 * column - APRON, y = row - APRON;
    sample_grid grid = grid_of(p, a.mode);
    int columns = apron_side(grid.width) / 4, rows = apron_side(grid.height);
    if (is_absent(p, a.mode) || column >= columns || row >= rows)
        return;
    FOR (plane, 2) {
        int first = level_index(grid.width, grid.height, plane, 0, clamp_int(y, 0, grid.height - 1));
        store_pixel(a.target, (plane * rows + row) * columns + column,
                    c == FINEST_LEVEL ? clamped_row(a.source, first, grid.width, x, 1)
                    : plane == 0      ? four_samples(component_of(p.earlier, c), grid, x, y)
                                      : four_samples(component_of(p.later, c), grid, x, y));
    }
}

NR_STRUCT(sample_tile)
{
    vec4 row[TILE_SIDE];
};

/* The six weights of a position on one axis: for the samples before it and after it, the nearest first. */
NR_STRUCT(spline_taps)
{
    int first;
    vec4 before;
    vec4 after;
};

/* The spline through six samples, or with no `sharpness` the line through two. Both are exact at a sample.
 * `softness` mixes in a triangle six samples wide. */
NR_SHARED spline_taps spline_around(int origin, float by, int count, float sharpness, float softness)
{
    int whole = floor_int(by);
    float f = by - to_float(whole), g = 1.0F - f, bend = sharpness * f * g;
    vec4 constant = make_vec4(0.985645933F, -0.746411483F, 0.124401914F, 0.0F);
    vec4 slope = make_vec4(-1.18181818F, 0.545454545F, -0.0909090909F, 0.0F);
    spline_taps taps;
    taps.first = clamp_int(origin + whole, 2 - APRON, count) + APRON - 2;
    taps.before = make_vec4(g, 0.0F, 0.0F, 0.0F) + (constant + slope * f) * bend;
    taps.after = make_vec4(f, 0.0F, 0.0F, 0.0F) + (constant + slope * g) * bend;
    taps.before =
        taps.before +
        ((make_vec4(3.0F, 2.0F, 1.0F, 0.0F) - all_four(f)) * (1.0F / 9.0F) - taps.before) * softness;
    taps.after = taps.after +
                 ((make_vec4(3.0F, 2.0F, 1.0F, 0.0F) - all_four(g)) * (1.0F / 9.0F) - taps.after) * softness;
    return taps;
}

NR_SHARED vec4 filtered(spline_taps taps, vec4 a, vec4 b, vec4 c, vec4 d, vec4 e, vec4 f)
{
    return (a * taps.before[2] + b * taps.before[1] + c * taps.before[0]) +
           (f * taps.after[2] + e * taps.after[1] + d * taps.after[0]);
}

NR_SHARED vec4 filtered_row(memory planes, int at, spline_taps taps)
{
    return filtered(taps, load_floats(planes, at), load_floats(planes, at + 1), load_floats(planes, at + 2),
                    load_floats(planes, at + 3), load_floats(planes, at + 4), load_floats(planes, at + 5));
}

/* What a thread knows of its tile. */
NR_STRUCT(tile_place)
{
    memory planes;
    sample_grid grid;
    int x;
    int y;
    float sharpness;
    float to_codes; /* from a sample to 8 bits */
    bool has_alpha; /* that its colour is not multiplied by */
};

NR_SHARED tile_place place_of(frame_parameters p, int mode, memory planes, int x, int y)
{
    int c = mode % PER_HALVING;
    bool is_whole = p.target.component[0].type <= SAMPLE_U16;
    tile_place place;
    place.planes = planes;
    place.grid = grid_of(p, mode);
    place.x = x;
    place.y = y;
    /* In linear light, the ringing around a highlight would be darker than black. Nor is there a limit to
     * clamp a float alpha to. */
    bool rings = c == FINEST_LEVEL || (p.light.transfer != TRANSFER_LINEAR && (c < 3 || is_whole));
    place.sharpness = rings ? 1.0F : 0.0F;
    place.to_codes = c == FINEST_LEVEL ? 1.0F : is_whole ? 255.0F * reciprocal(p.coding.largest) : 255.0F;
    place.has_alpha = c < 3 && p.target.component[3].type != SAMPLE_ABSENT && p.coding.premultiplied == 0;
    return place;
}

NR_SHARED sample_tile moved_tile(tile_place place, int plane, shift by, shift softness)
{
    spline_taps across = spline_around(place.x, by.x, place.grid.width, place.sharpness, softness.x);
    spline_taps down = spline_around(place.y, by.y, place.grid.height, place.sharpness, softness.y);
    int stride = apron_side(place.grid.width);
    int at = (plane * apron_side(place.grid.height) + down.first) * stride + across.first;
    vec4 a = filtered_row(place.planes, at, across), b = filtered_row(place.planes, at + stride, across);
    vec4 c = filtered_row(place.planes, at + 2 * stride, across),
         d = filtered_row(place.planes, at + 3 * stride, across);
    vec4 e = filtered_row(place.planes, at + 4 * stride, across);
    sample_tile tile;
    FOR (i, TILE_SIDE) {
        vec4 f = filtered_row(place.planes, at + (5 + i) * stride, across);
        tile.row[i] = filtered(down, a, b, c, d, e, f);
        a = b;
        b = c;
        c = d;
        d = e;
        e = f;
    }
    return tile;
}

NR_SHARED vec4 counted_from(float first)
{
    return all_four(first) + make_vec4(0.0F, 1.0F, 2.0F, 3.0F);
}

/* For four positions on an axis, 1 inside the picture and next to nothing outside it. */
NR_SHARED vec4 insides(float first, int count)
{
    if (first >= 0.0F && first + 4.0F <= to_float(count))
        return all_four(1.0F);
    vec4 at = counted_from(first);
    return clamped_four(at + all_four(1.0F), 0.001F, 1.0F) * clamped_four(to_float(count) - at, 0.001F, 1.0F);
}

NR_SHARED float opacity_at(frame_parameters p, plane_view alpha, sample_grid grid, int x, int y)
{
    float value = edge_sample(alpha, grid_of(p, 3), x * (1 << grid.shift_x), y * (1 << grid.shift_y));
    return clamp_float(value * p.coding.alpha_scale, 0.001F, 1.0F);
}

NR_SHARED vec4 opacities(frame_parameters p, plane_view alpha, tile_place place, int row, shift by)
{
    int x = place.x + floor_int(by.x + 0.5F), y = place.y + row + floor_int(by.y + 0.5F);
    return make_vec4(opacity_at(p, alpha, place.grid, x, y), opacity_at(p, alpha, place.grid, x + 1, y),
                     opacity_at(p, alpha, place.grid, x + 2, y), opacity_at(p, alpha, place.grid, x + 3, y));
}

NR_SHARED vec4 still_row(tile_place place, int row)
{
    return load_floats(place.planes,
                       (place.y + row + APRON) * apron_side(place.grid.width) + place.x + APRON);
}

/* Means are taken of the differences from the earlier picture, so that a still one keeps its samples. */
NR_STRUCT(tile_sums)
{
    sample_tile changes;
    sample_tile weights;
};

/* The logarithm of how much four samples differ from four others. */
NR_SHARED vec4 differences(tile_place place, vec4 first, vec4 second)
{
    vec4 apart = (first - second) * place.to_codes;
    return rough_logs(apart * apart * SAMPLE_SCALE + all_four(1.0F));
}

/* How much the picture changes between the two frames, at the place that a row of the tile is taken from. */
NR_SHARED vec4 changes_at(tile_place place, int row, shift by)
{
    int stride = apron_side(place.grid.width);
    int at = (clamp_int(place.y + floor_int(by.y + 0.5F), -APRON, place.grid.height) + APRON + row) * stride +
             clamp_int(place.x + floor_int(by.x + 0.5F), -APRON, place.grid.width) + APRON;
    return differences(place, load_floats(place.planes, at),
                       load_floats(place.planes, at + stride * apron_side(place.grid.height)));
}

/* Where a tile's columns and rows lie in a cell, from 0 to 1, and 1 for those that do lie in it. */
NR_STRUCT(cell_cover)
{
    vec4 across;
    vec4 down;
    vec4 columns;
    vec4 rows;
};

NR_SHARED vec4 between_corners(vec4 corners, cell_cover cover, int row)
{
    vec4 sides = corners + (make_vec4(corners[2], corners[3], 0.0F, 0.0F) - corners) * cover.down[row];
    return all_four(sides[0]) + cover.across * (sides[1] - sides[0]);
}

/* The motion is in samples. A layer with no rival needs no belief. */
NR_SHARED tile_sums with_moved(frame_parameters p, tile_sums sums, tile_place place, cell_cover cover,
                               vec4 motion, vec4 earlier_corners, vec4 later_corners)
{
    shift back = make_shift(in_steps(-p.phase * motion[0]), in_steps(-p.phase * motion[1]));
    shift forth = make_shift(in_steps(motion[0]) + back.x, in_steps(motion[1]) + back.y);
    /* Most of the softening goes along the motion. */
    float level =
        (motion[0] * motion[0] + 0.2F) * reciprocal(motion[0] * motion[0] + motion[1] * motion[1] + 0.4F);
    shift softness = make_shift(motion[3] * (0.4F + 0.6F * level), motion[3] * (1.0F - 0.6F * level));
    sample_tile earlier = moved_tile(place, 0, back, softness), later = moved_tile(place, 1, forth, softness);
    vec4 earlier_across = insides(to_float(place.x) + back.x, place.grid.width) * cover.columns;
    vec4 earlier_down = insides(to_float(place.y) + back.y, place.grid.height) * cover.rows;
    vec4 later_across = insides(to_float(place.x) + forth.x, place.grid.width) * cover.columns;
    vec4 later_down = insides(to_float(place.y) + forth.y, place.grid.height) * cover.rows;
    FOR (i, TILE_SIDE) {
        vec4 belief =
            motion[2] > 1.0F - NEGLIGIBLE_LAYER
                ? all_four(1.0F)
                : rough_powers(differences(place, earlier.row[i], later.row[i]) * MISS_POWER +
                               (changes_at(place, i, back) + changes_at(place, i, forth)) * CHANGE_POWER);
        vec4 first = between_corners(earlier_corners, cover, i) * earlier_across * earlier_down[i] * belief;
        vec4 second = between_corners(later_corners, cover, i) * later_across * later_down[i] * belief;
        if (place.has_alpha) {
            first = first * opacities(p, p.earlier.component[3], place, i, back);
            second = second * opacities(p, p.later.component[3], place, i, forth);
        }
        sums.changes.row[i] = sums.changes.row[i] + (earlier.row[i] - still_row(place, i)) * first +
                              (later.row[i] - still_row(place, i)) * second;
        sums.weights.row[i] = sums.weights.row[i] + (first + second);
    }
    return sums;
}

/* Where four samples from `first` on lie in a cell of 2^side samples. */
NR_SHARED vec4 places_in_cell(int first, int cell, int side)
{
    return counted_from(to_float(first - (cell << side)) + 0.5F) * whole_power(-side);
}

NR_SHARED vec4 within_cell(vec4 places)
{
    if (places[0] > 0.0F && places[3] < 1.0F)
        return all_four(1.0F);
    return clamped_four(places * (1.0F - places) * 1e6F, 0.0F, 1.0F);
}

/* The source is the component's copy, and `other` holds the layers of `width` by `height` cells. The target
 * is a plane like the copy's. */
NR_SHARED void overlap_tile(frame_parameters p, pass_arguments a, int column, int row)
{
    int halvings = a.mode / PER_HALVING;
    tile_place place = place_of(p, a.mode, a.source, column * TILE_SIDE, row * TILE_SIDE);
    if (is_absent(p, a.mode) || place.x >= place.grid.width || place.y >= place.grid.height)
        return;
    tile_sums sums;
    FOR (i, TILE_SIDE) {
        sums.changes.row[i] = all_four(0.0F);
        sums.weights.row[i] = all_four(1e-30F);
    }
    int side_x = 2 + halvings - place.grid.shift_x, side_y = 2 + halvings - place.grid.shift_y;
    vec4 to_samples = make_vec4(
        whole_power(side_x - 2), whole_power(side_y - 2), 1.0F,
        a.mode % PER_HALVING == FINEST_LEVEL ? 1.0F : whole_power(-place.grid.shift_x - place.grid.shift_y));
    int right = smaller_int((place.x + TILE_SIDE - 1) >> side_x, a.width - 1);
    int bottom = smaller_int((place.y + TILE_SIDE - 1) >> side_y, a.height - 1);
    for (int y = place.y >> side_y; y <= bottom; y++) {
        for (int x = place.x >> side_x; x <= right; x++) {
            cell_cover cover;
            cover.across = places_in_cell(place.x, x, side_x);
            cover.down = places_in_cell(place.y, y, side_y);
            cover.columns = within_cell(cover.across);
            cover.rows = within_cell(cover.down);
            for (int i = 0; i < LAYERS; i++) {
                int index = 3 * ((y * a.width + x) * LAYERS + i);
                vec4 motion = load_pixel(a.other, index);
                if (motion[2] > NEGLIGIBLE_LAYER)
                    sums = with_moved(p, sums, place, cover, motion * to_samples,
                                      load_pixel(a.other, index + 1), load_pixel(a.other, index + 2));
            }
        }
    }
    FOR (i, TILE_SIDE)
        store_pixel(a.target, ((place.y + i + APRON) * apron_side(place.grid.width) + place.x + APRON) >> 2,
                    still_row(place, i) + sums.changes.row[i] * reciprocals(sums.weights.row[i]));
}

#endif
