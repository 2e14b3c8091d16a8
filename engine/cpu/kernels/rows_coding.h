/* unpack.h and pack.h, for sources that are not stretched, with chroma of full or half width. */
#pragma once

#include "engine/cpu/kernels/rows.h"

typedef uint16_t unaligned_sample __attribute__((aligned(1), may_alias));

NR_SHARED bool is_plain_source(const frame_parameters *p)
{
    const axis_map across = p->source_map.across;
    return across.extent == across.pixels &&
           (!p->coding.subsampled || (p->coding.across.shift == 1 && across.base % 2 == 0));
}

/* Planes of integers get loops of their own, which go into vectors. */
static void load_samples(float *restrict out, plane_view plane, int x, int y, int count)
{
    const int start = sample_offset(plane, x, y);
    if (plane.type == SAMPLE_U8 && plane.pixel_stride == 1)
        for (int i = 0; i < count; i++)
            out[i] = plane.data[start + i];
    else if (plane.type == SAMPLE_U16 && plane.pixel_stride == 2)
        for (int i = 0; i < count; i++)
            out[i] = ((const unaligned_sample *)(plane.data + start))[i];
    else
        for (int i = 0; i < count; i++)
            out[i] = load_sample(plane, start + i * plane.pixel_stride);
}

static void store_samples(plane_view plane, int x, int y, const float *restrict values, int count)
{
    const int start = sample_offset(plane, x, y);
    if (plane.type == SAMPLE_U8 && plane.pixel_stride == 1)
        for (int i = 0; i < count; i++)
            plane.data[start + i] = (uint8_t)values[i];
    else if (plane.type == SAMPLE_U16 && plane.pixel_stride == 2)
        for (int i = 0; i < count; i++)
            ((unaligned_sample *)(plane.data + start))[i] = (uint16_t)values[i];
    else
        for (int i = 0; i < count; i++)
            store_sample(plane, start + i * plane.pixel_stride, values[i]);
}

static void load_source(float *out, const frame_parameters *p, int c, piece at)
{
    load_samples(out, p->source.component[c], p->source_map.across.base + at.x,
                 texel_of(p->source_map.down, at.y), at.count);
}

/* chroma_in_row(). Even and odd pixels each have one share, and one distance to their first sample. */
static void widen_chroma(float *restrict out, const frame_parameters *p, int c, piece at, int row)
{
    const axis_map map = p->source_map.across;
    const plane_view plane = p->source.component[c];
    const int first = (map.base + at.x) / 2, count = (at.count + 1) / 2;
    float samples[1 + PIECE / 2 + 1];
    load_samples(samples + 1, plane, first, row, count);
    samples[0] = load_sample(plane, sample_offset(plane, NR_MAX(first - 1, map.base / 2), row));
    samples[count + 1] =
        load_sample(plane, sample_offset(plane, NR_MIN(first + count, (map.base + map.extent - 1) / 2), row));

    const float even_position = -p->coding.across.site * 0.5F, odd_share = even_position + 0.5F;
    const float *even = samples + 1 + floor_int(even_position), *odd = samples + 1;
    const float even_share = even_position - to_float(floor_int(even_position));
    for (int i = 0; i < count; i++) {
        out[2 * i] = mixed(even[i], even[i + 1], even_share);
        out[2 * i + 1] = mixed(odd[i], odd[i + 1], odd_share);
    }
}

NR_SHARED bool unpacks_in_pieces(const frame_parameters *p)
{
    return is_plain_source(p) && p->light.transfer == TRANSFER_SDR && !p->coding.premultiplied;
}

static void unpack_piece(const frame_parameters *p, piece at)
{
    alignas(64) float samples[3][PIECE], lower[PIECE];
    const colour_coding coding = p->coding;
    const chroma_pair down = chroma_around(coding.down, p->source_map.down, at.y);
    for (int c = 0; c < 3; c++) {
        if (c == 0 || !coding.subsampled) {
            load_source(samples[c], p, c, at);
            continue;
        }
        widen_chroma(samples[c], p, c, at, down.first);
        widen_chroma(lower, p, c, at, down.second);
        for (int i = 0; i < at.count; i++) // NOLINTNEXTLINE(*CallAndMessage): half the count was rounded up
            samples[c][i] = mixed(samples[c][i], lower[i], down.share);
    }
    float zero[3], to_rgb[3][4];
    memcpy(zero, &coding.zero, sizeof zero);
    memcpy(to_rgb, coding.to_rgb, sizeof to_rgb);
    float *restrict whole = floats_of(p->whole, p->whole_width, at);
    for (int i = 0; i < at.count; i++) {
        const float first = tamed(samples[0][i]) - zero[0], second = tamed(samples[1][i]) - zero[1],
                    third = tamed(samples[2][i]) - zero[2];
        for (int c = 0; c < 3; c++)
            whole[4 * i + c] =
                unless_tiny(sat(to_rgb[0][c] * first + to_rgb[1][c] * second + to_rgb[2][c] * third));
        whole[4 * i + 3] = 1;
    }
}

/* Red, green and blue apart. Pixel i is at MARGIN + i, and the one before the piece is there too. */
typedef struct changes {
    alignas(64) float at[3][MARGIN + PIECE];
} changes;

/* change_at(), with the edges repeated as far as a chroma sample's footprint reaches. */
static void load_changes(changes *restrict out, const frame_parameters *p, piece at)
{
    const float *colour = floats_of(p->whole, p->whole_width, at),
                *finished = floats_of(p->finished, p->whole_width, at);
    const bool is_picture = p->finished_kind == FINISHED_PICTURE;
    for (int i = 0; i < at.count; i++)
        for (int c = 0; c < 3; c++)
            out->at[c][MARGIN + i] =
                (finished[4 * i + c] - (is_picture ? colour[4 * i + c] : 0)) * colour[4 * i + 3];
    const vec4 before = change_at(*p, NR_MAX(at.x - 1, 0), at.y);
    for (int c = 0; c < 3; c++) {
        out->at[c][MARGIN - 1] = before[c];
        if (at.count % 2)
            out->at[c][MARGIN + at.count] = out->at[c][MARGIN + at.count - 1];
    }
}

static void change_counts(float *restrict counts, const frame_parameters *p, int c, const changes *change,
                          int count)
{
    const float red = p->coding.from_rgb[c][0], green = p->coding.from_rgb[c][1],
                blue = p->coding.from_rgb[c][2], largest = p->coding.largest;
    for (int i = MARGIN; i < MARGIN + count; i++)
        counts[i - MARGIN] = changed_count(
            counts[i - MARGIN], change->at[0][i] * red + change->at[1][i] * green + change->at[2][i] * blue,
            largest);
}

/* mean_change(), for each chroma sample of a piece whose own row's changes are given. */
static void mean_changes(changes *restrict sums, const frame_parameters *p, piece at, const changes *own)
{
    const chroma_axis across = p->coding.across, down = p->coding.down;
    const int count = (at.count + 1) / 2;
    changes other;
    for (int c = 0; c < 3; c++)
        memset(&sums->at[c][MARGIN], 0, PIECE / 2 * sizeof(float));
    for (int dy = footprint_start(down); dy < 1 << down.shift; dy++) {
        if (dy != 0)
            load_changes(&other, p, (piece){at.x, clamp_int(at.y + dy, 0, p->whole_height - 1), at.count});
        for (int dx = footprint_start(across); dx < 2; dx++) {
            const float share = footprint_share(across, dx) * footprint_share(down, dy);
            for (int c = 0; c < 3; c++) {
                const float *row = &(dy ? &other : own)->at[c][MARGIN + dx];
                for (int i = 0; i < count; i++)
                    sums->at[c][MARGIN + i] = sums->at[c][MARGIN + i] + row[2 * i] * share;
            }
        }
    }
}

NR_SHARED bool touches_bar(const frame_parameters *p, piece at)
{
    return is_in_bar(*p, at.x, at.y) || is_in_bar(*p, at.x + at.count - 1, at.y);
}

static void pack_chroma_piece(const frame_parameters *p, piece at, const changes *own)
{
    const int count = (at.count + 1) / 2, halving = p->coding.down.shift;
    if (p->keeps_bars && touches_bar(p, at)) {
        for (int i = 0; i < count; i++)
            pack_chroma(*p, at.x / 2 + i, at.y >> halving);
        return;
    }
    changes means;
    if (p->renders)
        mean_changes(&means, p, at, own);
    for (int c = 1; c <= 2; c++) {
        alignas(64) float counts[PIECE / 2];
        load_samples(counts, p->source.component[c], (p->source_map.across.base + at.x) / 2,
                     texel_of(p->source_map.down, at.y) >> halving, count);
        if (p->renders)
            change_counts(counts, p, c, &means, count);
        store_samples(p->target.component[c], at.x / 2, at.y >> halving, counts, count);
    }
}

NR_SHARED bool packs_in_pieces(const frame_parameters *p)
{
    return is_plain_source(p) && p->finished_kind != FINISHED_SIGNAL &&
           p->target.component[0].type <= SAMPLE_U16;
}

static void pack_piece(const frame_parameters *p, piece at)
{
    if (at.x == 0 && at.y == 0)
        store_pixel(p->cut_flag, 0, make_vec4(is_cut(*p) ? 1.0F : 0.0F, 0, 0, 0));
    changes change;
    if (p->renders)
        load_changes(&change, p, at);
    for (int c = 0; c < 4; c++) {
        if (p->target.component[c].type == SAMPLE_ABSENT || (p->coding.subsampled && (c == 1 || c == 2)))
            continue;
        alignas(64) float counts[PIECE];
        load_source(counts, p, c, at);
        if (c < 3 && p->renders)
            change_counts(counts, p, c, &change, at.count);
        store_samples(p->target.component[c], at.x, at.y, counts, at.count);
    }
    if (p->coding.subsampled && at.y % (1 << p->coding.down.shift) == 0)
        pack_chroma_piece(p, at, &change);
}

static void restore_bars_piece(const frame_parameters *p, const pass_arguments *a, piece at)
{
    if (touches_bar(p, at))
        for (int x = at.x; x < at.x + at.count; x++)
            restore_bar(*p, *a, x, at.y);
}
