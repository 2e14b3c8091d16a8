/* The operations of simd_portable.h with NEON. The products of pairs are in dot_fast_neon.h instead. */
#pragma once

#include <arm_neon.h>

#define DOT_VECTORS 4

INLINE vf vf_fma(vf a, vf b, vf c)
{
    return vfmaq_f32(c, a, b);
}

INLINE vf vf_min(vf a, vf b)
{
    return vminnmq_f32(a, b);
}

INLINE vf vf_max(vf a, vf b)
{
    return vmaxnmq_f32(a, b);
}

INLINE vf vf_within(vf x, float bound)
{
    return vf_min(vf_max(x, vf_all(-bound)), vf_all(bound));
}

INLINE vf vf_sqrt(vf x)
{
    return vsqrtq_f32(x);
}

INLINE bool vf_any_below(vf a, vf b)
{
    return vmaxvq_u32(vcltq_f32(a, b));
}

INLINE float vf_largest(vf x)
{
    return vmaxvq_f32(x);
}

INLINE vf vf_even(vf a, vf b)
{
    return vuzp1q_f32(a, b);
}

INLINE vf vf_odd(vf a, vf b)
{
    return vuzp2q_f32(a, b);
}

INLINE vf vf_permute(vf x, vu index)
{
    return (vf)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)(index % LANES * 0x04040404 + 0x03020100));
}

INLINE vu vu_pair(vu low, vu high)
{
    return (vu)vtrn1q_u16((uint16x8_t)low, (uint16x8_t)high);
}

INLINE vf vf_round_half(vf x)
{
    return vcvt_f32_f16(vcvt_f16_f32(x));
}

INLINE vf vf_load_half(const uint16_t *from)
{
    return vcvt_f32_f16((float16x4_t)vld1_u16(from));
}

INLINE void vf_store_half(uint16_t *to, vf x)
{
    vst1_u16(to, (uint16x4_t)vcvt_f16_f32(x));
}

/* An E4M3 code, moved up to the top of a half's exponent and fraction, is 1/256 of its value. */
INLINE float16x8_t small_halves(int8x8_t codes)
{
    return (float16x8_t)vbicq_s16(vshll_n_s8(codes, 7), vdupq_n_s16(0x4000));
}

INLINE vf vf_load_e4m3(const uint8_t *from)
{
    uint32_t codes;
    memcpy(&codes, from, sizeof codes);
    return vcvt_f32_f16(vget_low_f16(small_halves(vcreate_s8(codes)))) * 256.0F;
}

INLINE void vf_store_e4m3(uint8_t *to, vf x)
{
    uint16x4_t halves = (uint16x4_t)vcvt_f16_f32(x * 0x1p-8F);
    uint8x8_t high_bytes = (uint8x8_t)((halves & 0x8000) | halves << 1);
    uint32_t codes = vget_lane_u32((uint32x2_t)vuzp2_u8(high_bytes, high_bytes), 0);
    memcpy(to, &codes, sizeof codes);
}

/* The significand, 0 to 15, is shifted by the exponent. */
INLINE vu vu_load_fixed(const uint8_t *from)
{
    int16x8_t codes = vmovl_s8((int8x8_t)vld1_u8(from)), magnitude = codes & 0x7f;
    int16x8_t shift = (int16x8_t)vqsubq_u16((uint16x8_t)magnitude >> 3, vdupq_n_u16(1));
    int16x8_t steps = vshlq_s16(vminq_s16((codes & 7) | 8, magnitude), shift);
    return (vu)vbslq_s16(vcltzq_s16(codes), -steps, steps);
}

/* For the exact product, which has its own plain twin. */
INLINE vb vb_max(vb a, vb b)
{
    return vmaxq_u8(a, b);
}

INLINE vb vb_count_below(vb counts, vb a, vb b)
{
    return counts - vcltq_s8((int8x16_t)a, (int8x16_t)b);
}

INLINE vb vb_look_up(vb table, vb indices)
{
    return vqtbl1q_u8(table, indices);
}

/* NEON's conversion to half obeys the rounding mode, but its rounding to whole numbers does not. */
INLINE vf vf_round_half_in_any_mode(vf x)
{
    const vu power = vmaxq_u32(vminq_u32((vu)x & EXPONENT_BITS, (vu)vf_all(0x1p15F)), (vu)vf_all(0x1p-14F));
    const vf rounded = vrndnq_f32(x * (vf)((264U << 23) - power)) * (vf)(power - (10U << 23));
    return vbslq_f32(vcagtq_f32(rounded, vf_all(NR_HALF_MAX)), (vf)(((vu)x & SIGN_BIT) | EXPONENT_BITS),
                     rounded);
}
