/* Every instruction that the kernels need beyond plain C++. tests/cuda-sim/hardware.h is this file's twin. */
#pragma once

#include <stdint.h>

#define DEVICE __device__ __forceinline__
#define DEVICE_CALL __device__ __noinline__
#define UNROLL _Pragma("unroll")
#define UNROLL_TWICE _Pragma("unroll 2")
#define KEEP_LOOP _Pragma("unroll 1")
#define KERNEL(name, threads, least_blocks, body)                                                  \
    extern "C" __global__ void __launch_bounds__(threads, least_blocks) name(launch_arguments all) \
    {                                                                                              \
        body(all);                                                                                 \
    }

/* The compute capability, as in 89. */
constexpr int CAPABILITY = __CUDA_ARCH__ / 10;
constexpr unsigned WHOLE_WARP = 0xffffffff;

using memory = uint8_t *;
using pair = uint32_t; /* two halves */

struct alignas(16) quad {
    uint32_t word[4];
};

/* Threads */

DEVICE int thread_index()
{
    __builtin_assume(threadIdx.x < 1024);
    return static_cast<int>(threadIdx.x);
}

DEVICE int block_x()
{
    return static_cast<int>(blockIdx.x);
}

DEVICE int block_y()
{
    return static_cast<int>(blockIdx.y);
}

DEVICE int block_z()
{
    return static_cast<int>(blockIdx.z);
}

DEVICE void barrier()
{
    __syncthreads();
}

DEVICE uint32_t shuffle(uint32_t value, int from_lane)
{
    return __shfl_sync(WHOLE_WARP, value, from_lane);
}

DEVICE uint32_t shuffle_xor(uint32_t value, int lane_bits)
{
    return __shfl_xor_sync(WHOLE_WARP, value, lane_bits);
}

/* Rows of values, each of which four consecutive lanes share out. Any lane can gather any whole row. */
template <int ROWS, int SHARE> struct across_warp {
    const float (&own)[ROWS][SHARE];

    DEVICE void gather(float (&all)[4 * SHARE], int foursome, int row) const
    {
        UNROLL
        for (int i = 0; i < 4 * SHARE; i++)
            all[i] = __shfl_sync(WHOLE_WARP, own[row][i % SHARE], 4 * foursome + i / SHARE);
    }
};

/* Memory */

template <class T> DEVICE T load(memory at)
{
    __builtin_assume(__isGlobal(at));
    return *reinterpret_cast<const T *>(at);
}

template <class T> DEVICE void store(memory at, T value)
{
    __builtin_assume(__isGlobal(at));
    *reinterpret_cast<T *>(at) = value;
}

/* For memory that the running kernel does not write. A wgmma kernel may start before the one that does has
 * ended, so there the compiler must not take it for constant. */
template <class T> DEVICE T fetch(memory at)
{
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    return load<T>(at);
#else
    return __ldg(reinterpret_cast<const T *>(at));
#endif
}

DEVICE uint32_t fetch_word(memory at)
{
    return fetch<uint32_t>(at);
}

DEVICE quad fetch_quad(memory at)
{
    uint4 words = fetch<uint4>(at);
    return {{words.x, words.y, words.z, words.w}};
}

DEVICE void store_quad(memory at, quad value)
{
    store(at, make_uint4(value.word[0], value.word[1], value.word[2], value.word[3]));
}

extern __shared__ uint4 shared_quads[];

DEVICE quad load_shared(int index)
{
    uint4 words = shared_quads[index];
    return {{words.x, words.y, words.z, words.w}};
}

DEVICE void store_shared(int index, quad value)
{
    shared_quads[index] = make_uint4(value.word[0], value.word[1], value.word[2], value.word[3]);
}

/* Bits and floats */

DEVICE uint32_t float_bits(float value)
{
    return __float_as_uint(value);
}

DEVICE float bits_float(uint32_t bits)
{
    return __uint_as_float(bits);
}

/* Each digit of the selector picks one of the eight bytes; with 8 added, it repeats that byte's sign. */
DEVICE uint32_t permute(uint32_t low, uint32_t high, uint32_t selector)
{
    uint32_t result;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selector));
    return result;
}

DEVICE float rounded_inverse(float x)
{
    return __frcp_rn(x);
}

DEVICE float rounded_root(float x)
{
    return __fsqrt_rn(x);
}

DEVICE float rough_inverse(float x)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

DEVICE float rough_inverse_root(float x)
{
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

/* Pairs. Each operation rounds once, and none is contracted with another. */

DEVICE pair pair_of(float low, float high)
{
    pair x;
    if constexpr (CAPABILITY >= 80)
        asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(x) : "f"(low), "f"(high));
    else
        asm("{.reg .f16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h};}"
            : "=r"(x)
            : "f"(low), "f"(high));
    return x;
}

DEVICE float low_of(pair x)
{
    float low;
    asm("{.reg .f16 l, h; mov.b32 {l, h}, %1; cvt.f32.f16 %0, l;}" : "=f"(low) : "r"(x));
    return low;
}

DEVICE float high_of(pair x)
{
    float high;
    asm("{.reg .f16 l, h; mov.b32 {l, h}, %1; cvt.f32.f16 %0, h;}" : "=f"(high) : "r"(x));
    return high;
}

#define PAIR_OPERATION(name, instruction)                                \
    DEVICE pair name(pair a, pair b)                                     \
    {                                                                    \
        pair result;                                                     \
        asm(instruction " %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b)); \
        return result;                                                   \
    }

PAIR_OPERATION(add, "add.rn.f16x2")
PAIR_OPERATION(mul, "mul.rn.f16x2")

/* All ones in each half where the comparison holds. None holds for NaN. */
PAIR_OPERATION(where_equal, "set.eq.u32.f16x2")
PAIR_OPERATION(where_greater, "set.gt.u32.f16x2")

/* From capability 80. Given one NaN, they return the other operand. */
PAIR_OPERATION(pair_max, "max.f16x2")
PAIR_OPERATION(pair_min, "min.f16x2")

DEVICE pair mul_add(pair a, pair b, pair c)
{
    asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
    return c;
}

DEVICE pair magnitude(pair x)
{
    asm("abs.f16x2 %0, %0;" : "+r"(x));
    return x;
}

/* Tensor cores. A lane holds rows lane / 4 and lane / 4 + 8 of the sums, in columns 2 * (lane % 4) and the
 * next. */

/* An 8x8 matrix of halves, in that layout. */
DEVICE pair transpose(pair x)
{
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(x));
    return x;
}

DEVICE void mma_half_k8(pair (&sum)[2], const pair (&a)[2], pair b)
{
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%4}, {%0, %1};"
                 : "+r"(sum[0]), "+r"(sum[1])
                 : "r"(a[0]), "r"(a[1]), "r"(b));
}

/* The same with float sums: each pair of them is a pair of the halves above. */
DEVICE void mma_float_k8(float (&sum)[4], const pair (&a)[2], pair b)
{
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
                 "{%0, %1, %2, %3};"
                 : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                 : "r"(a[0]), "r"(a[1]), "r"(b));
}

/* These two, from capability 80. */
DEVICE void mma_half_k16(pair (&sum)[2], const pair (&a0)[2], const pair (&a1)[2], pair b0, pair b1)
{
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, "
                 "{%0, %1};"
                 : "+r"(sum[0]), "+r"(sum[1])
                 : "r"(a0[0]), "r"(a0[1]), "r"(a1[0]), "r"(a1[1]), "r"(b0), "r"(b1));
}

DEVICE void mma_float_k16(float (&sum)[4], const pair (&a0)[2], const pair (&a1)[2], pair b0, pair b1)
{
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
                 "{%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                 : "r"(a0[0]), "r"(a0[1]), "r"(a1[0]), "r"(a1[1]), "r"(b0), "r"(b1));
}

/* This and the rest, from capability 89. */
DEVICE void mma_e4m3_k32(pair (&sum)[2], const uint32_t (&a0)[2], const uint32_t (&a1)[2], uint32_t b0,
                         uint32_t b1)
{
    asm volatile("mma.sync.aligned.m16n8k32.row.col.f16.e4m3.e4m3.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, "
                 "{%0, %1};"
                 : "+r"(sum[0]), "+r"(sum[1])
                 : "r"(a0[0]), "r"(a0[1]), "r"(a1[0]), "r"(a1[1]), "r"(b0), "r"(b1));
}

/* Four codes. It saturates, and keeps NaN. */
DEVICE uint32_t convert_to_e4m3(pair low, pair high)
{
    uint32_t word;
    asm("{.reg .b16 l, h; cvt.rn.satfinite.e4m3x2.f16x2 l, %1; cvt.rn.satfinite.e4m3x2.f16x2 h, %2; "
        "mov.b32 %0, {l, h};}"
        : "=r"(word)
        : "r"(low), "r"(high));
    return word;
}

/* The low or the high two codes of a word. */
DEVICE pair convert_from_e4m3(uint32_t word, int which)
{
    if (which)
        asm("{.reg .b16 l, h; mov.b32 {l, h}, %0; cvt.rn.f16x2.e4m3x2 %0, h;}" : "+r"(word));
    else
        asm("{.reg .b16 l, h; mov.b32 {l, h}, %0; cvt.rn.f16x2.e4m3x2 %0, l;}" : "+r"(word));
    return word;
}

DEVICE pair convert_and_back(pair x)
{
    asm("{.reg .b16 c; cvt.rn.satfinite.e4m3x2.f16x2 c, %0; cvt.rn.f16x2.e4m3x2 %0, c;}" : "+r"(x));
    return x;
}
