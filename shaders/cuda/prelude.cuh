/* What the shared per-pixel source needs from its language, for CUDA. See shaders/common/prelude.h. */
#pragma once

#define NR_SHARED DEVICE
#define NR_STRUCT(name) struct name
#define NR_LARGE_STRUCT NR_STRUCT
// NOLINTBEGIN(bugprone-macro-parentheses): the name is a declarator
#define FOR(i, count) \
    UNROLL            \
    for (int i = 0; (i) < (count); (i)++)
#define FOR_ROLLED(i, count) \
    KEEP_LOOP                \
    for (int i = 0; (i) < (count); (i)++)
// NOLINTEND(bugprone-macro-parentheses)

using uint = uint32_t;

struct alignas(16) vec4 {
    float at[4];

    DEVICE float operator[](int i) const
    {
        return at[i];
    }
};

DEVICE vec4 make_vec4(float x, float y, float z, float w)
{
    return {{x, y, z, w}};
}

#define VEC4_OPERATOR(op)                                                         \
    DEVICE vec4 operator op(vec4 a, vec4 b)                                       \
    {                                                                             \
        return make_vec4(a[0] op b[0], a[1] op b[1], a[2] op b[2], a[3] op b[3]); \
    }                                                                             \
    DEVICE vec4 operator op(vec4 a, float b)                                      \
    {                                                                             \
        return make_vec4(a[0] op b, a[1] op b, a[2] op b, a[3] op b);             \
    }
VEC4_OPERATOR(+)
VEC4_OPERATOR(-)
VEC4_OPERATOR(*)

DEVICE vec4 operator-(float a, vec4 b)
{
    return make_vec4(a, a, a, a) - b;
}

DEVICE vec4 fma(vec4 a, vec4 b, vec4 c)
{
    return make_vec4(fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]),
                     fmaf(a[3], b[3], c[3]));
}

DEVICE float to_float(int value)
{
    return static_cast<float>(value);
}

DEVICE int to_int(float value)
{
    return static_cast<int>(value);
}

DEVICE float floor_float(float value)
{
    return floorf(value);
}

DEVICE uint as_uint(int value)
{
    return static_cast<uint>(value);
}

DEVICE int as_int(uint value)
{
    return static_cast<int>(value);
}

DEVICE float half_bits_float(uint bits)
{
    return low_of(bits);
}

DEVICE uint load_bits(memory data, int offset, int size)
{
    memory at = data + offset;
    return size == 1 ? load<uint8_t>(at) : size == 2 ? load<uint16_t>(at) : load<uint32_t>(at);
}

DEVICE void store_bits(memory data, int offset, int size, uint bits)
{
    if (size == 1)
        store(data + offset, static_cast<uint8_t>(bits));
    else if (size == 2)
        store(data + offset, static_cast<uint16_t>(bits));
    else
        store(data + offset, bits);
}

DEVICE vec4 load_pixel(memory surface, int index)
{
    return load<vec4>(surface + index * sizeof(vec4));
}

DEVICE void store_pixel(memory surface, int index, vec4 value)
{
    store(surface + index * sizeof(vec4), value);
}

DEVICE vec4 load_half_pixel(memory surface, int index)
{
    auto halves = load<uint64_t>(surface + index * sizeof(uint64_t));
    pair low = static_cast<pair>(halves), high = static_cast<pair>(halves >> 32);
    return make_vec4(low_of(low), high_of(low), low_of(high), high_of(high));
}

DEVICE vec4 clamped_four(vec4 v, float low, float high)
{
    auto clamped = [&](int i) { return fminf(fmaxf(v[i], low), high); };
    return make_vec4(clamped(0), clamped(1), clamped(2), clamped(3));
}

DEVICE vec4 load_floats(memory data, int index)
{
    memory at = data + index * sizeof(float);
    return make_vec4(load<float>(at), load<float>(at + 4), load<float>(at + 8), load<float>(at + 12));
}

DEVICE vec4 load_pairs(memory data, int first, int second)
{
    memory one = data + first * sizeof(uint64_t), two = data + second * sizeof(uint64_t);
    return make_vec4(load<float>(one), load<float>(one + 4), load<float>(two), load<float>(two + 4));
}

DEVICE vec4 load_byte_pixel(memory surface, int index)
{
    auto bits = load<uint32_t>(surface + index * sizeof(uint32_t));
    auto count = [&](int place) { return to_float(as_int(bits >> place & 255)); };
    return make_vec4(count(0), count(8), count(16), count(24));
}

DEVICE void store_byte_pixel(memory surface, int index, vec4 value)
{
    auto count = [&](int i) { return as_uint(to_int(value[i])) << 8 * i; };
    store(surface + index * sizeof(uint32_t), count(0) | count(1) | count(2) | count(3));
}
