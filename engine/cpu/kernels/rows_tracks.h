/* What tracks.h and overlap.h read from the two pictures. */
#pragma once

#include "engine/cpu/kernels/rows_pair.h"

enum { MOST_HALVINGS_IN_PIECES = 3 };

/* Sums of integers are exact in any order. */
NR_SHARED bool fills_level_in_pieces(const frame_parameters *p, const pass_arguments *pass)
{
    return p->later.component[0].type <= SAMPLE_U16 && p->later.component[3].type == SAMPLE_ABSENT &&
           p->light.transfer != TRANSFER_LINEAR && pass->mode <= MOST_HALVINGS_IN_PIECES &&
           p->coding.across.shift <= 1;
}

/* block_mean(), for a piece of the level, in a plane that is subsampled by `across` and `down`. */
static void block_means(float *restrict out, const frame_parameters *p, plane_view plane, int across,
                        int down, int halvings, piece at)
{
    alignas(64) float sums[PIECE << MOST_HALVINGS_IN_PIECES], row[PIECE << MOST_HALVINGS_IN_PIECES];
    const int left = at.x << halvings, right = NR_MIN((at.x + at.count) << halvings, p->whole_width) - 1;
    const int top = at.y << halvings, bottom = NR_MIN((at.y + 1) << halvings, p->whole_height) - 1;
    const int count = ((right - left) >> across) + 1, rows = (bottom >> down) - (top >> down) + 1;
    load_samples(sums, plane, left >> across, top >> down, count);
    for (int y = 1; y < rows; y++) {
        load_samples(row, plane, left >> across, (top >> down) + y, count);
        for (int i = 0; i < count; i++)
            sums[i] += row[i];
    }
    const int wide = NR_MAX(halvings - across, 0);
    const int last_width = halvings < across ? 1 : count - ((at.count - 1) << wide);
    memset(sums + count, 0, (size_t)((1 << wide) - last_width) * sizeof *sums);
    for (int level = wide - 1; level >= 0; level--) {
        for (int i = 0; i < at.count << level; i++)
            row[i] = sums[2 * i] + sums[2 * i + 1];
        memcpy(sums, row, (size_t)(at.count << level) * sizeof *sums);
    }
    const float share = reciprocal(to_float(rows << wide));
    if (halvings < across)
        for (int i = 0; i < count; i++)
            out[2 * i] = out[2 * i + 1] = sums[i];
    else
        for (int i = 0; i < at.count; i++)
            out[i] = sums[i] * (i + 1 < at.count ? share : reciprocal(to_float(rows * last_width)));
}

/* block_luma(). */
static void fill_level_piece(float *restrict out, const frame_parameters *p, const picture_view *picture,
                             int halvings, piece at)
{
    alignas(64) float samples[3][PIECE], rgb[3][PIECE];
    const colour_coding coding = p->coding;
    for (int c = 0; c < 3; c++)
        block_means(samples[c], p, picture->component[c], c ? coding.across.shift : 0,
                    c ? coding.down.shift : 0, halvings, at);
    see_colours(rgb, coding, samples, at.count);
    for (int i = 0; i < at.count; i++)
        out[i] = in_steps(255.0F * luma_of(rgb[0][i], rgb[1][i], rgb[2][i]));
}

/* Repeats the ends of `width` floats that begin `before` into a row of `stride`. */
static void repeat_ends(float *row, int before, int width, int stride)
{
    for (int i = 0; i < before; i++)
        row[i] = row[before];
    for (int i = before + width; i < stride; i++)
        row[i] = row[before + width - 1];
}

static void fill_level_row(const frame_parameters *p, const pass_arguments *pass, int row)
{
    const int y = clamp_int(row - BORDER, 0, pass->height - 1);
    for (int plane = 0; plane < 2; plane++) {
        float *out = (float *)pass->target + (ptrdiff_t)(plane * pass->rows + row) * pass->columns;
        for (int x = 0; x < pass->width; x += PIECE)
            fill_level_piece(out + BORDER + x, p, plane ? &p->later : &p->earlier, pass->mode,
                             (piece){x, y, NR_MIN(PIECE, pass->width - x)});
        repeat_ends(out, BORDER, pass->width, pass->columns);
    }
}

static void copy_component_row(const frame_parameters *p, const pass_arguments *pass, int row)
{
    const sample_grid grid = grid_of(*p, pass->mode);
    const int c = pass->mode % PER_HALVING, stride = apron_side(grid.width), rows = apron_side(grid.height);
    const int y = clamp_int(row - APRON, 0, grid.height - 1);
    if (is_absent(*p, pass->mode) || row >= rows)
        return;
    for (int plane = 0; plane < 2; plane++) {
        float *out = (float *)pass->target + (ptrdiff_t)(plane * rows + row) * stride;
        if (c == FINEST_LEVEL) {
            memcpy(out + APRON,
                   (const float *)pass->source + level_index(grid.width, grid.height, plane, 0, y),
                   (size_t)grid.width * sizeof *out);
        } else {
            const plane_view from = (plane ? &p->later : &p->earlier)->component[c];
            load_kept(out + APRON, from, 0, y, grid.width);
            for (int i = APRON; from.type >= SAMPLE_F16 && i < APRON + grid.width; i++)
                out[i] = unless_tiny(out[i]);
        }
        repeat_ends(out, APRON, grid.width, stride);
    }
}
