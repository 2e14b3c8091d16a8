/* The number rules of docs/network.md on vectors. In fast precision every H is left out and every Q stays. */
#pragma once

#include "engine/cpu/kernels/simd.h"

INLINE vf H(vf x)
{
    return NR_KERNELS_EXACT ? vf_round_half(x) : x;
}

/* Makes a float that was rounded to nearest odd instead, given what the rounding lost. A second rounding, to
 * half, then gives what one rounding of the true value would. */
INLINE vf round_to_odd(vf rounded, vf lost)
{
    vi inexact = (lost < 0) | (lost > 0);
    vi overshot = inexact & (((vi)rounded ^ (vi)lost) < 0);
    return (vf)(((vi)rounded + overshot) | (inexact & 1));
}

/* H(a * b + c) of halves, with one rounding. */
INLINE vf H_fma(vf a, vf b, vf c)
{
    if (!NR_KERNELS_EXACT)
        return vf_fma(a, b, c);
    vf product = a * b, sum = product + c, part_of_c = sum - product;
    return H(round_to_odd(sum, (product - (sum - part_of_c)) + (c - part_of_c)));
}

/* A value in x's binade, or for a subnormal E4M3 in the lowest normal one. Its low bits are cleared, or one
 * just under a power of two would carry into the next binade when it is added, and round by twice the step.
 */
INLINE vf e4m3_magnitude(vf x)
{
    return vf_max((vf)((vu)x & 0x7ffffc00), vf_all(0x1.8p-6F));
}

/* Rounds to E4M3 steps: adding 2^20 times the magnitude pushes out the rest. */
INLINE vf round_to_e4m3_steps(vf x, vf magnitude)
{
    return vf_fma(magnitude, vf_all(-0x1p20F), vf_fma(magnitude, vf_all(0x1p20F), x));
}

INLINE vf Q(vf x)
{
    /* Fast precision starts from finite weights and never overflows, so it meets no NaN. */
    if (NR_KERNELS_EXACT)
        x = vf_select(vf_abs(x) >= 0, x, vf_all(0));
    x = vf_within(x, NR_E4M3_MAX);
    return (vf)((vu)round_to_e4m3_steps(x, e4m3_magnitude(x)) | ((vu)x & SIGN_BIT));
}

/* Rounding twice gives the same gate as H_fma would for every half z, as a test confirms. */
INLINE vf activate(vf z)
{
    vf c = vf_within(z, 4);
    vf slope = H(vf_fma(vf_abs(c), vf_all(-229.0F / 4096), vf_all(229.0F / 512)));
    return H(z * H(vf_fma(c, slope, vf_all(229.0F / 256))));
}

/* wexp and gexp shift the fraction of a half between 1 and 2 up into its exponent. Adding 2^13 rounds to that
 * half's steps and leaves its fraction in the low bits, with the float's exponent bias just above them. */
INLINE vf shifted_exp(vf s, float slope, float offset, float low, float high, int shift)
{
    const float base = 0x1p13F - 1 + (float)(127 - 15) / (float)(1 << shift);
    vf t = vf_clamp(vf_fma(s, vf_all(slope), vf_all(base + offset)), base + low, base + high);
    return (vf)((vu)t << (13 + shift));
}

INLINE vf wexp(vf s)
{
    return shifted_exp(s, 0.044921875F, 1.30078125F, 1.03125F, 1.5693359375F, 5);
}

INLINE vf gexp(vf s)
{
    return shifted_exp(s, 0.08953857421875F, 1.708984375F, 1.439453125F, 1.9775390625F, 4);
}
