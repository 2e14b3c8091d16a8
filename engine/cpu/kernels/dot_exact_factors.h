/* The factors of an exact product, as floats and as exponents in bytes. */
#pragma once

#include "engine/cpu/kernels/operands.h"

enum {
    EXACT_STEP = 16,
    BYTE_VECTORS = 4,
    FLOAT_BIAS = 127,
    /* The leading exponents of a product's factors add up to a float's. */
    OPERAND_BIAS = 64,
    WEIGHT_BIAS = FLOAT_BIAS - OPERAND_BIAS,
    /* The least value, 2^-9, then has exponent 1. */
    CODE_BIAS = 10,
    FRACTION_BITS = 3,
    LOWEST_BIAS = CODE_BIAS + FRACTION_BITS,
};

/* Of up to four vectors of values. Byte n of a lane belongs to vector n. */
typedef struct exponents {
    vb leading; /* 0 for a zero, which is then never the largest */
    vb lowest;  /* of the lowest bit that is set, and large for a zero. The top bit is the sign */
} exponents;

/* 16 channels of up to four vectors of an operand's tokens. */
typedef struct step_operand {
    vf values[EXACT_STEP][BYTE_VECTORS];
    exponents exponents[EXACT_STEP];
} step_operand;

/* A panel, each part as [row % 2][column][row / 2]. An exponent is in every byte of its word. */
typedef struct step_weights {
    alignas(64) float values[2][NR_PANEL];
    uint32_t leading[2][NR_PANEL], lowest[2][NR_PANEL];
} step_weights;

INLINE vb vb_all(uint8_t value)
{
    return value | (vb){0};
}

/* The same 16 bytes throughout a vector. */
INLINE vb vb_repeat(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    const uint32_t words[] = {a, b, c, d};
    vu all = {0};
    UNROLL
    for (int i = 0; i < LANES; i++)
        all[i] = words[i % 4];
    return (vb)all;
}

/* Each byte of `choice` names a byte of the same lane, or is 0x80 for a zero. */
INLINE vu choose_bytes(vb x, uint32_t choice)
{
    return (vu)vb_look_up(x,
                          vb_repeat(choice, choice + 0x04040404, choice + 0x08080808, choice + 0x0c0c0c0c));
}

INLINE vu select_bits(uint32_t mask, vu yes, vu no)
{
    return ((yes ^ no) & mask) ^ no;
}

/* The eight bits from `bit` up, of the first or second bfloat in each of four vectors of pairs. */
INLINE vb gather_bytes(const vu pairs[BYTE_VECTORS], int which, int bit)
{
    const vu low = select_bits(0x00ff00ff, pairs[0] >> bit, pairs[1] << (8 - bit));
    const vu high = select_bits(0x00ff00ff, pairs[2] >> bit, pairs[3] << (8 - bit));
    return (vb)(which ? select_bits(0xffff, low >> 16, high) : select_bits(0xffff, low, high << 16));
}

INLINE exponents exponents_of(const vu pairs[BYTE_VECTORS], int which, uint8_t bias)
{
    enum { LEAST_NORMAL = CODE_BIAS - 6, ABOVE_ALL = 32 };
    /* A code is five bits of exponent and three of fraction. */
    const vb tops = gather_bytes(pairs, which, 8), zero = (vb)((tops & 0x7f) == 0);
    const vb codes =
        gather_bytes(pairs, which, 7 - FRACTION_BITS) - (uint8_t)((FLOAT_BIAS - CODE_BIAS) << FRACTION_BITS);
    const vb exponent = codes >> FRACTION_BITS;
    /* For the fractions 0 to 7, with the hidden bit: 3, 0, 1, 0, 2, 0, 1, 0. */
    const vb trailing_zeros = vb_look_up(vb_repeat(0x00010003, 0x00010002, 0, 0), codes & 7);
    return (exponents){(vb_max(exponent, vb_all(LEAST_NORMAL)) + (uint8_t)(bias - CODE_BIAS)) & ~zero,
                       (exponent + trailing_zeros) | (zero & ABOVE_ALL) | (tops & 0x80)};
}

INLINE void expand_weights(step_weights *out, const uint32_t *panel)
{
    for (int first = 0; first < NR_PANEL; first += BYTE_VECTORS * LANES) {
        vu pairs[BYTE_VECTORS];
        UNROLL
        for (int v = 0; v < BYTE_VECTORS; v++)
            pairs[v] = vu_load(panel + first + v * LANES);
        UNROLL
        for (int odd = 0; odd < 2; odd++) {
            const exponents e = exponents_of(pairs, odd, WEIGHT_BIAS);
            UNROLL
            for (int v = 0; v < BYTE_VECTORS; v++) {
                const int i = first + v * LANES;
                vf_store(&out->values[odd][i], bfloat_of_pair(pairs[v], odd));
                vu_store(&out->leading[odd][i], choose_bytes(e.leading, (uint32_t)v * 0x01010101));
                vu_store(&out->lowest[odd][i], choose_bytes(e.lowest, (uint32_t)v * 0x01010101));
            }
        }
    }
}

INLINE void expand_operand(step_operand *out, const nr_operand *a, int step, int token, int vectors)
{
    for (int k = 0; k < EXACT_STEP; k += 2) {
        vu pairs[BYTE_VECTORS] = {0};
        UNROLL
        for (int v = 0; v < vectors; v++)
            pairs[v] = vu_load(&a->pairs[(step * EXACT_STEP + k) / 2][token + v * LANES]);
        UNROLL
        for (int odd = 0; odd < 2; odd++) {
            out->exponents[k + odd] = exponents_of(pairs, odd, OPERAND_BIAS);
            UNROLL
            for (int v = 0; v < vectors; v++)
                out->values[k + odd][v] = bfloat_of_pair(pairs[v], odd);
        }
    }
}
