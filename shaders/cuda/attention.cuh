/* One head's attention, in one warp's registers. */
#pragma once

#include "shaders/cuda/tensors.cuh"

/* 64 tokens' keys and values. */
struct key_run {
    panel keys[2], values[2];
};

/* Adds the two halves of each token's pair. */
DEVICE pair fold_pairs(const pair (&token)[2])
{
    return add(permute(token[0], token[1], 0x5410), permute(token[0], token[1], 0x7632));
}

DEVICE pair sum_of_four_lanes(pair x)
{
    x = add(x, shuffle_xor(x, 2));
    return add(x, shuffle_xor(x, 1));
}

DEVICE pair sum_lane_by_lane(pair x)
{
    int first = lane() & ~3;
    pair sum = shuffle(x, first);
    UNROLL
    for (int i = 1; i < 4; i++)
        sum = add(sum, shuffle(x, first + i));
    return sum;
}

/* v * inorm(v) */
DEVICE halves normalised(const halves &v)
{
    pair squares[2];
    UNROLL
    for (int r = 0; r < 2; r++)
        squares[r] = sum_of_four_lanes(add(mul_add(v.at[0][r], v.at[0][r], mul(v.at[2][r], v.at[2][r])),
                                           mul_add(v.at[1][r], v.at[1][r], mul(v.at[3][r], v.at[3][r]))));
    return v * token_scale{inverse_root(fold_pairs(squares))};
}

DEVICE pair sum64(const halves (&e)[2])
{
    pair totals[2];
    UNROLL
    for (int r = 0; r < 2; r++) {
        auto sixteen = [&](int i) { return add(e[i / 2].at[i % 2 * 2][r], e[i / 2].at[i % 2 * 2 + 1][r]); };
        totals[r] = add(add(add(sixteen(0), sixteen(1)), sixteen(2)), sixteen(3));
    }
    if constexpr (EXACT)
        return fold_pairs({sum_lane_by_lane(totals[0]), sum_lane_by_lane(totals[1])});
    return sum_of_four_lanes(fold_pairs(totals));
}

DEVICE halves with_temperature(const halves &q, const launch_arguments &all, int head)
{
    pair temperature = fetch_word(all.parts[NR_TEMPERATURE] + head * sizeof(pair));
    return each(q, [&](pair x) { return mul(x, temperature); });
}

DEVICE panel keys_of(const halves &first, const halves &second)
{
    return as_columns<panel>(quantise(normalised(first)), quantise(normalised(second)));
}

DEVICE panel values_of(const halves &first, const halves &second)
{
    return as_columns<panel>(quantise(transposed(first, second, 0)), quantise(transposed(first, second, 1)));
}

/* One tile's `mixed`, before Q. */
DEVICE halves attend_in_window(const launch_arguments &all, int head, int tile, const halves &q,
                               const key_run &run)
{
    operand query = quantise(with_temperature(normalised(q), all, head));
    halves e[2];
    UNROLL
    for (int i = 0; i < 2; i++) {
        auto bias = fetch_fragment<halves>(all.parts[NR_BIAS], (head * WINDOW_TILES + tile) * 2 + i);
        e[i] = each(dot(query, run.keys[i], bias), [](pair s) { return wexp(s); });
    }
    token_scale share{inverse(sum64(e))};
    halves mixed = dot(quantise_numbers(e[0] * share), run.values[0]);
    return dot(quantise_numbers(e[1] * share), run.values[1], mixed);
}

DEVICE key_run run_of(const halves (&qkv)[WINDOW_TILES][HEAD_GROUPS])
{
    return {{keys_of(qkv[0][KEY], qkv[1][KEY]), keys_of(qkv[2][KEY], qkv[3][KEY])},
            {values_of(qkv[0][VALUE], qkv[1][VALUE]), values_of(qkv[2][VALUE], qkv[3][VALUE])}};
}
