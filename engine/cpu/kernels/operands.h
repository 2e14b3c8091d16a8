/* Kernels that make operands, and take them apart again. */
#pragma once

#include "engine/cpu/kernels/rounding.h"

/* From here on a value rounds to 64, which is not fixed. */
#define FIXED_LIMIT 62.0F

/* Adding this to an E4M3 value leaves its fixed form in the float's low bits. */
#define FIXED_BIAS (0x1.8p23F / NR_FIXED_ONE)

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

INLINE vf value_of_pair(vu pair, int which, bool fixed)
{
    if (!fixed)
        return bfloat_of_pair(pair, which);
    return vf_of_ints((vi)(which ? pair : pair << 16) >> 16) * (1.0F / NR_FIXED_ONE);
}

/* Returns false, and leaves rubbish, if a value is too large. */
INLINE bool pack_fixed(nr_operand *out, const nr_values *in, preparation *prepare, const float *factors, int tokens)
{
    vf peaks[2] = {vf_all(0), vf_all(0)};
    for (int t = 0; t < tokens; t += LANES) {
        vf factor = factors ? vf_load(factors + t) : vf_all(1);
#pragma GCC unroll 4
        for (int pair = 0; pair < NR_PAIRS; pair++) {
            vu fixed[2];
            UNROLL
            for (int i = 0; i < 2; i++) {
                vf x = prepare(vf_load(&in->at[2 * pair + i][t]), factor);
                vf magnitude = vf_abs_at_least(x, E4M3_SMALL);
                peaks[i] = vf_max(peaks[i], magnitude);
                fixed[i] = (vu)(round_to_e4m3_steps(x, magnitude) + FIXED_BIAS);
            }
            vu_store(&out->pairs[pair][t], vu_pair(fixed[0], fixed[1]));
        }
    }
    float peak = vf_largest(vf_max(peaks[0], peaks[1]));
    if (!(peak < FIXED_LIMIT))
        return false;
    const float most_that_rounding_adds = 1.0625F;
    out->peak = (uint32_t)(peak * (most_that_rounding_adds * NR_FIXED_ONE)) + 1;
    return true;
}

/* out = Q(prepare(in, factors)). `factors` has one for each token, or is NULL. */
INLINE void pack(nr_operand *out, const nr_values *in, preparation *prepare, const float *factors, int tokens)
{
    if (!NR_KERNELS_EXACT && pack_fixed(out, in, prepare, factors, tokens))
        return;
    out->peak = NR_NOT_FIXED;
    for (int t = 0; t < tokens; t += LANES) {
        vf factor = factors ? vf_load(factors + t) : vf_all(1);
        for (int pair = 0; pair < NR_PAIRS; pair++)
            vu_store(&out->pairs[pair][t], bfloat_pair(Q(prepare(vf_load(&in->at[2 * pair][t]), factor)),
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
    bool fixed = in->peak != NR_NOT_FIXED;
    for (int pair = 0; pair < NR_PAIRS; pair++) {
        for (int t = 0; t < tokens; t += LANES) {
            vu both = vu_load(&in->pairs[pair][t]);
            vf_store(&out->at[2 * pair][t], value_of_pair(both, 0, fixed));
            vf_store(&out->at[2 * pair + 1][t], value_of_pair(both, 1, fixed));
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
