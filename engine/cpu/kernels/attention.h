/* The kernels between attention's products. Their sums keep the exact order in both precisions. */
#pragma once

#include "engine/cpu/kernels/operands.h"

INLINE vf inverse_norm(const nr_values *in, int t)
{
    enum { HALF = NR_GROUP / 2 };
    vf s[HALF];
    UNROLL
    for (int c = 0; c < HALF; c++) {
        vf low = vf_load(&in->at[c][t]), high = vf_load(&in->at[c + HALF][t]);
        s[c] = H_fma(low, low, H(high * high));
    }
    UNROLL
    for (int n = HALF / 2; n > 0; n /= 2) {
        UNROLL
        for (int c = 0; c < n; c++)
            s[c] = H(s[c] + s[c + n]);
    }
    vf inverse = H(1.0F / vf_sqrt(s[0]));
    if (NR_KERNELS_EXACT)
        return inverse;
    /* Exact precision gives zeros both for a zero vector and for a sum that overflows a half. */
    return vf_select((s[0] > 0) & (s[0] <= NR_HALF_MAX), inverse, vf_all(0));
}

static void normalise(nr_operand *out, nr_values *in, const float *factors, int factor_count, int tokens)
{
    alignas(64) float last_factors[NR_UNIT];
    for (int t = 0; t < tokens; t += LANES) {
        vf factor = inverse_norm(in, t);
        for (int i = 0; i < factor_count; i++) {
            for (int c = 0; NR_KERNELS_EXACT && c < NR_GROUP; c++)
                vf_store(&in->at[c][t], H(vf_load(&in->at[c][t]) * factor));
            factor = NR_KERNELS_EXACT ? vf_all(factors[i]) : factor * factors[i];
        }
        vf_store(last_factors + t, factor);
    }
    quantise_scaled(out, in, last_factors, tokens);
}

typedef vf exponential(vf score);

INLINE vf exponentiate(nr_values scores[2], exponential *function, int key, int t)
{
    float *place = &scores[key / NR_GROUP].at[key % NR_GROUP][t];
    vf e = function(vf_load(place));
    vf_store(place, e);
    return e;
}

/* Replaces 64 keys' scores by their exponentials, and returns sum64 of those. */
INLINE vf exponentiate_and_sum(nr_values scores[2], exponential *function, int t)
{
    vf by_parity[2] = {0};
    UNROLL
    for (int j = 0; j < 8; j++) {
        vf sum = {0};
        UNROLL
        for (int key = j; key < NR_UNIT; key += 16) {
            vf pair = H(exponentiate(scores, function, key, t) + exponentiate(scores, function, key + 8, t));
            sum = key == j ? pair : H(sum + pair);
        }
        by_parity[j % 2] = j < 2 ? sum : H(by_parity[j % 2] + sum);
    }
    return H(by_parity[0] + by_parity[1]);
}

static void window_softmax(nr_operand out[2], nr_values scores[2], int tokens)
{
    alignas(64) float factors[NR_UNIT];
    for (int t = 0; t < tokens; t += LANES)
        vf_store(factors + t, H(1.0F / exponentiate_and_sum(scores, wexp, t)));
    quantise_scaled(&out[0], &scores[0], factors, tokens);
    quantise_scaled(&out[1], &scores[1], factors, tokens);
}

static void global_weights(nr_operand out[2], nr_values scores[2], float *totals, int tokens)
{
    for (int t = 0; t < tokens; t += LANES)
        vf_store(totals + t, H(vf_load(totals + t) + exponentiate_and_sum(scores, gexp, t)));
    quantise(&out[0], &scores[0], tokens);
    quantise(&out[1], &scores[1], tokens);
}

static void global_mix(nr_operand *out, nr_values *sums, const float *totals, int padding, int tokens)
{
    alignas(64) float factors[NR_UNIT];
    vf of_padding = H(gexp(vf_all(0)) * (float)padding);
    for (int t = 0; t < tokens; t += LANES)
        vf_store(factors + t, H(1.0F / H(vf_load(totals + t) - of_padding)));
    quantise_scaled(out, sums, factors, tokens);
}

static void value_panels(nr_operand *out, const nr_values *in)
{
    /* Arrange the values so that pairing their channels, as `quantise` does, pairs their tokens. */
    nr_values arranged;
    for (int c = 0; c < NR_GROUP; c++) {
        UNROLL
        for (int t = 0; t < NR_UNIT; t += 2 * LANES) {
            int place = t / NR_GROUP * NR_PANEL + panel_index(false, t % NR_GROUP / 2, c);
            vf a = vf_load(&in->at[c][t]), b = vf_load(&in->at[c][t + LANES]);
            vf_store(&arranged.at[place / NR_UNIT * 2][place % NR_UNIT], vf_even(a, b));
            vf_store(&arranged.at[place / NR_UNIT * 2 + 1][place % NR_UNIT], vf_odd(a, b));
        }
    }
    quantise(out, &arranged, NR_UNIT);
}
