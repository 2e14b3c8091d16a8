/* `dot` and `dot16` of docs/network.md in software, on the fragments that a tensor core would take. */
#pragma once

#include "shaders/cuda/numbers.cuh"

constexpr uint32_t FLOAT_EXPONENT_BITS = 0x7f800000;

/* 2^exponent(v), at least `least`; or 0 for a zero, which takes no part. */
DEVICE float leading_power(float v, float least)
{
    uint32_t power = float_bits(v) & FLOAT_EXPONENT_BITS;
    return bits_float(power > float_bits(least) || power == 0 ? power : float_bits(least));
}

/* `dot` takes 16 channels at a time, and `dot16` eight. This returns a float that rounds to their new sum. */
template <int COUNT> DEVICE float add_products(float sum, const float (&a)[COUNT], const float (&w)[COUNT])
{
    constexpr int BITS = COUNT == 16 ? 13 : 24;
    constexpr float LEAST = COUNT == 16 ? 0x1p-6F : 0x1p-14F;
    uint32_t largest = float_bits(leading_power(sum, 0x1p-14F));
    UNROLL
    for (int k = 0; k < COUNT; k++) {
        uint32_t power = float_bits(leading_power(a[k], LEAST) * leading_power(w[k], LEAST));
        largest = power > largest ? power : largest;
    }
    /* An infinity or a NaN decides the result as in any sum. Only halves can be one. */
    float plain = sum;
    UNROLL
    for (int k = 0; k < COUNT && COUNT == 8; k++)
        plain += a[k] * w[k];
    if (largest == 0 || (float_bits(plain) & FLOAT_EXPONENT_BITS) == FLOAT_EXPONENT_BITS)
        return plain + 0;

    uint32_t step = largest - (BITS << 23);
    float per_step = bits_float((254U << 23) - step);
    int multiples = static_cast<int>(sum * per_step);
    UNROLL
    for (int k = 0; k < COUNT; k++)
        multiples += static_cast<int>(a[k] * w[k] * per_step);

    /* Bits that a float cannot hold are folded into one that it can, so that only H rounds. */
    if (BITS > 16 && (multiples >= 1 << 24 || multiples <= -(1 << 24)) && (multiples & 0x7f) != 0)
        multiples = (multiples & ~0x7f) | 0x80;
    return static_cast<float>(multiples) * bits_float(step);
}

/* One step of a product on 16 tokens and eight columns: a lane's sums, and its share of the factors. */
template <int PAIRS> struct dot_step {
    pair sums[2];
    pair factors[3][PAIRS]; /* of its two tokens, and of its column */
};

struct two_pairs {
    pair at[2];
};

/* Four lanes hold a token's or a column's channels. Their order does not matter to an exact sum. This and the
 * next are out of line, or each kernel would hold hundreds of copies. */
template <int PAIRS> DEVICE_CALL two_pairs exact_step(dot_step<PAIRS> step)
{
    constexpr int SHARE = 2 * PAIRS;
    float own[3][SHARE];
    UNROLL
    for (int i = 0; i < 3 * PAIRS; i++) {
        own[i / PAIRS][i % PAIRS * 2] = low_of(step.factors[i / PAIRS][i % PAIRS]);
        own[i / PAIRS][i % PAIRS * 2 + 1] = high_of(step.factors[i / PAIRS][i % PAIRS]);
    }
    const across_warp<3, SHARE> all{own};

    KEEP_LOOP
    for (int column = 0; column < 2; column++) {
        float a[4 * SHARE], w[4 * SHARE];
        all.gather(w, 2 * (lane() % 4) + column, 2);
        UNROLL
        for (int r = 0; r < 2; r++) {
            all.gather(a, lane() / 4, r);
            /* The halves change places, so after both columns they are in order again. */
            step.sums[r] = pair_of(high_of(step.sums[r]), add_products(low_of(step.sums[r]), a, w));
        }
    }
    return {{step.sums[0], step.sums[1]}};
}

DEVICE_CALL halves exact_dot(halves sums, codes a, code_panel w)
{
    UNROLL
    for (int h = 0; h < 2; h++) {
        dot_step<2> step = {
            {},
            {{decode(a.at[h][0], 0), decode(a.at[h][0], 1)}, {decode(a.at[h][1], 0), decode(a.at[h][1], 1)}}};
        UNROLL
        for (int j = 0; j < 4; j++) {
            UNROLL
            for (int i = 0; i < 2; i++) {
                step.sums[i] = sums.at[j][i];
                step.factors[2][i] = decode(w.at[j][h], i);
            }
            two_pairs result = exact_step(step);
            sums.at[j][0] = result.at[0];
            sums.at[j][1] = result.at[1];
        }
    }
    return sums;
}

/* Eight channels. Adding +0 turns a sum that has rounded to -0 into +0. */
DEVICE void exact_dot16(pair (&sum)[2], const pair (&a)[2], pair w)
{
    two_pairs result = exact_step<1>({{sum[0], sum[1]}, {{a[0]}, {a[1]}, {w}}});
    sum[0] = add(result.at[0], 0);
    sum[1] = add(result.at[1], 0);
}
