/* The twin of shaders/cuda/hardware.cuh, which says what each of these does. */
#pragma once

#include "tests/cuda-sim/halves.h"
#include "tests/cuda-sim/machine.h"
#include "tests/cuda-sim/memory.h"
#include "tests/cuda-sim/warp_instructions.h"

#include <type_traits>

#define DEVICE inline
#define DEVICE_CALL inline
#define UNROLL
#define UNROLL_TWICE
#define KEEP_LOOP
#define KERNEL_NAME(name) #name
// NOLINTBEGIN(bugprone-macro-parentheses): the name is a declarator
#define KERNEL(name, threads, least_blocks, body)                                          \
    [[maybe_unused]] const bool name =                                                     \
        sim::add_kernel({KERNEL_NAME(name), CAPABILITY, threads, sizeof(launch_arguments), \
                         [](const void *all) { body(*static_cast<const launch_arguments *>(all)); }});
// NOLINTEND(bugprone-macro-parentheses)

constexpr int CAPABILITY = NR_CAPABILITY;

using memory = uint8_t *;
using pair = uint32_t;

struct alignas(16) quad {
    uint32_t word[4];
};

/* Threads */

inline int thread_index()
{
    return sim::here.thread & 1023;
}

inline int block_x()
{
    return sim::here.block[0];
}

inline int block_y()
{
    return sim::here.block[1];
}

inline int block_z()
{
    return sim::here.block[2];
}

using sim::barrier;

/* Returns this lane's results. */
template <class... Words> const uint32_t *with_warp(sim::instruction what, Words... words)
{
    const unsigned lane = static_cast<unsigned>(thread_index()) % sim::WARP;
    uint32_t *next = sim::here.lanes->in[lane];
    ((*next++ = words), ...);
    sim::meet(what);
    return sim::here.lanes->out[lane];
}

inline uint32_t shuffle(uint32_t value, int from_lane)
{
    return *with_warp(sim::shuffle, value, from_lane);
}

inline uint32_t shuffle_xor(uint32_t value, int lane_bits)
{
    return shuffle(value, thread_index() ^ lane_bits);
}

/* One meeting serves every gather until the next shared instruction. */
template <int ROWS, int SHARE> struct across_warp {
    static_assert(ROWS * SHARE <= sim::meeting::WORDS);
    using tiles = uint32_t[sim::WARP / 4][ROWS][4][SHARE];

    explicit across_warp(const float (&own)[ROWS][SHARE])
    {
        const int lane = thread_index() % sim::WARP;
        for (int row = 0; row < ROWS; row++)
            memcpy(reinterpret_cast<tiles &>(sim::here.lanes->in)[lane / 4][row][lane % 4], own[row],
                   sizeof own[row]);
        sim::meet(sim::publish);
    }

    void gather(float (&all)[4 * SHARE], int foursome, int row) const
    {
        memcpy(all, reinterpret_cast<tiles &>(sim::here.lanes->out)[foursome][row], sizeof all);
    }
};

/* Memory */

template <class T> T read_as(const void *bytes)
{
    T value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

template <class T> uint8_t *reach(memory at, sim::access how)
{
    if (sim::here.early)
        sim::misuse("%s uses memory before the previous kernel has ended",
                    sim::here.work->code->name.c_str());
    return sim::reach(reinterpret_cast<uintptr_t>(at), sizeof(T), alignof(T), how);
}

template <class T> T load(memory at)
{
    return read_as<T>(reach<T>(at, sim::access::read));
}

template <class T> void store(memory at, T value)
{
    if (sim::here.broken)
        value = {};
    memcpy(reach<T>(at, sim::access::write), &value, sizeof value);
}

inline uint32_t fetch_word(memory at)
{
    return read_as<uint32_t>(reach<uint32_t>(at, sim::access::unchanging));
}

inline quad fetch_quad(memory at)
{
    return read_as<quad>(reach<quad>(at, sim::access::unchanging));
}

inline void store_quad(memory at, quad value)
{
    store(at, value);
}

inline quad load_shared(int index)
{
    return read_as<quad>(sim::reach_shared(index, false));
}

inline void store_shared(int index, quad value)
{
    memcpy(sim::reach_shared(index, true), &value, sizeof value);
}

/* Bits and floats */

inline uint32_t float_bits(float value)
{
    return nr_float_bits(value);
}

inline float bits_float(uint32_t bits)
{
    return nr_bits_float(bits);
}

inline uint32_t permute(uint32_t low, uint32_t high, uint32_t selector)
{
    const uint64_t bytes = uint64_t{high} << 32 | low;
    uint32_t result = 0;
    for (int i = 0; i < 4; i++) {
        uint32_t digit = selector >> 4 * i, byte = bytes >> 8 * (digit & 7) & 0xff;
        result |= (digit & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

inline float rounded_inverse(float x)
{
    return 1 / x;
}

inline float rounded_root(float x)
{
    return sqrtf(x);
}

inline float rough_inverse(float x)
{
    return 1 / x;
}

inline float rough_inverse_root(float x)
{
    return 1 / sqrtf(x);
}

/* Pairs */

inline pair pair_of(float low, float high)
{
    return sim::narrow(sim::floats{low, high})[0];
}

inline sim::floats floats_of(pair x)
{
    return sim::widen(sim::words{x});
}

inline float low_of(pair x)
{
    return floats_of(x)[0];
}

inline float high_of(pair x)
{
    return floats_of(x)[1];
}

inline pair add(pair a, pair b)
{
    return sim::narrow(floats_of(a) + floats_of(b))[0];
}

inline pair mul(pair a, pair b)
{
    return sim::narrow(floats_of(a) * floats_of(b))[0];
}

inline pair mul_add(pair a, pair b, pair c)
{
    return sim::narrow(sim::odd_sum(floats_of(a) * floats_of(b), floats_of(c)))[0];
}

inline pair pair_mask(sim::truths holds)
{
    return (holds[0] & 0xffff) | (holds[1] & 0xffff0000);
}

inline pair where_equal(pair a, pair b)
{
    return pair_mask(floats_of(a) == floats_of(b));
}

inline pair where_greater(pair a, pair b)
{
    return pair_mask(floats_of(a) > floats_of(b));
}

inline pair pair_max(pair a, pair b)
{
    const sim::floats x = floats_of(a), y = floats_of(b);
    return sim::narrow((x > y) | sim::is_nan(y) ? x : y)[0];
}

inline pair pair_min(pair a, pair b)
{
    const sim::floats x = floats_of(a), y = floats_of(b);
    return sim::narrow((x < y) | sim::is_nan(y) ? x : y)[0];
}

inline pair magnitude(pair x)
{
    return x & 0x7fff7fff;
}

/* Tensor cores */

inline pair transpose(pair x)
{
    return *with_warp(sim::transpose, x);
}

inline void mma_half_k8(pair (&sum)[2], const pair (&a)[2], pair b)
{
    memcpy(sum, with_warp(sim::mma_half_k8, sum[0], sum[1], a[0], a[1], b), sizeof sum);
}

inline void mma_half_k16(pair (&sum)[2], const pair (&a0)[2], const pair (&a1)[2], pair b0, pair b1)
{
    memcpy(sum, with_warp(sim::mma_half_k16, sum[0], sum[1], a0[0], a0[1], a1[0], a1[1], b0, b1), sizeof sum);
}

template <class... Words> void with_float_sums(sim::instruction what, float (&sum)[4], Words... words)
{
    memcpy(sum,
           with_warp(what, float_bits(sum[0]), float_bits(sum[1]), float_bits(sum[2]), float_bits(sum[3]),
                     words...),
           sizeof sum);
}

inline void mma_float_k8(float (&sum)[4], const pair (&a)[2], pair b)
{
    with_float_sums(sim::mma_float_k8, sum, a[0], a[1], b);
}

inline void mma_float_k16(float (&sum)[4], const pair (&a0)[2], const pair (&a1)[2], pair b0, pair b1)
{
    with_float_sums(sim::mma_float_k16, sum, a0[0], a0[1], a1[0], a1[1], b0, b1);
}

inline void mma_e4m3_k32(pair (&sum)[2], const uint32_t (&a0)[2], const uint32_t (&a1)[2], uint32_t b0,
                         uint32_t b1)
{
    memcpy(sum, with_warp(sim::mma_e4m3_k32, sum[0], sum[1], a0[0], a0[1], a1[0], a1[1], b0, b1), sizeof sum);
}

inline uint32_t convert_to_e4m3(pair low, pair high)
{
    auto two = [](pair x) { return sim::narrow_to_code(low_of(x)) | sim::narrow_to_code(high_of(x)) << 8; };
    return two(low) | two(high) << 16;
}

inline pair convert_from_e4m3(uint32_t word, int which)
{
    return sim::narrow(sim::widen_codes(word))[which];
}

inline pair convert_and_back(pair x)
{
    return convert_from_e4m3(convert_to_e4m3(x, 0), 0);
}
