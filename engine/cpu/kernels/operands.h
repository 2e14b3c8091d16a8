/* Kernels that make operands, and take them apart again. */
#pragma once

#include "engine/cpu/kernels/rounding.h"

/* Anything larger rounds to 64, which is too many fine steps. */
#define FINE_LIMIT 0x1.effffep5F

/* The coarse step errs by at most 2^-9 of a value this large, where Q itself errs by 2^-4. */
#define LEAST_COARSE_PEAK 4.0F

/* What happens to a value on its way into Q. `factor` belongs to its token. */
typedef vf preparation(vf value, vf factor);

INLINE vf unchanged(vf value, vf factor)
{
    (void)factor;
    return value;
}

INLINE vf activated(vf value, vf factor)
{
    (void)factor;
    return activate(value);
}

INLINE vf scaled(vf value, vf factor)
{
    return H(value * factor);
}

INLINE vu bfloat_pair(vf low, vf high)
{
    return (vu)low >> 16 | (vu)high;
}

INLINE vf bfloat_of_pair(vu pair, int which)
{
    return (vf)(which ? pair & 0xffff0000 : pair << 16);
}

INLINE vf value_of_pair(vu pair, int which, bool fixed, float step)
{
    if (!fixed)
        return bfloat_of_pair(pair, which);
    return vf_of_ints((vi)(which ? pair : pair << 16) >> 16) * step;
}

/* Returns false, and leaves rubbish, if the step does not suit the values. */
INLINE bool pack_fixed(nr_operand *out, const nr_values *in, preparation *prepare, const float *factors,
                       int tokens, bool coarse)
{
    const float step = coarse ? NR_COARSE_STEP : NR_FINE_STEP;
    const float into_low_bits = 0x1.8p23F * step;
    vf peak = {0};
    for (int t = 0; t < tokens; t += LANES) {
        vf factor = factors ? vf_load(factors + t) : vf_all(1), peaks[2] = {0};
#pragma GCC unroll 4
        for (int pair = 0; pair < NR_PAIRS; pair++) {
            vu steps[2];
            UNROLL
            for (int i = 0; i < 2; i++) {
                vf x = prepare(vf_load(&in->at[2 * pair + i][t]), factor);
                x = coarse ? vf_within(x, NR_E4M3_MAX) : x;
                vf magnitude = e4m3_magnitude(x);
                peaks[i] = vf_max(peaks[i], magnitude);
                steps[i] = (vu)(round_to_e4m3_steps(x, magnitude) + into_low_bits);
            }
            vu_store(&out->pairs[pair][t], vu_pair(steps[0], steps[1]));
        }
        vf token_peaks = vf_max(peaks[0], peaks[1]);
        if (coarse ? vf_any_below(token_peaks, vf_all(LEAST_COARSE_PEAK))
                   : vf_any_below(vf_all(FINE_LIMIT), token_peaks))
            return false;
        peak = vf_max(peak, token_peaks);
    }
    const float most_that_rounding_adds = 1.0625F;
    out->peak = (uint32_t)(vf_largest(peak) * (most_that_rounding_adds / step)) + 1;
    out->step = step;
    return true;
}

/* out = Q(prepare(in, factors)). `factors` has one for each token, or is NULL. */
INLINE void pack(nr_operand *out, const nr_values *in, preparation *prepare, const float *factors, int tokens)
{
    if (!NR_KERNELS_EXACT && (pack_fixed(out, in, prepare, factors, tokens, false) ||
                              pack_fixed(out, in, prepare, factors, tokens, true)))
        return;
    out->peak = NR_NOT_FIXED;
    for (int t = 0; t < tokens; t += LANES) {
        vf factor = factors ? vf_load(factors + t) : vf_all(1);
        for (int pair = 0; pair < NR_PAIRS; pair++)
            vu_store(&out->pairs[pair][t],
                     bfloat_pair(Q(prepare(vf_load(&in->at[2 * pair][t]), factor)),
                                 Q(prepare(vf_load(&in->at[2 * pair + 1][t]), factor))));
    }
}

static void quantise(nr_operand *out, const nr_values *in, int tokens)
{
    pack(out, in, unchanged, NULL, tokens);
}

static void gate(nr_operand *out, const nr_values *in, int tokens)
{
    pack(out, in, activated, NULL, tokens);
}

static void quantise_scaled(nr_operand *out, const nr_values *in, const float factors[NR_UNIT], int tokens)
{
    pack(out, in, scaled, factors, tokens);
}

static void unpack(nr_values *out, const nr_operand *in, int tokens)
{
    const bool fixed = in->peak != NR_NOT_FIXED;
    const float step = in->step;
    for (int pair = 0; pair < NR_PAIRS; pair++) {
        for (int t = 0; t < tokens; t += LANES) {
            vu both = vu_load(&in->pairs[pair][t]);
            vf_store(&out->at[2 * pair][t], value_of_pair(both, 0, fixed, step));
            vf_store(&out->at[2 * pair + 1][t], value_of_pair(both, 1, fixed, step));
        }
    }
}

static void widen(uint32_t *pairs, const uint8_t *codes, size_t count, bool fixed)
{
    enum { AHEAD = 2048 }; /* the codes come straight from main memory */
    for (size_t i = 0; i < count; i += 2 * LANES) {
        __builtin_prefetch(codes + i + AHEAD);
        if (fixed) {
            vu_store(pairs + i / 2, vu_load_fixed(codes + i));
        } else {
            vf a = vf_load_e4m3(codes + i), b = vf_load_e4m3(codes + i + LANES);
            vu_store(pairs + i / 2, bfloat_pair(vf_even(a, b), vf_odd(a, b)));
        }
    }
}

/* Where a slice keeps a pair of rows of one column, within a panel. */
INLINE int panel_index(bool of_keys, int pair, int column)
{
    return of_keys ? pair * NR_UNIT + column : column * NR_PAIRS + pair;
}

/* A group's panel as [column][pair], which for keys takes a copy into `spare`. */
INLINE const uint32_t *panel_by_column(const nr_slice *w, uint32_t group, uint32_t spare[NR_PANEL])
{
    if (!w->of_keys)
        return w->pairs + (size_t)group * NR_PANEL;
    for (int column = 0; column < NR_GROUP; column++)
        for (int pair = 0; pair < NR_PAIRS; pair++)
            spare[panel_index(false, pair, column)] = w->pairs[panel_index(true, pair, column)];
    return spare;
}
