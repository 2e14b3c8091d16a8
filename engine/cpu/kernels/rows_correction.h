/* correction.h, a vector of samples at a time, for colour that has no alpha beside it. */
#pragma once

#include "engine/cpu/kernels/rows_coding.h"
#include "engine/cpu/kernels/simd.h"

/* A piece's samples lie among three more places at most, and a vector may be read from beyond the last. */
enum { SPARE_PLACES = 3, PIECE_PLACES = PIECE + SPARE_PLACES + LANES + 1 };

/* Some planes of the corrections, between the two rows of places around a piece. */
typedef struct piece_corrections {
    int first, last; /* places, of the piece and of the whole row */
    float step;
    float at[CORRECTIONS][PIECE_PLACES];
} piece_corrections;

/* Where each lane lies among the places from `first` on. */
typedef struct lane_taps {
    int first;
    vu index;
    vf share;
} lane_taps;

NR_SHARED bool corrects_in_pieces(const frame_parameters *p, const pass_arguments *pass)
{
    const tile_place place = place_of(*p, pass->mode, NULL, 0, 0);
    return !place.has_alpha && place.grid.shift_x <= 1 && place.sharpness > 0;
}

INLINE vf lane_numbers(void)
{
    vf numbers = {0};
    for (int i = 0; i < LANES; i++)
        numbers[i] = (float)i;
    return numbers;
}

static void load_corrections(piece_corrections *restrict out, const pass_arguments *pass, place_window window,
                             int plane, int end, piece at)
{
    out->step = whole_power(-1 - window.scale_x);
    out->last = pass->width - 1;
    out->first = taps_around((to_float(at.x) + 0.5F) * out->step - 0.5F, pass->width).first;
    const int wanted = to_int(to_float(at.count) * out->step) + SPARE_PLACES;
    const int count = NR_MIN(wanted, pass->width - out->first);
    for (; plane < end; plane++) {
        const float *start = (const float *)pass->other + (ptrdiff_t)plane * pass->height * pass->width;
        const float *upper = start + window.upper / pass->width * pass->width + out->first;
        const float *lower = upper + (window.lower - window.upper);
        for (int i = 0; i < count; i++)
            out->at[plane][i] = mixed(upper[i], lower[i], window.down);
        memset(&out->at[plane][count], 0, (LANES + 1) * sizeof(float));
    }
}

INLINE lane_taps lane_taps_at(const piece_corrections *all, int x)
{
    const vf position =
        vf_clamp((lane_numbers() + (to_float(x) + 0.5F)) * all->step - 0.5F, 0, (float)all->last);
    const vi whole = __builtin_convertvector(position, vi);
    return (lane_taps){whole[0] - all->first, (vu)(whole - whole[0]), position - vf_of_ints(whole)};
}

/* correction_at(). */
INLINE vf lane_corrections(const piece_corrections *all, lane_taps taps, int plane)
{
    const float *from = &all->at[plane][taps.first];
    return vf_permute(vf_load_unaligned(from), taps.index) * (1.0F - taps.share) +
           vf_permute(vf_load_unaligned(from + 1), taps.index) * taps.share;
}

/* Softening */

/* softening(), for samples whose taps lie within their rows. The count is a multiple of LANES. */
static void soften_piece(const frame_parameters *p, const pass_arguments *pass, piece at)
{
    const tile_place place = place_of(*p, pass->mode, pass->target, at.x, at.y);
    const place_window window = window_of(*pass, place);
    piece_corrections all;
    load_corrections(&all, pass, window, CORRECTION_SHARES, CORRECTIONS, at);

    const int stride = apron_side(place.grid.width), last = place.grid.height - 1;
    const int y = clamp_int(at.y, 0, last), start = (y + APRON) * stride + at.x + APRON;
    int taps[TAP_PAIRS][2];
    float shares[TAP_PAIRS];
    for (int i = 0; i < TAP_PAIRS; i++) {
        const tap_place tap = softening_tap(window, i);
        taps[i][0] = (clamp_int(at.y - tap.down, 0, last) - y) * stride - tap.across;
        taps[i][1] = (clamp_int(at.y + tap.down, 0, last) - y) * stride + tap.across;
        shares[i] = tap.share;
    }
    const float *earlier = (const float *)pass->source + start;
    const float *later = earlier + (ptrdiff_t)stride * apron_side(place.grid.height);
    const float *made = (const float *)pass->target + overlapped_start(*p, pass->mode) + start;
    float *out = (float *)pass->target + plane_start(*p, PLANE_SOFTENED) + start + (at.y - y) * stride;
    for (int x = 0; x < at.count; x += LANES) {
        const lane_taps lanes = lane_taps_at(&all, at.x + x);
        const vf own = vf_load_unaligned(made + x);
        vf sum = (vf_load_unaligned(earlier + x) - own) * lane_corrections(&all, lanes, CORRECTION_SHARES) +
                 (vf_load_unaligned(later + x) - own) * lane_corrections(&all, lanes, CORRECTION_SHARES + 1);
        UNROLL
        for (int i = 0; i < TAP_PAIRS; i++)
            sum += ((vf_load_unaligned(made + x + taps[i][0]) - own) +
                    (vf_load_unaligned(made + x + taps[i][1]) - own)) *
                   lane_corrections(&all, lanes, CORRECTION_TAPS + i) * shares[i];
        vf_store_unaligned(out + x, own + sum);
    }
}

static void soften_threads(const frame_parameters *frame, const pass_arguments *pass, int row, int from,
                           int to)
{
    const frame_parameters p = *frame;
    const pass_arguments a = *pass;
    for (int column = from; column < to; column++)
        soften_samples(p, a, column, row);
}

/* The shared source takes both ends of the row. */
static void soften_row(const frame_parameters *p, const pass_arguments *pass, int row)
{
    const tile_place place = place_of(*p, pass->mode, NULL, 0, row - SOFTENED_MARGIN);
    if (is_absent(*p, pass->mode) || place.y >= place.grid.height + SOFTENED_MARGIN)
        return;
    const int left = NR_MAX(tap_distance(2, window_of(*pass, place).scale_x), TILE_SIDE);
    const int right = left + NR_MAX(place.grid.width - 2 * left, 0) / LANES * LANES;
    for (int x = left; x < right; x += PIECE)
        soften_piece(p, pass, (piece){x, place.y, NR_MIN(PIECE, right - x)});
    const int columns = (place.grid.width + 2 * SOFTENED_MARGIN + TILE_SIDE - 1) / TILE_SIDE;
    soften_threads(p, pass, row, 0, NR_MIN((left + SOFTENED_MARGIN) / TILE_SIDE, columns));
    soften_threads(p, pass, row, (right + SOFTENED_MARGIN) / TILE_SIDE, columns);
}

/* Displacing */

typedef struct lane_cubic {
    vf before[2], after[2];
} lane_cubic;

/* cubic_around(), with a sharpness of 1. */
INLINE lane_cubic lane_cubic_around(vf position)
{
    const vf forth = vf_clamp(position, 0, 1), back = vf_clamp(-position, 0, 1);
    const vf forth_bend = forth * (1.0F - forth) * -0.5F, back_bend = back * (1.0F - back) * -0.5F;
    return (lane_cubic){
        {back + back_bend * (1.0F - back * 3.0F) + forth_bend * (1.0F - forth), back_bend * back},
        {forth + forth_bend * (1.0F - forth * 3.0F) + back_bend * (1.0F - back), forth_bend * forth}};
}

/* cubic(). */
INLINE vf lane_cubic_of(lane_cubic taps, const vf v[5])
{
    return v[2] + (((v[0] - v[2]) * taps.before[1] + (v[1] - v[2]) * taps.before[0]) +
                   ((v[3] - v[2]) * taps.after[0] + (v[4] - v[2]) * taps.after[1]));
}

INLINE vf lanes_displaced(const float *middle, ptrdiff_t stride, vf across, vf down)
{
    const lane_cubic taps = lane_cubic_around(across);
    vf rows[5], samples[5];
    UNROLL
    for (int y = 0; y < 5; y++) {
        UNROLL
        for (int x = 0; x < 5; x++)
            samples[x] = vf_load_unaligned(middle + (y - 2) * stride + (x - 2));
        rows[y] = lane_cubic_of(taps, samples);
    }
    return lane_cubic_of(lane_cubic_around(down), rows);
}

/* displaced(). Neighbouring threads mostly share their whole displacement, and then one vector too. */
static void displace_piece(const frame_parameters *p, const pass_arguments *pass, piece at)
{
    enum { THREADS = PIECE / TILE_SIDE };
    const tile_place place = place_of(*p, pass->mode, pass->target, at.x, at.y);
    const place_window window = window_of(*pass, place);
    const int padded = (at.count + LANES - 1) / LANES * LANES, threads = padded / TILE_SIDE;
    piece_corrections all;
    load_corrections(&all, pass, window, CORRECTION_X, CORRECTION_SHARES, (piece){at.x, at.y, padded});

    alignas(64) float by[2][PIECE] = {0}, values[PIECE];
    alignas(64) int wholes[2][THREADS], offsets[THREADS] = {0};
    for (int x = 0; x < padded; x += LANES) {
        const lane_taps lanes = lane_taps_at(&all, at.x + x);
        vf_store(&by[0][x], lane_corrections(&all, lanes, CORRECTION_X) * whole_power(window.scale_x));
        vf_store(&by[1][x], lane_corrections(&all, lanes, CORRECTION_Y) * whole_power(window.scale_y));
    }
    for (int axis = 0; axis < 2; axis++) {
        for (int i = 0; i < threads; i++) {
            float *four = &by[axis][TILE_SIDE * i];
            wholes[axis][i] = floor_int(0.25F * ((four[0] + four[1]) + (four[2] + four[3])) + 0.5F);
            for (int x = 0; x < TILE_SIDE; x++)
                four[x] -= to_float(wholes[axis][i]);
        }
    }
    for (int i = 0; i < threads; i++)
        offsets[i] = displaced_offset(place.grid, at.x + TILE_SIDE * i + wholes[0][i], at.y + wholes[1][i]) -
                     TILE_SIDE * i;

    const float *softened = (const float *)pass->target + plane_start(*p, PLANE_SOFTENED);
    for (int x = 0; x < at.count; x += LANES) {
        vf made = {0};
        for (int lane = 0, i = x / TILE_SIDE; lane < LANES; lane += TILE_SIDE, i++)
            if (lane == 0 || offsets[i] != offsets[i - 1])
                made = vf_select(lane_numbers() >= (float)lane,
                                 lanes_displaced(softened + offsets[i] + x, apron_side(place.grid.width),
                                                 vf_load(&by[0][x]), vf_load(&by[1][x])),
                                 made);
        vf_store(&values[x], made);
    }
    const plane_view target = p->target.component[pass->mode % PER_HALVING];
    const float largest = p->coding.largest;
    for (int i = 0; target.type <= SAMPLE_U16 && i < at.count; i++)
        values[i] = clamp_float(values[i] + 0.5F, 0, largest);
    store_samples(target, at.x, at.y, values, at.count);
}

static void displace_row(const frame_parameters *p, const pass_arguments *pass, int y)
{
    const sample_grid grid = grid_of(*p, pass->mode);
    for (int x = 0; !is_absent(*p, pass->mode) && y < grid.height && x < grid.width; x += PIECE)
        displace_piece(p, pass, (piece){x, y, NR_MIN(PIECE, grid.width - x)});
}
