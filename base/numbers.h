/* The network's two number formats, one value at a time: IEEE half, and E4M3 (bias 7, no infinity). */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#define NR_HALF_MAX 65504.0F
#define NR_E4M3_MAX 448.0F

static inline uint32_t nr_float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float nr_bits_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float nr_half_to_float(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7fff;
    uint32_t bits = magnitude < 0x400    ? nr_float_bits((float)magnitude * 0x1p-24F)
                    : magnitude < 0x7c00 ? (magnitude << 13) + (112U << 23)
                                         : magnitude << 13 | 0x7f800000;
    return nr_bits_float(sign | bits);
}

/* Drops the low `count` bits, rounding to nearest even. */
static inline uint32_t nr_round_off(uint32_t bits, int count)
{
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

/* Rounds to nearest even. */
static inline uint16_t nr_float_to_half(float value)
{
    float magnitude = fabsf(value);
    /* Floats just above 0.5 are spaced like subnormal halves, so the addition does the rounding. */
    uint32_t half = magnitude < 0x1p-14F   ? nr_float_bits(magnitude + 0.5F) - nr_float_bits(0.5F)
                    : magnitude < 65520.0F ? nr_round_off(nr_float_bits(magnitude) - (112U << 23), 13)
                    : isnan(value)         ? 0x7e00
                                           : 0x7c00;
    return (uint16_t)((nr_float_bits(value) >> 16 & 0x8000) | half);
}

/* H of docs/network.md. */
static inline float nr_round_half(float value)
{
    return nr_half_to_float(nr_float_to_half(value));
}

/* The codes that other users of E4M3 take for NaN read as 0. */
static inline float nr_e4m3_to_float(uint8_t code)
{
    if ((code & 0x7f) == 0x7f)
        return 0;
    return nr_half_to_float((uint16_t)((code & 0x80) << 8 | (code & 0x7f) << 7)) * 256;
}

/* Q of docs/network.md: nearest even, saturating, and +0 for NaN. */
static inline uint8_t nr_float_to_e4m3(float value)
{
    if (isnan(value))
        return 0;
    float magnitude = fabsf(value);
    uint32_t code = magnitude < 0x1p-6F       ? nr_float_bits(magnitude + 0x1p14F) - nr_float_bits(0x1p14F)
                    : magnitude < NR_E4M3_MAX ? nr_round_off(nr_float_bits(magnitude) - (120U << 23), 20)
                                              : 0x7e;
    return (uint8_t)((nr_float_bits(value) >> 24 & 0x80) | code);
}

/* Each code as a half, for widening whole matrices. */
static inline void nr_e4m3_halves(uint16_t halves[256])
{
    for (int code = 0; code < 256; code++)
        halves[code] = nr_float_to_half(nr_e4m3_to_float((uint8_t)code));
}
