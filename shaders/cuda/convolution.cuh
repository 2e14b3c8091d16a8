/* PASS_CONVOLVE on tensor cores, with float sums.
 *
 * A turn stages up to 32 channels of the block's pixels and their border. A warp has two rows, each of which
 * is the 16 tokens of a multiply: its even pixels, and then its odd ones. Each step takes four *slices*, one
 * for each lane of a token. A slice is eight channels at one tap, so one load brings a lane's part of two
 * multiplies. engine/gpu/convolution.c orders the weights to match. */
#pragma once

#include "shaders/common/convolution_block.h"
#include "shaders/cuda/common.h"
#include "shaders/cuda/fragments.cuh"

DEVICE convolution_block block_of(int sixteens)
{
    return {block_x() * CONVOLVED_COLUMNS, block_y() * CONVOLVED_ROWS, block_z() * sixteens};
}

DEVICE quad enlarged_eight(const pass_arguments &a, int x, int y, int eight)
{
    vec4 low = enlarged_input(a, x, y, 2 * eight), high = enlarged_input(a, x, y, 2 * eight + 1);
    return {{pair_of(low[0], low[1]), pair_of(low[2], low[3]), pair_of(high[0], high[1]),
             pair_of(high[2], high[3])}};
}

/* Each four lanes stage a pixel in each round. */
constexpr int ROUND_PIXELS = CONVOLVING_THREADS / 4,
              ROUNDS = (STAGED_PIXELS + ROUND_PIXELS - 1) / ROUND_PIXELS;

template <bool ENLARGES>
DEVICE quad input_eight(const pass_arguments &a, convolution_block block, int first, int round)
{
    const int pixel = round * ROUND_PIXELS + thread_index() / 4, eight = first / 8 + thread_index() % 4;
    const int x = block.left + pixel % STAGED_COLUMNS - 1, y = block.top + pixel / STAGED_COLUMNS - 1;
    if (pixel >= STAGED_PIXELS || !has_input(a, x, y, 8 * eight))
        return {};
    if (ENLARGES)
        return enlarged_eight(a, x, y, eight);
    return fetch_quad(a.source +
                      ((y * a.columns + x) * (tensor_stride(a.width, a.mode) / 8) + eight) * sizeof(quad));
}

DEVICE void stage_eight(int round, quad halves)
{
    if (const int pixel = round * ROUND_PIXELS + thread_index() / 4; pixel < STAGED_PIXELS)
        store_shared(pixel * STAGED_PIXEL_QUADS + thread_index() % 4, halves);
}

DEVICE void stage_turn(const pass_arguments &a, convolution_block block, int first)
{
    barrier();
    if (a.mode & CONVOLVE_ENLARGES) {
        KEEP_LOOP
        for (int round = 0; round < ROUNDS; round++)
            stage_eight(round, input_eight<true>(a, block, first, round));
    } else {
        /* All are asked for before the first is waited for. */
        quad eights[ROUNDS];
        UNROLL
        for (int round = 0; round < ROUNDS; round++)
            eights[round] = input_eight<false>(a, block, first, round);
        UNROLL
        for (int round = 0; round < ROUNDS; round++)
            stage_eight(round, eights[round]);
    }
    barrier();
}

/* For each eight of sixteen outputs, this lane's slice. */
using step_weights = fragment<2, 4>;

/* [row][eight outputs]: two outputs of the even pixel, and the same of the odd one. */
using sixteen_sums = float[2][2][4];

DEVICE void multiply_slices(float (&sum)[4], const quad &even, const quad &odd, const uint32_t (&weights)[4])
{
    UNROLL
    for (int k = 0; k < 4; k += 2) {
        const pair a0[] = {even.word[k], odd.word[k]}, a1[] = {even.word[k + 1], odd.word[k + 1]};
        if constexpr (CAPABILITY >= 80) {
            mma_float_k16(sum, a0, a1, weights[k], weights[k + 1]);
        } else {
            mma_float_k8(sum, a0, weights[k]);
            mma_float_k8(sum, a1, weights[k + 1]);
        }
    }
}

/* The last step of a short turn reaches past the taps, where the weights are zeros. */
DEVICE int staged_slice(int inputs, int step)
{
    const int slice = 4 * step + thread_index() % 4, shift = has_short_turn(inputs) ? 1 : 2;
    const int tap = smaller_int(slice >> shift, 8), row = (tap >= 3) + (tap >= 6);
    const int pixel =
        (square_y(thread_index()) + row) * STAGED_COLUMNS + square_x(thread_index()) + tap - 3 * row;
    return pixel * STAGED_PIXEL_QUADS + (slice & ((1 << shift) - 1));
}

template <int SIXTEENS>
DEVICE void add_step(sixteen_sums (&sums)[SIXTEENS], int slice, const step_weights (&weights)[SIXTEENS])
{
    UNROLL
    for (int row = 0; row < 2; row++) {
        const int at = slice + row * STAGED_COLUMNS * STAGED_PIXEL_QUADS;
        const quad even = load_shared(at), odd = load_shared(at + STAGED_PIXEL_QUADS);
        UNROLL
        for (int j = 0; j < 2 * SIXTEENS; j++)
            multiply_slices(sums[j / 2][row][j % 2], even, odd, weights[j / 2].at[j % 2]);
    }
}

DEVICE vec4 pixel_of(const sixteen_sums &sums, int row, int odd)
{
    return make_vec4(sums[row][0][2 * odd], sums[row][0][2 * odd + 1], sums[row][1][2 * odd],
                     sums[row][1][2 * odd + 1]);
}

template <int SIXTEENS> DEVICE void convolve_halves(pass_arguments a)
{
    a.mode |= TENSORS_ARE_HALVES; /* so that the compiler knows */
    const convolution_block block = block_of(SIXTEENS);
    const int turn_steps = steps_of_turn(a.width), steps = turn_steps * ((a.width + 31) / 32);
    auto fetch_step = [&](int s, int step) {
        return fetch_fragment<step_weights>(a.other + CONVOLUTION_BIAS_BYTES,
                                            (block.sixteen + s) * steps + smaller_int(step, steps - 1));
    };
    sixteen_sums sums[SIXTEENS] = {};
    step_weights ahead[SIXTEENS];
    UNROLL
    for (int s = 0; s < SIXTEENS; s++)
        ahead[s] = fetch_step(s, 0);
    KEEP_LOOP
    for (int first = 0, done = 0; first < a.width; first += 32, done += turn_steps) {
        stage_turn(a, block, first);
        KEEP_LOOP
        for (int step = 0; step < turn_steps; step++) {
            step_weights weights[SIXTEENS];
            UNROLL
            for (int s = 0; s < SIXTEENS; s++) {
                weights[s] = ahead[s];
                ahead[s] = fetch_step(s, done + step + 1);
            }
            add_step(sums, staged_slice(a.width, step), weights);
        }
    }
    UNROLL
    for (int s = 0; s < SIXTEENS; s++) {
        const vec4 bias = bias_of(a, block.sixteen + s, thread_index());
        store_square(a, block, s, thread_index(), pixel_of(sums[s], 0, 0) + bias,
                     pixel_of(sums[s], 0, 1) + bias, pixel_of(sums[s], 1, 0) + bias,
                     pixel_of(sums[s], 1, 1) + bias);
    }
}

DEVICE void run_convolve16(const launch_arguments &all)
{
    convolve_halves<1>(all.pass);
}

DEVICE void run_convolve32(const launch_arguments &all)
{
    convolve_halves<2>(all.pass);
}

/* Exact precision */

DEVICE vec4 load_staged(int index)
{
    const quad bits = load_shared(index);
    return make_vec4(bits_float(bits.word[0]), bits_float(bits.word[1]), bits_float(bits.word[2]),
                     bits_float(bits.word[3]));
}

DEVICE void store_staged(int index, vec4 values)
{
    store_shared(index, {{float_bits(values[0]), float_bits(values[1]), float_bits(values[2]),
                          float_bits(values[3])}});
}

#include "shaders/common/plain_convolution.h"

DEVICE void run_convolve_exact(const launch_arguments &all)
{
    pass_arguments a = all.pass;
    a.mode &= ~TENSORS_ARE_HALVES;
    convolve_exactly(a, block_of(1), thread_index());
}
