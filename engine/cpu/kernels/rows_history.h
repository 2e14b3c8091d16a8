/* reproject.h and compose.h. */
#pragma once

#include "engine/cpu/kernels/rows.h"
#include "shaders/common/compose.h"

/* One filter_tap for each pixel of a piece. */
typedef struct taps {
    alignas(64) int first[PIECE], second[PIECE];
    float share[PIECE], weight[PIECE];
} taps;

enum { BEFORE, MIDDLE, AFTER, TAPS };

NR_SHARED void set_tap(taps *all, int i, filter_tap tap)
{
    all->first[i] = tap.first;
    all->second[i] = tap.second;
    all->share[i] = tap.share;
    all->weight[i] = tap.weight;
}

NR_SHARED filter_tap tap_of(const taps *all, int i)
{
    return (filter_tap){all->first[i], all->second[i], all->share[i], all->weight[i]};
}

static void find_taps(taps *restrict out, const frame_parameters *p, int axis, piece at,
                      const float *restrict motion)
{
    const int side = axis ? p->height : p->width, start = axis ? at.y : at.x;
    for (int i = 0; i < at.count; i++) {
        const filter_axis found = catmull_rom(start + (axis ? 0 : i), motion[i], side, 0, 1);
        set_tap(&out[BEFORE], i, found.before);
        set_tap(&out[MIDDLE], i, found.middle);
        set_tap(&out[AFTER], i, found.after);
    }
}

typedef struct motions {
    alignas(64) float x[PIECE], y[PIECE], confidence[PIECE];
} motions;

static void load_motions(motions *restrict out, const frame_parameters *p, piece at)
{
    if (p->motion_source == MOTION_ESTIMATED && p->confidence.plane.type == SAMPLE_ABSENT) {
        const size_t start = (size_t)at.y * (size_t)p->width + (size_t)at.x;
        const float *flow = (const float *)p->flow + 2 * start;
        const uint8_t *trust = p->trust + start;
        for (int i = 0; i < at.count; i++) {
            out->x[i] = flow[2 * i];
            out->y[i] = flow[2 * i + 1];
            out->confidence[i] = to_float(trust[i]) * (1.0F / 255.0F);
        }
        return;
    }
    for (int i = 0; i < at.count; i++) {
        const pixel_motion motion = motion_at(*p, at.x + i, at.y);
        out->x[i] = motion.x;
        out->y[i] = motion.y;
        out->confidence[i] = motion.confidence;
    }
}

/* The history is not stretched, so each outer tap lies on one texel, and eight loads fall away. */
NR_SHARED vec4 history_sum(memory history, int width, const taps *across, const taps *down, int i)
{
    const filter_tap column = tap_of(&across[MIDDLE], i), row = tap_of(&down[MIDDLE], i);
    vec4 sum = weighted_history(history, width, column, row);
    for (int tap = BEFORE; tap <= AFTER; tap += AFTER - BEFORE) {
        const vec4 upper = load_half_pixel(history, row.first * width + across[tap].first[i]);
        const vec4 lower = load_half_pixel(history, row.second * width + across[tap].first[i]);
        sum = sum + (upper + (lower - upper) * row.share) * (across[tap].weight[i] * row.weight);
    }
    for (int tap = BEFORE; tap <= AFTER; tap += AFTER - BEFORE)
        sum = sum + history_in_row(history, down[tap].first[i] * width, column) *
                        (column.weight * down[tap].weight[i]);
    return sum;
}

NR_SHARED bool reprojects_in_pieces(const frame_parameters *p)
{
    return !is_cut(*p) && p->history_base[0] == 0 && p->history_base[1] == 0 && p->history_step[0] == 1 &&
           p->history_step[1] == 1;
}

static void reproject_piece(const frame_parameters *p, piece at)
{
    motions motion = {0};
    taps across[TAPS], down[TAPS];
    load_motions(&motion, p, at);
    find_taps(across, p, 0, at, motion.x);
    find_taps(down, p, 1, at, motion.y);

    alignas(64) float sums[4 * PIECE];
    memory history = p->history_in;
    const int width = p->width;
    for (int i = 0; i < at.count; i++)
        store_pixel((memory)sums, i, history_sum(history, width, across, down, i));

    const float *colour = floats_of(p->colour, width, at);
    float *restrict past = floats_of(p->past, width, at);
    for (int i = 0; i < at.count; i++) {
        const float confidence = motion.confidence[i], each = reciprocal(sums[4 * i + 3]);
#pragma GCC unroll 3
        for (int c = 0; c < 3; c++) {
            const float now = colour[4 * i + c], sampled = sums[4 * i + c] * each;
            const float trusted = chosen(confidence < 1, mixed(now, sampled, confidence), sampled);
            past[4 * i + c] = chosen(confidence > 0, trusted, now);
        }
        past[4 * i + 3] = confidence;
    }
}

NR_SHARED bool composes_in_pieces(const frame_parameters *p)
{
    return !p->graded;
}

/* A control, times a channel of the mask. A found mask has bytes, and the frame's size. */
static void masked_piece(const frame_parameters *p, piece at, float control, int channel, float *restrict out)
{
    const guide_view mask = p->mask;
    if (mask.plane.type == SAMPLE_ABSENT) {
        for (int i = 0; i < at.count; i++)
            out[i] = 1;
    } else if (mask.plane.type == SAMPLE_U8 && mask.map.across.extent == mask.map.across.pixels) {
        const uint8_t *bytes =
            (const uint8_t *)mask.plane.data + pixel_offset(mask.plane, mask.map, at.x, at.y);
        for (int i = 0; i < at.count; i++)
            out[i] = (float)bytes[i * mask.plane.pixel_stride + channel] * (1.0F / 255.0F);
    } else {
        for (int i = 0; i < at.count; i++)
            out[i] = load_mask(mask, at.x + i, at.y, channel);
    }
    for (int i = 0; i < at.count; i++)
        out[i] = sat(control * out[i]);
}

/* `head` is the four outputs apart. Nothing reads the result's fourth component. */
static void compose_piece(const frame_parameters *p, piece at, const float head[4][PIECE])
{
    const bool has_history = p->has_history, is_last = !p->feeds_next_pass, conditioned = p->conditioned;
    const float *colour = floats_of(p->colour, p->width, at),
                *original = floats_of(p->original, p->width, at);
    const float *past = has_history ? floats_of(p->past, p->width, at) : colour;
    const float blend_scale = p->blend_scale;
    float *result = floats_of(p->result, p->width, at);
    alignas(64) float shares[PIECE], structure[PIECE], strength[PIECE], kept[4 * PIECE], shown[4 * PIECE];
    masked_piece(p, at, sat(p->structure), 2, structure);
    masked_piece(p, at, p->intensity, 0, strength);
    for (int i = 0; i < at.count; i++)
        shares[i] = clamp_float(chosen(isnan(head[3][i]), 0, head[3][i]), -40, 40);
    for (int i = 0; i < at.count; i++) /* the rest of sigmoid() */
        shares[i] = sat(reciprocal(1.0F + power_of_two(shares[i] * -1.44269504F)) * blend_scale);

    for (int i = 0; i < at.count; i++) {
        const float blend = past[4 * i + 3] * shares[i];
#pragma GCC unroll 3
        for (int c = 0; c < 3; c++) {
            const float was = original[4 * i + c], residual = chosen(isnan(head[c][i]), 0, head[c][i]);
            const float now = sat(colour[4 * i + c] + residual * 0.25F);
            const float t = chosen(has_history, mixed(now, past[4 * i + c], blend), now);
            const float eased = chosen(conditioned, mixed(was, t, structure[i]), t);
            kept[4 * i + c] = t;
            shown[4 * i + c] = chosen(is_last, mixed(was, eased, strength[i]), t);
        }
        kept[4 * i + 3] = shown[4 * i + 3] = 1;
    }

    uint16_t *restrict history =
        (uint16_t *)p->history_out + 4 * ((size_t)at.y * (size_t)p->width + (size_t)at.x);
    for (int i = 0; i < 4 * at.count; i++)
        history[i] = (uint16_t)history_bits(kept[i]);
    for (int i = 0; i < 4 * at.count; i++)
        result[i] = unless_tiny(sat(shown[i]));
}
