/* The exact product's inner step as docs/network.md words it. The plain twin of dot_exact_truncating.h. */
#pragma once

#include "engine/cpu/kernels/operands.h"

#include <fenv.h>

enum { EXACT_STEP = 16, GROUP_ROUNDING = FE_TONEAREST };

/* 2^exponent(v), at least `least`; or 0 for a zero, which takes no part. */
INLINE vf leading_power(vf v, float least)
{
    return vf_select(v != 0, vf_max((vf)((vu)v & EXPONENT_BITS), vf_all(least)), vf_all(0));
}

INLINE vf accumulate_step(vf sum, const nr_values *a, const float *w, int first, int t)
{
    vf largest = vf_max(leading_power(sum, 0x1p-14F), vf_all(0x1p-14F));
    for (int k = first; k < first + EXACT_STEP; k++)
        largest = vf_max(largest, leading_power(vf_load(&a->at[k][t]), 0x1p-6F) *
                                      leading_power(vf_all(w[k]), 0x1p-6F));

    /* An accumulator that has overflowed stays as it is. */
    vi finite = vf_abs(sum) <= NR_HALF_MAX;
    vf to_multiples = 0x1p13F / largest;
    vi multiples = __builtin_convertvector(vf_select(finite, sum * to_multiples, vf_all(0)), vi);
    for (int k = first; k < first + EXACT_STEP; k++)
        multiples += __builtin_convertvector(vf_load(&a->at[k][t]) * w[k] * to_multiples, vi);
    return vf_select(finite, H(vf_of_ints(multiples) / to_multiples), sum);
}

/* sums = dot(a, panel; sums), for one group. */
static void accumulate_group(nr_values *sums, const nr_operand *a, const uint32_t *panel, int tokens)
{
    nr_values values;
    unpack(&values, a, tokens);
    for (int column = 0; column < NR_GROUP; column++) {
        float w[NR_GROUP];
        for (int k = 0; k < NR_GROUP; k++)
            w[k] = bfloat_of_pair(vu_all(panel[panel_index(false, k / 2, column)]), k % 2)[0];
        for (int t = 0; t < tokens; t += LANES) {
            float *sum = &sums->at[column][t];
            for (int first = 0; first < NR_GROUP; first += EXACT_STEP)
                vf_store(sum, accumulate_step(vf_load(sum), &values, w, first, t));
        }
    }
}
