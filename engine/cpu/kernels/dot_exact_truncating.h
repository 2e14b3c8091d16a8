/* The exact product's inner step, at one multiply-add for each product.
 *
 * A tensor core truncates each product to a multiple of 2^(E-13), where E is the largest exponent. While the
 * processor rounds toward zero, adding a product to 1.5 * 2^(E+10) rounds it down to such a multiple. That is
 * one too low where the product is negative and has a bit below 2^(E-13), so those are counted and added
 * back. A product's lowest bit is the product of its factors' lowest bits, so both the count and E come from
 * sums of exponents. Those are held in bytes, with four vectors of tokens in one. */
#pragma once

#include "engine/cpu/kernels/dot_exact_factors.h"

#include <fenv.h>

enum {
    GROUP_ROUNDING = FE_TOWARDZERO,
    KEPT_BITS = 13,
    EXACT_COLUMNS = LANES == 8 ? 2 : 4, /* as many as the registers hold */
};

/* Keeps the compiler from repeating the load for each use. */
INLINE vf load_once(const vf *from)
{
    vf value = *from;
#ifndef NR_SET_neon
    __asm__("" : "+v"(value));
#endif
    return value;
}

/* On Arm it is in assembly, or GCC would move the sums from register to register. */
INLINE void add_product(vf *sum, vf x, float weight)
{
#ifdef NR_SET_neon
    __asm__ volatile("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(*sum) : "w"(x), "w"(weight));
#else
    *sum = vf_fma(x, vf_all(weight), *sum);
#endif
}

/* Keeps the compiler from holding what lies there in registers, which the sums need. */
INLINE const void *opaque(const void *address)
{
    __asm__ volatile("" : "+r"(address));
    return address;
}

INLINE vb sum_exponents(const float *sums, int vectors)
{
    vu bytes = (vu)vf_load(sums) >> 23;
    UNROLL
    for (int v = 1; v < vectors; v++) {
        const vu sum = (vu)vf_load(sums + v * LANES);
        bytes = select_bits(~0U << 8 * v, v == 3 ? sum << 1 : sum >> (23 - 8 * v), bytes);
    }
    return (vb)bytes;
}

/* E, with a float's bias. `at` is where the column's weights for this step begin. */
INLINE vb largest_exponents(const float *sums, const step_operand *a, const step_weights *w, int at,
                            int vectors)
{
    /* Even and odd rows go apart, which halves the chain of waits. No byte's sum carries into the next. */
    vb largest[2] = {sum_exponents(sums, vectors)};
    UNROLL
    for (int k = 0; k < EXACT_STEP; k++)
        largest[k % 2] =
            vb_max(largest[k % 2], (vb)((vu)a->exponents[k].leading + w->leading[k % 2][at + k / 2]));
    return vb_max(largest[0], largest[1]);
}

/* The sum of two `lowest` has the product's sign on top, so as a signed byte it is below this limit only for
 * a negative product that loses a bit. */
INLINE vb loss_limit(vb largest)
{
    enum { NOTHING_LOST = FLOAT_BIAS + KEPT_BITS - 2 * LOWEST_BIAS };
    return vb_max(largest, vb_all(NOTHING_LOST)) + (0x80 - NOTHING_LOST);
}

/* 1.5 * 2^(E+10). For a sum that has overflowed, the exponent wraps round to a tiny one, and the sum stays as
 * it is. */
INLINE vf base_of(vb largest, int vector)
{
    const vu raised = (vu)(largest + (23 - KEPT_BITS));
    return (vf)(((vector == 3 ? raised >> 1 : raised << (23 - 8 * vector)) & EXPONENT_BITS) | 1 << 22);
}

/* The sums of one column, while a step's products are added. */
typedef struct column_sums {
    vf totals[BYTE_VECTORS];
    vb limit, too_low;
} column_sums;

INLINE void add_products(column_sums columns[EXACT_COLUMNS], const step_operand *a, const step_weights *w,
                         ptrdiff_t at, int vectors)
{
#pragma GCC unroll 1
    for (ptrdiff_t pair = 0; pair < EXACT_STEP / 2; pair++) {
        UNROLL
        for (int odd = 0; odd < 2; odd++) {
            vf x[BYTE_VECTORS];
            UNROLL
            for (int v = 0; v < vectors; v++)
                x[v] = load_once(&a->values[2 * pair + odd][v]);
            UNROLL
            for (int c = 0; c < EXACT_COLUMNS; c++) {
                const ptrdiff_t i = at + pair + c * NR_PAIRS;
                UNROLL
                for (int v = 0; v < vectors; v++)
                    add_product(&columns[c].totals[v], x[v], w->values[odd][i]);
                const vb lowest = a->exponents[2 * pair + odd].lowest + (vb)vu_all(w->lowest[odd][i]);
                columns[c].too_low = vb_count_below(columns[c].too_low, lowest, columns[c].limit);
            }
        }
    }
}

INLINE void accumulate_tile(nr_values *sums, const step_operand *a, const step_weights *w, int step,
                            int column, int token, int vectors)
{
    const int at = panel_index(false, step * EXACT_STEP / 2, column);
    column_sums columns[EXACT_COLUMNS];
    vb largest[EXACT_COLUMNS];
    UNROLL
    for (int c = 0; c < EXACT_COLUMNS; c++)
        largest[c] = largest_exponents(&sums->at[column + c][token], a, w, at + c * NR_PAIRS, vectors);
    UNROLL
    for (int c = 0; c < EXACT_COLUMNS; c++) {
        float *place = &sums->at[column + c][token];
        columns[c].limit = loss_limit(largest[c]);
        columns[c].too_low = (vb){0};
        UNROLL
        for (int v = 0; v < vectors; v++) {
            const vf sum = vf_load(place + v * LANES), base = base_of(largest[c], v);
            const vf signed_base = (vf)((vu)base | ((vu)sum & SIGN_BIT));
            columns[c].totals[v] = ((sum + signed_base) - signed_base) + base;
            vf_store(place + v * LANES, base); /* it waits there, for want of a register */
        }
    }

    add_products(columns, opaque(a), w, at, vectors);

    const nr_values *bases = opaque(sums);
    UNROLL
    for (int c = 0; c < EXACT_COLUMNS; c++) {
        UNROLL
        for (int v = 0; v < vectors; v++) {
            const int t = token + v * LANES;
            /* The base's last bit is 2^(E-13). */
            const vu base = (vu)vf_load(&bases->at[column + c][t]) -
                            choose_bytes(columns[c].too_low, 0x80808000 + (uint32_t)v);
            vf_store(&sums->at[column + c][t], vf_round_half_in_any_mode(columns[c].totals[v] - (vf)base));
        }
    }
}

INLINE void accumulate_tokens(nr_values *sums, const nr_operand *a, const step_weights *w, int token,
                              int vectors)
{
    step_operand expanded;
    for (int step = 0; step < NR_GROUP / EXACT_STEP; step++) {
        expand_operand(&expanded, a, step, token, vectors);
        for (int column = 0; column < NR_GROUP; column += EXACT_COLUMNS)
            accumulate_tile(sums, &expanded, w, step, column, token, vectors);
    }
}

/* sums = dot(a, panel; sums), for one group. Never inlined, so that no arithmetic can move across the changes
 * of rounding mode. */
static __attribute__((noinline)) void accumulate_group(nr_values *sums, const nr_operand *a,
                                                       const uint32_t *panel, int tokens)
{
    step_weights w;
    expand_weights(&w, panel);
    for (int token = 0; token < tokens; token += BYTE_VECTORS * LANES) {
        int vectors = (tokens - token) / LANES;
        if (vectors >= 4)
            accumulate_tokens(sums, a, &w, token, 4);
        else if (vectors == 2)
            accumulate_tokens(sums, a, &w, token, 2);
        else if (vectors == 3)
            accumulate_tokens(sums, a, &w, token, 3);
        else
            accumulate_tokens(sums, a, &w, token, 1);
    }
}
