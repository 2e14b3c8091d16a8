/* The operations of simd_portable.h with AVX-512 and its VNNI extension. */
#pragma once

#include <immintrin.h>

#define DOT_VECTORS 4

/* What vrangeps selects, and where the result's sign comes from. */
#define SMALLER_MAGNITUDE_WITH_FIRST_SIGN 0x2

INLINE vf vf_fma(vf a, vf b, vf c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vf vf_min(vf a, vf b)
{
    return _mm512_min_ps(a, b);
}

INLINE vf vf_max(vf a, vf b)
{
    return _mm512_max_ps(a, b);
}

INLINE vf vf_within(vf x, float bound)
{
    return _mm512_range_ps(x, vf_all(bound), SMALLER_MAGNITUDE_WITH_FIRST_SIGN);
}

INLINE vf vf_sqrt(vf x)
{
    return _mm512_sqrt_ps(x);
}

INLINE bool vf_any_below(vf a, vf b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}

INLINE float vf_largest(vf x)
{
    return _mm512_reduce_max_ps(x);
}

#define EVEN_LANES ((vu){0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30})

INLINE vf vf_even(vf a, vf b)
{
    return _mm512_permutex2var_ps(a, (__m512i)EVEN_LANES, b);
}

INLINE vf vf_odd(vf a, vf b)
{
    return _mm512_permutex2var_ps(a, (__m512i)(EVEN_LANES + 1), b);
}

INLINE vf vf_permute(vf x, vu index)
{
    return _mm512_permutexvar_ps((__m512i)index, x);
}

INLINE vu vu_pair(vu low, vu high)
{
    const __m512i low_to_high = _mm512_set4_epi32(0x0d0c0000, 0x09080000, 0x05040000, 0x01000000);
    return (vu)_mm512_mask_shuffle_epi8((__m512i)low, 0xccccccccccccccccULL, (__m512i)high, low_to_high);
}

/* In assembly, because GCC 12 copies the sums to and fro around the intrinsic. */
INLINE vi vi_dot_pairs(vi sum, vu a, vu b)
{
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

INLINE vf vf_round_half(vf x)
{
    return _mm512_cvtph_ps(_mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

INLINE vf vf_load_half(const uint16_t *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
}

INLINE void vf_store_half(uint16_t *to, vf x)
{
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

/* An E4M3 code, moved up to the top of a half's exponent and fraction, is 1/256 of its value. */
INLINE vf vf_load_e4m3(const uint8_t *from)
{
    __m256i codes = _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)from));
    return _mm512_cvtph_ps(_mm256_andnot_si256(_mm256_set1_epi16(0x4000), _mm256_slli_epi16(codes, 7))) *
           256.0F;
}

INLINE void vf_store_e4m3(uint8_t *to, vf x)
{
    __m256i halves = _mm512_cvtps_ph(x * 0x1p-8F, _MM_FROUND_TO_NEAREST_INT);
    __m256i sign = _mm256_and_si256(halves, _mm256_set1_epi16(INT16_MIN));
    __m256i codes = _mm256_srli_epi16(_mm256_or_si256(sign, _mm256_add_epi16(halves, halves)), 8);
    _mm_storeu_si128((__m128i *)to, _mm256_cvtepi16_epi8(codes));
}

/* The significand, 0 to 15, times a signed power of two that the code's top five bits select. */
INLINE vu vu_load_fixed(const uint8_t *from)
{
    static const int16_t powers[32] = {1,    1,    2,    4,    8,    16,    32,    64, 128, 256, 512,
                                       1024, 2048, 0,    0,    0,    -1,    -1,    -2, -4,  -8,  -16,
                                       -32,  -64,  -128, -256, -512, -1024, -2048, 0,  0,   0};
    __m512i codes = _mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)from));
    __m512i power = _mm512_permutexvar_epi16(_mm512_srli_epi16(codes, 3), _mm512_loadu_si512(powers));
    vu normal = ((vu)codes & 0x00070007) | 0x00080008, magnitude = (vu)codes & 0x007f007f;
    return (vu)_mm512_mullo_epi16(_mm512_min_epi16((__m512i)normal, (__m512i)magnitude), power);
}

/* For the exact product, which has its own plain twin. */
INLINE vb vb_max(vb a, vb b)
{
    return (vb)_mm512_max_epu8((__m512i)a, (__m512i)b);
}

/* Adds one to each byte of `counts` where a < b, as signed bytes. */
INLINE vb vb_count_below(vb counts, vb a, vb b)
{
    return (vb)_mm512_mask_sub_epi8((__m512i)counts, _mm512_cmplt_epi8_mask((__m512i)a, (__m512i)b),
                                    (__m512i)counts, _mm512_set1_epi8(-1));
}

/* Each index names a byte of its own 16, or is 0x80 or more for a zero. */
INLINE vb vb_look_up(vb table, vb indices)
{
    return (vb)_mm512_shuffle_epi8((__m512i)table, (__m512i)indices);
}

INLINE vf vf_round_half_in_any_mode(vf x)
{
    return vf_round_half(x);
}
