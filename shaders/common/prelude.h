/* What the shared per-pixel source needs from its language, for C.
 *
 * The other files in this folder keep to what C, CUDA and GLSL have in common: no pointers, casts or
 * initialiser lists, and only additions, subtractions and multiplications, which round alike everywhere when
 * the compiler is told not to contract them. glslang folds constants as doubles, so a constant expression may
 * only be one operation on values that a float holds exactly. */
#pragma once

#include "base/numbers.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __F16C__
#include <immintrin.h>
#endif

#define NR_SHARED static inline __attribute__((always_inline))
#define NR_STRUCT(name)       \
    typedef struct name name; \
    struct name

/* GLSL passes this kind by reference, so it is only read. */
#define NR_LARGE_STRUCT NR_STRUCT

/* A loop that a GPU must unroll, to keep its arrays in registers. */
#define FOR(i, count) for (int(i) = 0; (i) < (count); (i)++)

/* One that it must not, or it would load more at once than its registers hold. */
#define FOR_ROLLED FOR

typedef uint32_t uint;
typedef float vec4 __attribute__((vector_size(16)));

/* A buffer on the device, addressed in bytes. */
typedef uint8_t *memory;

NR_SHARED vec4 make_vec4(float x, float y, float z, float w)
{
    return (vec4){x, y, z, w};
}

NR_SHARED float to_float(int value)
{
    return (float)value;
}

/* Toward zero. The value must fit. */
NR_SHARED int to_int(float value)
{
    return (int)value;
}

NR_SHARED float floor_float(float value)
{
    return __builtin_floorf(value);
}

NR_SHARED uint as_uint(int value)
{
    return (uint)value;
}

NR_SHARED int as_int(uint value)
{
    return (int)value;
}

NR_SHARED uint float_bits(float value)
{
    return nr_float_bits(value);
}

NR_SHARED float bits_float(uint bits)
{
    return nr_bits_float(bits);
}

NR_SHARED float half_bits_float(uint bits)
{
    return nr_half_to_float((uint16_t)bits);
}

/* `size` is 1, 2 or 4 bytes. */
NR_SHARED uint load_bits(memory data, int offset, int size)
{
    uint bits = 0;
    memcpy(&bits, data + offset, (size_t)size);
    return bits;
}

NR_SHARED void store_bits(memory data, int offset, int size, uint bits)
{
    memcpy(data + offset, &bits, (size_t)size);
}

/* Surfaces are addressed in pixels of four floats, or of four halves. */
NR_SHARED vec4 load_pixel(memory surface, int index)
{
    return ((const vec4 *)surface)[index];
}

NR_SHARED void store_pixel(memory surface, int index, vec4 value)
{
    ((vec4 *)surface)[index] = value;
}

NR_SHARED vec4 load_half_pixel(memory surface, int index)
{
    const uint16_t *halves = (const uint16_t *)surface + 4 * (size_t)index;
#ifdef __F16C__
    return (vec4)_mm_cvtph_ps(_mm_loadu_si64(halves));
#else
    return make_vec4(nr_half_to_float(halves[0]), nr_half_to_float(halves[1]), nr_half_to_float(halves[2]),
                     nr_half_to_float(halves[3]));
#endif
}

/* Four floats from any float on, and two pairs of floats. */
NR_SHARED vec4 load_floats(memory data, int index)
{
    vec4 values;
    memcpy(&values, data + index * (ptrdiff_t)sizeof(float), sizeof values);
    return values;
}

NR_SHARED vec4 load_pairs(memory data, int first, int second)
{
    typedef uint64_t two_pairs __attribute__((vector_size(16)));
    return (vec4)(two_pairs){((const uint64_t *)data)[first], ((const uint64_t *)data)[second]};
}

typedef int32_t four_ints __attribute__((vector_size(16)));

/* As clamp_float(). A compiler would clamp four floats one by one. */
NR_SHARED vec4 clamped_four(vec4 v, float low, float high)
{
    const vec4 lows = {low, low, low, low}, highs = {high, high, high, high};
#ifdef __F16C__
    return _mm_min_ps(_mm_max_ps(v, lows), highs);
#else
    const four_ints above = v > lows;
    v = (vec4)(((four_ints)v & above) | ((four_ints)lows & ~above));
    const four_ints below = v < highs;
    return (vec4)(((four_ints)v & below) | ((four_ints)highs & ~below));
#endif
}

/* Pixels of four bytes, as their counts. Storing rounds toward zero, and the counts must fit. */
NR_SHARED vec4 load_byte_pixel(memory surface, int index)
{
    int32_t bits = (int32_t)load_bits(surface, 4 * index, 4);
    four_ints counts = (four_ints){bits, bits, bits, bits} >> (four_ints){0, 8, 16, 24} & 255;
    return __builtin_convertvector(counts, vec4);
}

NR_SHARED void store_byte_pixel(memory surface, int index, vec4 value)
{
    four_ints counts = __builtin_convertvector(value, four_ints);
    store_bits(surface, 4 * index, 4,
               (uint)(counts[0] | counts[1] << 8 | counts[2] << 16) | (uint)counts[3] << 24);
}
