/* pair.h and warp.h. */
#pragma once

#include "engine/cpu/kernels/rows_coding.h"

static void copy_piece(const frame_parameters *p, const picture_view *from, const picture_view *to, piece at)
{
    /* Interleaved pixels are copied whole, from the component that comes first. */
    const int first = !p->coding.planar && from->component[2].data < from->component[0].data ? 2 : 0;
    for (int c = first; c < (p->coding.planar ? 4 : first + 1); c++) {
        const plane_view source = from->component[c], target = to->component[c];
        const int across = c == 1 || c == 2 ? p->coding.across.shift : 0;
        const int down = c == 1 || c == 2 ? p->coding.down.shift : 0;
        if (source.type != SAMPLE_ABSENT && at.y >> down << down == at.y)
            memcpy(target.data + sample_offset(target, at.x >> across, at.y >> down),
                   source.data + sample_offset(source, at.x >> across, at.y >> down),
                   (size_t)(((at.count - 1) >> across) + 1) * (size_t)source.pixel_stride);
    }
}

static void load_kept(float *restrict out, plane_view plane, int x, int y, int count)
{
    load_samples(out, plane, x, y, count);
    for (int i = 0; plane.type >= SAMPLE_F16 && i < count; i++)
        out[i] = tamed(out[i]);
}

/* seen_colour(), with no alpha and no linear light. */
NR_SHARED void see_colours(float rgb[restrict 3][PIECE], colour_coding coding,
                           float samples[restrict 3][PIECE], int count)
{
    for (int c = 0; c < 3; c++)
        for (int i = 0; i < count; i++)
            rgb[c][i] = unless_tiny(sat(coding.to_rgb[0][c] * (samples[0][i] - coding.zero[0]) +
                                        coding.to_rgb[1][c] * (samples[1][i] - coding.zero[1]) +
                                        coding.to_rgb[2][c] * (samples[2][i] - coding.zero[2])));
}

/* Pooling */

NR_SHARED bool pools_in_pieces(const frame_parameters *p)
{
    return p->light.transfer != TRANSFER_LINEAR && p->coding.across.shift <= 1 &&
           p->later.component[3].type == SAMPLE_ABSENT;
}

static void pool_samples(float *restrict out, plane_view plane, int across, int down, piece at)
{
    alignas(64) float upper[2 * PIECE], lower[2 * PIECE];
    load_kept(upper, plane, 2 * at.x >> across, 2 * at.y >> down, 2 * at.count >> across);
    load_kept(lower, plane, 2 * at.x >> across, (2 * at.y + 1) >> down, 2 * at.count >> across);
    if (across)
        for (int i = 0; i < at.count; i++)
            out[i] = ((upper[i] + upper[i]) + (lower[i] + lower[i])) * 0.25F;
    else
        for (int i = 0; i < at.count; i++)
            out[i] = ((upper[2 * i] + upper[2 * i + 1]) + (lower[2 * i] + lower[2 * i + 1])) * 0.25F;
}

static void pool_colours(float rgb[restrict 3][PIECE], const frame_parameters *p, const picture_view *picture,
                         piece at)
{
    alignas(64) float samples[3][PIECE];
    const colour_coding coding = p->coding;
    for (int c = 0; c < 3; c++)
        pool_samples(samples[c], picture->component[c], c ? coding.across.shift : 0,
                     c ? coding.down.shift : 0, at);
    see_colours(rgb, coding, samples, at.count);
}

static void pool_pair_piece(const frame_parameters *p, const pass_arguments *pass, piece at)
{
    alignas(64) float rgb[2][3][PIECE] = {0};
    const piece inside = {at.x, at.y, NR_MIN(at.count, p->whole_width / 2 - at.x)};
    if (inside.count > 0 && at.y < p->whole_height / 2) {
        pool_colours(rgb[0], p, &p->earlier, inside);
        pool_colours(rgb[1], p, &p->later, inside);
    }
    const size_t start = (size_t)at.y * (size_t)pass->columns + (size_t)at.x;
    float *restrict pair = (float *)pass->target + 8 * start, *restrict difference =
                                                                  (float *)pass->other + start;
    for (int i = 0; i < at.count; i++)
        for (int c = 0; c < 8; c++)
            pair[8 * i + c] = c % 4 < 3 ? rgb[c / 4][c % 4][i] : 0;
    for (int i = 0; i < at.count; i++)
        difference[i] = (absolute(rgb[0][0][i] - rgb[1][0][i]) + absolute(rgb[0][1][i] - rgb[1][1][i]) +
                         absolute(rgb[0][2][i] - rgb[1][2][i])) *
                        (1.0F / 3.0F);
}

/* Warping */

enum { OFFSETS = 4, SHARE = OFFSETS, FIELD_VALUES };

/* mix_pair()'s last two arguments, for each sample of a piece. */
typedef struct warps {
    alignas(64) float at[FIELD_VALUES][PIECE];
} warps;

/* Where each sample of a piece lies in one picture's plane, in samples and rows. */
typedef struct footprints {
    alignas(64) int left[PIECE], right[PIECE], top[PIECE], bottom[PIECE];
    float across[PIECE], down[PIECE];
} footprints;

static void find_footprints(footprints *restrict out, const float *restrict offset_x,
                            const float *restrict offset_y, piece at, int width, int height)
{
    for (int i = 0; i < at.count; i++) {
        const linear_taps across = taps_around(to_float(at.x + i) + offset_x[i], width);
        const linear_taps down = taps_around(to_float(at.y) + offset_y[i], height);
        out->left[i] = across.first;
        out->right[i] = across.second;
        out->across[i] = across.share;
        out->top[i] = down.first;
        out->bottom[i] = down.second;
        out->down[i] = down.share;
    }
}

/* Planar samples come two to a load. What follows a row's last has no share, and a kept picture of integers
 * has room behind it. */
static void sample_rows(float *restrict out, plane_view plane, const footprints *restrict at,
                        const int *restrict rows, int count)
{
    alignas(64) int offsets[PIECE];
    alignas(64) uint words[PIECE];
    if (plane.type > SAMPLE_U16 || plane.pixel_stride > 3) {
        for (int i = 0; i < count; i++)
            out[i] = mixed(kept_sample(plane, sample_offset(plane, at->left[i], rows[i])),
                           kept_sample(plane, sample_offset(plane, at->right[i], rows[i])), at->across[i]);
        return;
    }
    for (int i = 0; i < count; i++)
        offsets[i] = sample_offset(plane, at->left[i], rows[i]);
    for (int i = 0; i < count; i++)
        words[i] = load_bits(plane.data, offsets[i], 4);
    const uint mask = plane.type == SAMPLE_U8 ? UINT8_MAX : UINT16_MAX;
    const int second = 8 * plane.pixel_stride;
    for (int i = 0; i < count; i++)
        out[i] = mixed(to_float(as_int(words[i] & mask)), to_float(as_int(words[i] >> second & mask)),
                       at->across[i]);
}

static void sample_kept(float *restrict out, plane_view plane, const footprints *at, int count)
{
    alignas(64) float lower[PIECE];
    sample_rows(out, plane, at, at->top, count);
    sample_rows(lower, plane, at, at->bottom, count);
    for (int i = 0; i < count; i++)
        out[i] = mixed(out[i], lower[i], at->down[i]);
}

/* Alpha changes the shares, as warp_alpha() does. */
static void mix_component(const frame_parameters *p, int c, const footprints from[2], float *restrict shares,
                          piece at)
{
    alignas(64) float earlier[PIECE], later[PIECE], values[PIECE];
    sample_kept(earlier, p->earlier.component[c], &from[0], at.count);
    sample_kept(later, p->later.component[c], &from[1], at.count);
    for (int i = 0; i < at.count; i++)
        values[i] = mixed(later[i], earlier[i], shares[i]);
    for (int i = 0; c == 3 && !p->coding.premultiplied && i < at.count; i++)
        shares[i] = chosen((earlier[i] != later[i]) & (values[i] > 1e-10F),
                           sat(shares[i] * earlier[i] * reciprocal(values[i])), shares[i]);
    for (int i = 0; p->target.component[c].type <= SAMPLE_U16 && i < at.count; i++)
        values[i] += 0.5F;
    store_samples(p->target.component[c], at.x, at.y, values, at.count);
}

static void find_both(footprints from[2], const warps *all, piece at, int width, int height)
{
    find_footprints(&from[0], all->at[0], all->at[1], at, width, height);
    find_footprints(&from[1], all->at[2], all->at[3], at, width, height);
}

/* mix_pair(). It overwrites the warps. */
static void mix_piece(const frame_parameters *p, warps *all, piece at)
{
    const chroma_axis across = p->coding.across, down = p->coding.down;
    footprints from[2];
    find_both(from, all, at, p->whole_width, p->whole_height);
    if (p->target.component[3].type != SAMPLE_ABSENT)
        mix_component(p, 3, from, all->at[SHARE], at);
    mix_component(p, 0, from, all->at[SHARE], at);
    if (p->target.component[1].type == SAMPLE_ABSENT || !begins_chroma(*p, 0, at.y))
        return;
    if (p->coding.subsampled) {
        at = (piece){at.x >> across.shift, at.y >> down.shift, ((at.count - 1) >> across.shift) + 1};
        for (int v = 0; v < FIELD_VALUES; v++) {
            const float scale = v == SHARE ? 1 : v % 2 ? down.inverse_step : across.inverse_step;
            for (int i = 0; i < at.count; i++)
                all->at[v][i] = all->at[v][i << across.shift] * scale;
        }
        find_both(from, all, at, ((p->whole_width - 1) >> across.shift) + 1,
                  ((p->whole_height - 1) >> down.shift) + 1);
    }
    mix_component(p, 1, from, all->at[SHARE], at);
    mix_component(p, 2, from, all->at[SHARE], at);
}

static void warp_piece(const frame_parameters *p, const pass_arguments *pass, piece at)
{
    const linear_taps down = taps_around(0.5F * to_float(at.y), pass->height);
    const int first = NR_MIN(at.x / 2, pass->width - 1), wanted = (at.count + 1) / 2 + 1;
    const int count = NR_MIN(wanted, pass->width - first);
    const float *upper = (const float *)pass->source + 8 * ((ptrdiff_t)down.first * pass->width + first);
    const float *lower = (const float *)pass->source + 8 * ((ptrdiff_t)down.second * pass->width + first);
    alignas(64) float places[8 * (PIECE / 2 + 1)] = {0}, values[FIELD_VALUES][PIECE / 2 + MARGIN] = {0};
    for (int i = 0; i < 8 * count; i++)
        places[i] = mixed(upper[i], lower[i], down.share);
    for (int i = 8 * count; i < 8 * wanted; i++)
        places[i] = places[i - 8];
    for (int i = 0; i < wanted; i++)
        for (int v = 0; v < FIELD_VALUES; v++)
            values[v][i] = places[8 * i + v];

    warps all;
    for (int v = 0; v < FIELD_VALUES; v++) {
        const float scale = v == SHARE ? 1 : 2;
        for (int i = 0; i < wanted - 1; i++) {
            all.at[v][2 * i] = values[v][i] * scale;
            all.at[v][2 * i + 1] = mixed(values[v][i], values[v][i + 1], 0.5F) * scale;
        }
    }
    mix_piece(p, &all, at);
}
