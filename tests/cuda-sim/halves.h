/* Halves and E4M3 codes, as PTX converts them. */
#pragma once

#include "base/numbers.h"

#include <cmath>

#ifdef __F16C__
#include <immintrin.h>
#endif

namespace sim
{

using floats = float __attribute__((vector_size(16)));
using truths = int32_t __attribute__((vector_size(16)));
using words = uint32_t __attribute__((vector_size(16)));

inline truths is_nan(floats values)
{
    return values != values; // NOLINT(misc-redundant-expression)
}

/* The four halves of the first two words. */
inline floats widen(words pairs)
{
#ifdef __F16C__
    return _mm_cvtph_ps((__m128i)pairs);
#else
    return floats{nr_half_to_float(pairs[0]), nr_half_to_float(pairs[0] >> 16), nr_half_to_float(pairs[1]),
                  nr_half_to_float(pairs[1] >> 16)};
#endif
}

/* A GPU's only NaN is 0x7fff. */
inline words narrow(floats values)
{
    values = is_nan(values) ? (floats)(truths{} + INT32_MAX) : values;
#ifdef __F16C__
    return (words)_mm_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
#else
    auto half = [&](int i) -> uint32_t {
        return std::isnan(values[i]) ? 0x7fff : nr_float_to_half(values[i]);
    };
    return words{half(0) | half(1) << 16, half(2) | half(3) << 16};
#endif
}

/* An inexact sum goes to its odd neighbour, so that narrowing it afterwards rounds as if once. */
inline floats odd_sum(floats a, floats b)
{
    const floats sum = a + b, from_b = sum - a, lost = (a - (sum - from_b)) + (b - from_b);
    const truths inexact = (lost < 0) | (lost > 0), overshot = inexact & (((truths)lost ^ (truths)sum) < 0);
    return (floats)(((truths)sum + overshot) | (inexact & 1));
}

inline floats widen_codes(uint32_t word)
{
    const words codes = (words{} + word) >> words{0, 8, 16, 24}, size = codes & 0x7f;
    const floats value = size < 8 ? __builtin_convertvector((truths)size, floats) * 0x1p-9F
                                  : (floats)((size << 20) + (120U << 23));
    return (floats)((words)(size == 0x7f ? NAN : value) | (codes & 0x80) << 24);
}

inline uint32_t narrow_to_code(float value)
{
    return std::isnan(value) ? 0x7f : nr_float_to_e4m3(value);
}

} // namespace sim
