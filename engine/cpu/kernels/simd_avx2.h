/* The operations of simd_portable.h with AVX2, FMA and F16C, and in one set with AVX-VNNI. */
#pragma once

#include <immintrin.h>

#define DOT_VECTORS 2

INLINE vf vf_fma(vf a, vf b, vf c)
{
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vf vf_min(vf a, vf b)
{
    return _mm256_min_ps(a, b);
}

INLINE vf vf_max(vf a, vf b)
{
    return _mm256_max_ps(a, b);
}

INLINE vf vf_within(vf x, float bound)
{
    return vf_min(vf_max(x, vf_all(-bound)), vf_all(bound));
}

INLINE vf vf_sqrt(vf x)
{
    return _mm256_sqrt_ps(x);
}

INLINE bool vf_any_below(vf a, vf b)
{
    return _mm256_movemask_ps((vf)(a < b));
}

INLINE float vf_largest(vf x)
{
    x = vf_max(x, _mm256_permute2f128_ps(x, x, 1));
    x = vf_max(x, _mm256_permute_ps(x, 0x4e));
    return vf_max(x, _mm256_permute_ps(x, 0xb1))[0];
}

INLINE vf vf_even(vf a, vf b)
{
    return (vf)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, 0x88), 0xd8);
}

INLINE vf vf_odd(vf a, vf b)
{
    return (vf)_mm256_permute4x64_pd((__m256d)_mm256_shuffle_ps(a, b, 0xdd), 0xd8);
}

INLINE vf vf_permute(vf x, vu index)
{
    return _mm256_permutevar8x32_ps(x, (__m256i)index);
}

INLINE vu vu_pair(vu low, vu high)
{
    return (vu)_mm256_blend_epi16((__m256i)low, (__m256i)(high << 16), 0xaa);
}

/* In assembly, because GCC reorders the additions of the intrinsics until it runs out of registers. */
INLINE vi vi_dot_pairs(vi sum, vu a, vu b)
{
#ifdef NR_SET_avxvnni
    __asm__("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
#else
    vi products = (vi)_mm256_madd_epi16((__m256i)a, (__m256i)b);
    __asm__("vpaddd %1, %0, %0" : "+x"(sum) : "x"(products));
#endif
    return sum;
}

INLINE vf vf_round_half(vf x)
{
    return _mm256_cvtph_ps(_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

INLINE vf vf_load_half(const uint16_t *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
}

INLINE void vf_store_half(uint16_t *to, vf x)
{
    _mm_storeu_si128((__m128i *)to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

/* An E4M3 code, moved up to the top of a half's exponent and fraction, is 1/256 of its value. */
INLINE vf vf_load_e4m3(const uint8_t *from)
{
    __m128i codes = _mm_cvtepi8_epi16(_mm_loadu_si64(from));
    return _mm256_cvtph_ps(_mm_andnot_si128(_mm_set1_epi16(0x4000), _mm_slli_epi16(codes, 7))) * 256.0F;
}

INLINE void vf_store_e4m3(uint8_t *to, vf x)
{
    __m128i halves = _mm256_cvtps_ph(x * 0x1p-8F, _MM_FROUND_TO_NEAREST_INT);
    __m128i sign = _mm_and_si128(halves, _mm_set1_epi16(INT16_MIN));
    __m128i codes = _mm_srli_epi16(_mm_or_si128(sign, _mm_add_epi16(halves, halves)), 8);
    _mm_storeu_si64(to, _mm_packus_epi16(codes, codes));
}

/* The significand, 0 to 15, times a power of two that is looked up as a low and a high byte. */
INLINE vu vu_load_fixed(const uint8_t *from)
{
    const __m128i low = _mm_setr_epi8(1, 1, 2, 4, 8, 16, 32, 64, -128, 0, 0, 0, 0, 0, 0, 0);
    const __m128i high = _mm_setr_epi8(0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 4, 8, 0, 0, 0);
    __m256i codes = _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)from));
    __m256i magnitude = _mm256_and_si256(codes, _mm256_set1_epi16(0x7f));
    __m256i exponent = _mm256_srli_epi16(magnitude, 3);
    __m256i power = _mm256_or_si256(
        _mm256_and_si256(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(low), exponent),
                         _mm256_set1_epi16(0xff)),
        _mm256_slli_epi16(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(high), exponent), 8));
    __m256i normal = _mm256_or_si256(_mm256_and_si256(codes, _mm256_set1_epi16(7)), _mm256_set1_epi16(8));
    return (vu)_mm256_sign_epi16(_mm256_mullo_epi16(_mm256_min_epi16(normal, magnitude), power), codes);
}

/* For the exact product, which has its own plain twin. */
INLINE vb vb_max(vb a, vb b)
{
    return (vb)_mm256_max_epu8((__m256i)a, (__m256i)b);
}

INLINE vb vb_count_below(vb counts, vb a, vb b)
{
    return counts - (vb)_mm256_cmpgt_epi8((__m256i)b, (__m256i)a);
}

INLINE vb vb_look_up(vb table, vb indices)
{
    return (vb)_mm256_shuffle_epi8((__m256i)table, (__m256i)indices);
}

INLINE vf vf_round_half_in_any_mode(vf x)
{
    return vf_round_half(x);
}
