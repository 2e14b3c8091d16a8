/* two_blocks.h, for tensors of floats. */
#pragma once

#include "engine/cpu/kernels/rows.h"

typedef float eight_floats __attribute__((vector_size(32), aligned(16)));

static void smooth_difference_piece(const pass_arguments *pass, piece at)
{
    alignas(64) float rows[3][PIECE], values[PIECE + 2];
    for (int row = 0; row < 3; row++) {
        const float *from = (const float *)pass->source +
                            (ptrdiff_t)clamp_int(at.y + row - 1, 0, pass->rows - 1) * pass->columns;
        memcpy(values + 1, from + at.x, (size_t)at.count * sizeof *from);
        values[0] = from[NR_MAX(at.x - 1, 0)];
        values[at.count + 1] = from[NR_MIN(at.x + at.count, pass->columns - 1)];
        for (int i = 0; i < at.count; i++)
            rows[row][i] = 0.75F * values[i + 1] + 0.125F * (values[i] + values[i + 2]);
    }
    for (int i = 0; i < at.count; i++)
        values[i] = 0.75F * rows[1][i] + 0.125F * (rows[0][i] + rows[2][i]);
    float *pair = (float *)pass->target + 8 * ((ptrdiff_t)at.y * pass->columns + at.x);
    for (int i = 0; i < at.count; i++)
        pair[8 * i + 3] = pair[8 * i + 7] = values[i];
}

static void fill_first_input_piece(const frame_parameters *frame, const pass_arguments *pass, piece at)
{
    const frame_parameters p = {.phase = frame->phase};
    const pass_arguments in_floats = {pass->source, NULL, pass->target, .columns = pass->columns};
    for (int x = at.x; x < at.x + at.count; x++)
        fill_first_input(p, in_floats, x, at.y);
}

/* coarse_channels(), both halves. */
static void enlarge_coarse(eight_floats *restrict out, const pass_arguments *pass, piece at)
{
    const int width = pass->columns / 2;
    const linear_taps down = taps_around(0.5F * to_float(at.y) - 0.25F, pass->rows / 2);
    const eight_floats *upper = (const eight_floats *)pass->other + (ptrdiff_t)down.first * width;
    const eight_floats *lower = (const eight_floats *)pass->other + (ptrdiff_t)down.second * width;
    eight_floats row[PIECE / 2 + 2];
    for (int i = 0; i < at.count / 2 + 2; i++) {
        const int x = clamp_int(at.x / 2 - 1 + i, 0, width - 1);
        row[i] = upper[x] + (lower[x] - upper[x]) * down.share;
    }
    for (int i = 0; i < at.count / 2; i++) {
        out[2 * i] = row[i] + (row[i + 1] - row[i]) * 0.75F;
        out[2 * i + 1] = row[i + 1] + (row[i + 2] - row[i + 1]) * 0.25F;
    }
}

typedef struct axis_taps {
    alignas(64) int first[PIECE], second[PIECE];
    float share[PIECE];
} axis_taps;

NR_SHARED linear_taps taps_at(const axis_taps *all, int i)
{
    return (linear_taps){all->first[i], all->second[i], all->share[i]};
}

static void fill_second_input_piece(const frame_parameters *p, const pass_arguments *pass, piece at)
{
    eight_floats coarse[PIECE] = {0};
    enlarge_coarse(coarse, pass, at);
    alignas(64) float offsets[4][PIECE];
    for (int i = 0; i < at.count; i++)
        for (int c = 0; c < 4; c++) // NOLINTNEXTLINE(*uninitialized.Assign): the count is even
            offsets[c][i] = ((const float *)coarse)[8 * i + c];
    axis_taps all[4];
    for (int c = 0; c < 4; c++) {
        const int start = c % 2 ? at.y : at.x, step = c % 2 == 0, side = c % 2 ? pass->rows : pass->columns;
        for (int i = 0; i < at.count; i++) {
            const linear_taps found = taps_around(to_float(start + step * i) + offsets[c][i] * 2.0F, side);
            all[c].first[i] = found.first;
            all[c].second[i] = found.second;
            all[c].share[i] = found.share;
        }
    }
    const int stride = tensor_stride(SECOND_INPUTS, 0) / 4, width = pass->columns;
    const vec4 phase = make_vec4(p->phase, 0, 0, 0);
    memory pair = pass->source;
    vec4 *restrict to = (vec4 *)pass->target + ((ptrdiff_t)at.y * width + at.x) * stride;
    for (int i = 0; i < at.count; i++, to += stride) {
        to[0] = sample_twin(pair, 0, width, taps_at(&all[0], i), taps_at(&all[1], i));
        to[1] = sample_twin(pair, 1, width, taps_at(&all[2], i), taps_at(&all[3], i));
        memcpy(&to[2], &coarse[i], sizeof coarse[i]);
        to[4] = phase;
    }
}

static void finish_field_piece(const pass_arguments *pass, piece at)
{
    eight_floats coarse[PIECE];
    alignas(64) float shares[PIECE];
    enlarge_coarse(coarse, pass, at);
    eight_floats *field = (eight_floats *)pass->target + (ptrdiff_t)at.y * pass->columns + at.x;
    for (int i = 0; i < at.count; i++) {
        field[i] += coarse[i] * (eight_floats){2, 2, 2, 2, 1, 0, 0, 0};
        shares[i] = field[i][4];
    }
    for (int i = 0; i < at.count; i++)
        shares[i] = sigmoid(zero_if_nan(shares[i]));
    for (int i = 0; i < at.count; i++)
        ((float *)field)[8 * i + 4] = shares[i];
}
