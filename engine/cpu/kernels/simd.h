/* Vectors of LANES floats or 32-bit words, or their bytes. C's operators work on them; the rest comes from
 * the instruction set's header, where simd_portable.h says what each operation means. */
#pragma once

#include "engine/cpu/kernels.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 32")
#endif

#if defined(NR_SET_avx512)
#define LANES 16
#elif defined(NR_SET_avx2) || defined(NR_SET_avxvnni)
#define LANES 8
#else
#define LANES 4
#endif

typedef float vf __attribute__((vector_size(4 * LANES)));
typedef int32_t vi __attribute__((vector_size(4 * LANES)));
typedef uint32_t vu __attribute__((vector_size(4 * LANES)));
typedef uint8_t vb __attribute__((vector_size(4 * LANES)));

#define SIGN_BIT 0x80000000U
#define EXPONENT_BITS 0x7f800000U

/* These four need addresses aligned to the vector. */
INLINE vf vf_load(const float *from)
{
    return *(const vf *)from;
}

INLINE void vf_store(float *to, vf value)
{
    *(vf *)to = value;
}

INLINE vu vu_load(const uint32_t *from)
{
    return *(const vu *)from;
}

INLINE void vu_store(uint32_t *to, vu value)
{
    *(vu *)to = value;
}

INLINE vf vf_load_unaligned(const float *from)
{
    vf value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void vf_store_unaligned(float *to, vf value)
{
    memcpy(to, &value, sizeof value);
}

INLINE vf vf_all(float value)
{
    return value - (vf){0};
}

INLINE vu vu_all(uint32_t value)
{
    return value | (vu){0};
}

INLINE vf vf_abs(vf x)
{
    return (vf)((vu)x & ~SIGN_BIT);
}

INLINE vf vf_of_ints(vi x)
{
    return __builtin_convertvector(x, vf);
}

/* `condition` is the result of a comparison. */
INLINE vf vf_select(vi condition, vf yes, vf no)
{
    return (vf)((condition & (vi)yes) | (~condition & (vi)no));
}

#if defined(NR_SET_avx512)
#include "engine/cpu/kernels/simd_avx512.h"
#elif defined(NR_SET_avx2) || defined(NR_SET_avxvnni)
#include "engine/cpu/kernels/simd_avx2.h"
#elif defined(NR_SET_neon)
#include "engine/cpu/kernels/simd_neon.h"
#else
#include "engine/cpu/kernels/simd_portable.h"
#endif

INLINE vf vf_clamp(vf x, float low, float high)
{
    return vf_min(vf_max(x, vf_all(low)), vf_all(high));
}
