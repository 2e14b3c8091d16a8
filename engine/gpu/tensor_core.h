/* What tensor cores are taken to compute. The simulator runs this, and each real GPU is compared with it. C
 * and C++. */
#pragma once

#include "base/numbers.h"

#include <stdbool.h>

enum { NR_MMA_ROWS = 16, NR_MMA_COLUMNS = 8, NR_MMA_DEPTH = 32 };

/* sums += a * b, over the first `depth` channels. Every factor is a half. */
typedef struct nr_mma {
    float a[NR_MMA_ROWS][NR_MMA_DEPTH];
    float b[NR_MMA_DEPTH][NR_MMA_COLUMNS];
    float sums[NR_MMA_ROWS][NR_MMA_COLUMNS];
    int depth;
} nr_mma;

/* Half operands on any chip, and E4M3 from capability 12.0: a wide sum, which the caller rounds to half. */
static inline void nr_mma_wide(nr_mma *m)
{
    typedef float columns __attribute__((vector_size(sizeof m->sums[0])));
    columns sums[NR_MMA_ROWS], b;
    memcpy(sums, m->sums, sizeof sums);
    for (int k = 0; k < m->depth; k++) {
        memcpy(&b, m->b[k], sizeof b);
#pragma GCC unroll 16
        for (int row = 0; row < NR_MMA_ROWS; row++)
            sums[row] += m->a[row][k] * b;
    }
    memcpy(m->sums, sums, sizeof sums);
}

/* The bits of 2^exponent(v), at least `least`; or 0 for a zero. */
static inline uint32_t nr_mma_power(float v, float least)
{
    uint32_t power = nr_float_bits(v) & 0x7f800000;
    return power > nr_float_bits(least) || power == 0 ? power : nr_float_bits(least);
}

/* E4M3 at capability 8.9: the `dot` of docs/network.md. */
static inline void nr_mma_truncating(nr_mma *m)
{
    enum { GROUP = 16, OUTPUTS = NR_MMA_ROWS * NR_MMA_COLUMNS };
    float *sums = &m->sums[0][0];
    for (int first = 0; first < m->depth; first += GROUP) {
        float a[GROUP][OUTPUTS], b[GROUP][OUTPUTS];
        for (int k = 0; k < GROUP; k++) {
            for (int row = 0; row < NR_MMA_ROWS; row++) {
                for (int n = 0; n < NR_MMA_COLUMNS; n++) {
                    a[k][row * NR_MMA_COLUMNS + n] = m->a[row][first + k];
                    b[k][row * NR_MMA_COLUMNS + n] = m->b[first + k][n];
                }
            }
        }
        for (int i = 0; i < OUTPUTS; i++) {
            bool finite = fabsf(sums[i]) <= NR_HALF_MAX;
            float start = finite ? sums[i] : 0;
            uint32_t largest = nr_mma_power(start == 0 ? 0x1p-14F : start, 0x1p-14F);
#pragma GCC unroll 16
            for (int k = 0; k < GROUP; k++) {
                uint32_t power = nr_float_bits(nr_bits_float(nr_mma_power(a[k][i], 0x1p-6F)) *
                                               nr_bits_float(nr_mma_power(b[k][i], 0x1p-6F)));
                largest = power > largest ? power : largest;
            }
            float per_step = 0x1p13F / nr_bits_float(largest);
            int multiples = (int)(start * per_step);
#pragma GCC unroll 16
            for (int k = 0; k < GROUP; k++)
                multiples += (int)(a[k][i] * b[k][i] * per_step);
            sums[i] = finite ? nr_round_half((float)multiples / per_step) : sums[i];
        }
    }
}
