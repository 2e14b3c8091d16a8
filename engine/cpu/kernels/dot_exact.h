/* The exact products: what a tensor core does, bit for bit. */
#pragma once

#ifdef NR_SET_portable
#include "engine/cpu/kernels/dot_exact_portable.h"
#else
#include "engine/cpu/kernels/dot_exact_truncating.h"
#endif

static void dot_span(nr_values *out, const nr_operand *a, const nr_slice *w, uint32_t first,
                     const nr_values *start, int tokens)
{
    if (!start)
        memset(out, 0, sizeof *out);
    else if (start != out)
        *out = *start;
    alignas(64) uint32_t spare[NR_PANEL];
    fesetround(GROUP_ROUNDING);
    for (uint32_t group = first; group < first + w->span; group++)
        accumulate_group(out, &a[group], panel_by_column(w, group, spare), tokens);
    fesetround(FE_TONEAREST);
}

static void dot(nr_values *out, const nr_operand *a, const nr_slice *w, const nr_values *start, int tokens)
{
    dot_span(out, a, w, 0, start, tokens);
    for (uint32_t first = w->span; first < w->groups; first += w->span) {
        nr_values run;
        dot_span(&run, a, w, first, NULL, tokens);
        for (int c = 0; c < NR_GROUP; c++)
            for (int t = 0; t < tokens; t += LANES)
                vf_store(&out->at[c][t], H(vf_load(&out->at[c][t]) + vf_load(&run.at[c][t])));
    }
}

enum { HALF_STEP = 8 };

/* 2^exponent(v) of a half; or 0 for a zero, which takes no part. */
INLINE vf half_power(vf v)
{
    return vf_select(v != 0, vf_max((vf)((vu)v & EXPONENT_BITS), vf_all(0x1p-14F)), vf_all(0));
}

INLINE vf dot16_step(vf sum, const vf *x, const vf *x_powers, const float *w, const float *w_powers)
{
    vf largest = vf_max(half_power(sum), vf_all(0x1p-28F)), plain = sum;
    for (int k = 0; k < HALF_STEP; k++) {
        largest = vf_max(largest, x_powers[k] * w_powers[k]);
        plain += x[k] * w[k];
    }
    /* An infinity or a NaN among the terms decides the result as in any sum. */
    vi finite = vf_abs(plain) < INFINITY;
    vf to_multiples = (vf)((254U + 24) * (1U << 23) - (vu)largest);
    vi multiples = __builtin_convertvector((vf)((vi)(sum * to_multiples) & finite), vi);
    for (int k = 0; k < HALF_STEP; k++)
        multiples += __builtin_convertvector((vf)((vi)(x[k] * w[k] * to_multiples) & finite), vi);

    vf rounded = vf_of_ints(multiples);
    vf total = round_to_odd(rounded, vf_of_ints(multiples - __builtin_convertvector(rounded, vi)));
    return vf_select(finite, H(total * (largest * 0x1p-24F)) + 0.0F, plain);
}

static void dot16(nr_values *out, const nr_values *in, const float *w, int rows, int columns, int tokens)
{
    alignas(64) float w_powers[NR_GROUP * NR_GROUP];
    for (int i = 0; i < rows * columns; i += LANES)
        vf_store(w_powers + i, half_power(vf_load(w + i)));

    for (int t = 0; t < tokens; t += LANES) {
        for (int first = 0; first < rows; first += HALF_STEP) {
            vf x[HALF_STEP], x_powers[HALF_STEP];
            for (int k = 0; k < HALF_STEP; k++) {
                x[k] = vf_load(&in->at[first + k][t]);
                x_powers[k] = half_power(x[k]);
            }
            for (int c = 0; c < columns; c++) {
                vf sum = first ? vf_load(&out->at[c][t]) : vf_all(0);
                vf_store(&out->at[c][t],
                         dot16_step(sum, x, x_powers, w + c * rows + first, w_powers + c * rows + first));
            }
        }
    }
}
