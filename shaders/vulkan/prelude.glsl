/* What the shared source needs from its language, for GLSL, and a shader's arguments. See
 * shaders/common/prelude.h. The host forbids contraction in every shader, so only fma() fuses. */
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#if MATRICES
#pragma use_vulkan_memory_model
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#if FP8
#extension GL_EXT_float_e4m3 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#endif

#define NR_SHARED
#define NR_STRUCT(name) struct name
#define memory uvec2 /* a device address */

/* A driver takes seconds to see through a copy at every call. */
#define NR_LARGE_STRUCT(name) layout(buffer_reference, buffer_reference_align = 16) readonly restrict buffer name

#define make_vec4 vec4
#define to_float float
#define to_int int
#define floor_float floor
#define as_uint uint
#define as_int int
#define float_bits floatBitsToUint
#define bits_float uintBitsToFloat

/* nr_part_id */
const int NR_W0 = 0, NR_W1 = 1, NR_W2 = 2, NR_W3 = 3, NR_WQKV = 4, NR_WPROJ = 5, NR_ADAPTER = 8, NR_WHEAD = 9,
          NR_FFN_SKIP = 10, NR_ATTN_SKIP = 11, NR_MERGE_SKIP = 12, NR_UP_SCALE = 13, NR_BIAS = 14,
          NR_TEMPERATURE = 15, NR_PART_COUNT = 18;

#include "shaders/common/launch.h"
#include "shaders/common/parameters.h"
#include "shaders/vulkan/shapes.h"

#define ARRAY_OF(name, qualifier, type, alignment)                                     \
    layout(buffer_reference, buffer_reference_align = alignment) qualifier buffer name \
    {                                                                                  \
        type at[];                                                                     \
    }
ARRAY_OF(bytes_out, writeonly, uint8_t, 1);
ARRAY_OF(shorts_out, writeonly, uint16_t, 2);
ARRAY_OF(words_out, writeonly, uint, 4);
ARRAY_OF(word_pairs_out, writeonly, uvec2, 8);
ARRAY_OF(quads_out, writeonly, uvec4, 16);
ARRAY_OF(bytes, readonly, uint8_t, 1);
ARRAY_OF(shorts, readonly, uint16_t, 2);
ARRAY_OF(words, readonly, uint, 4);
ARRAY_OF(word_pairs, readonly, uvec2, 8);
ARRAY_OF(quads, readonly, uvec4, 16);
ARRAY_OF(fresh_quads, coherent, uvec4, 16); /* for what the running shader writes */
ARRAY_OF(pixels, restrict, vec4, 16);

layout(buffer_reference, buffer_reference_align = 16) readonly restrict buffer launch_reference
{
    launch_arguments value;
};
layout(push_constant) uniform pushed
{
    dispatch_arguments dispatch;
};
#define args launch_reference(dispatch.launch).value
#define this_frame frame_parameters(dispatch.frame)

layout(local_size_x_id = ID_THREADS) in;
layout(constant_id = ID_FORM) const int FORM = 0;

/* Arrays stay in registers only if their loops are unrolled. Large loops stay ROLLED where the code would
 * take minutes to compile: in exact precision, and on software devices. */
#define FOR(i, count) [[unroll]] for (int i = 0; i < (count); i++)
#define FOR_ROLLED(i, count) [[dont_unroll]] for (int i = 0; i < (count); i++)
#if ROLLED
#define LARGE_LOOP [[dont_unroll]]
#else
#define LARGE_LOOP [[unroll]]
#endif
#define FOR_LARGE(i, count) LARGE_LOOP for (int i = 0; i < (count); i++)

/* A head's queries, keys and values in turn. Mesa unrolls no loop that holds a rolled one, so this repeats
 * its body. */
#if ROLLED
#define FOR_KINDS(kind, body) FOR_LARGE(kind, HEAD_GROUPS) body
#else
#define FOR_KINDS(kind, body) \
    { const int kind = QUERY; body } { const int kind = KEY; body } { const int kind = VALUE; body }
#endif

ivec3 workgroup()
{
    return ivec3(gl_WorkGroupID) + ivec3(dispatch.first[0], dispatch.first[1], dispatch.first[2]);
}

bool is_present(tensor_view tensor)
{
    return tensor.data != memory(0);
}

float half_bits_float(uint bits)
{
    return unpackHalf2x16(bits).x;
}

uint load_bits(memory data, int offset, int size)
{
    return size == 1   ? uint(bytes(data).at[offset])
           : size == 2 ? uint(shorts(data).at[offset >> 1])
                       : words(data).at[offset >> 2];
}

void store_bits(memory data, int offset, int size, uint bits)
{
    if (size == 1)
        bytes_out(data).at[offset] = uint8_t(bits);
    else if (size == 2)
        shorts_out(data).at[offset >> 1] = uint16_t(bits);
    else
        words_out(data).at[offset >> 2] = bits;
}

vec4 load_pixel(memory surface, int index)
{
    return pixels(surface).at[index];
}

void store_pixel(memory surface, int index, vec4 value)
{
    pixels(surface).at[index] = value;
}

vec4 load_half_pixel(memory surface, int index)
{
    uvec2 halves = word_pairs(surface).at[index];
    return vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y));
}

vec4 clamped_four(vec4 v, float low, float high)
{
    v = mix(vec4(low), v, greaterThan(v, vec4(low)));
    return mix(vec4(high), v, lessThan(v, vec4(high)));
}

vec4 load_floats(memory data, int index)
{
    words all = words(data);
    return uintBitsToFloat(uvec4(all.at[index], all.at[index + 1], all.at[index + 2], all.at[index + 3]));
}

vec4 load_pairs(memory data, int first, int second)
{
    return uintBitsToFloat(uvec4(word_pairs(data).at[first], word_pairs(data).at[second]));
}

vec4 load_byte_pixel(memory surface, int index)
{
    return vec4(uvec4(words(surface).at[index]) >> uvec4(0, 8, 16, 24) & 255U);
}

void store_byte_pixel(memory surface, int index, vec4 value)
{
    uvec4 counts = uvec4(value) << uvec4(0, 8, 16, 24);
    words_out(surface).at[index] = counts.x | counts.y | counts.z | counts.w;
}
