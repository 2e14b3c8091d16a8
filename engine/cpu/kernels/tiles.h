/* Kernels at the two ends of a block: tensors in and out, skips, and changes of level. */
#pragma once

#include "engine/cpu/kernels/rounding.h"

static void load_e4m3(nr_values *out, int tile, const uint8_t *codes)
{
    for (int c = 0; c < NR_GROUP; c++)
        for (int t = 0; t < NR_TILE; t += LANES)
            vf_store(&out->at[c][tile * NR_TILE + t], vf_load_e4m3(codes + c * NR_TILE + t));
}

static void store_e4m3(uint8_t *codes, const nr_values *in, int tile)
{
    for (int c = 0; c < NR_GROUP; c++)
        for (int t = 0; t < NR_TILE; t += LANES)
            vf_store_e4m3(codes + c * NR_TILE + t, Q(vf_load(&in->at[c][tile * NR_TILE + t])));
}

static void load_half(nr_values *out, int tile, const uint16_t *halves, int channels)
{
    for (int c = 0; c < channels; c++)
        for (int t = 0; t < NR_TILE; t += LANES)
            vf_store(&out->at[c][tile * NR_TILE + t], vf_load_half(halves + c * NR_TILE + t));
}

static void store_half(uint16_t *halves, const nr_values *in, int tile, int channels)
{
    for (int c = 0; c < channels; c++) {
        for (int t = 0; t < NR_TILE; t += LANES) {
            vf x = vf_load(&in->at[c][tile * NR_TILE + t]);
            vf_store_half(halves + c * NR_TILE + t, NR_KERNELS_EXACT ? x : vf_within(x, NR_HALF_MAX));
        }
    }
}

static void scale(nr_values *values, const float *scales, int tokens)
{
    for (int t = 0; t < tokens; t += LANES) {
        UNROLL
        for (int c = 0; c < NR_GROUP; c++)
            vf_store(&values->at[c][t], H(vf_load(&values->at[c][t]) * scales[c]));
    }
}

static void merge(nr_values *values, const nr_values *skip, const float *scales, int tokens)
{
    for (int t = 0; t < tokens; t += LANES)
        for (int c = 0; c < NR_GROUP; c++)
            vf_store(&values->at[c][t],
                     H_fma(vf_load(&skip->at[c][t]), vf_all(scales[c]), vf_load(&values->at[c][t])));
}

static void upsample(nr_values *out, const nr_values *coarse, int tile, int quarter)
{
    static const alignas(64)
        uint32_t in_first_quarter[NR_TILE] = {0, 0, 1, 1, 0, 0, 1, 1, 4, 4, 5, 5, 4, 4, 5, 5};
    const uint32_t corner = (uint32_t)(quarter / 2 * 8 + quarter % 2 * 2);
    for (int t = 0; t < NR_TILE; t += LANES) {
        /* The sources of one vector always lie in one vector. */
        vu sources = vu_load(in_first_quarter + t) + corner;
        int from = (int)sources[0] / LANES * LANES;
        for (int c = 0; c < NR_GROUP; c++)
            vf_store(&out->at[c][tile * NR_TILE + t],
                     vf_permute(vf_load(&coarse->at[c][tile * NR_TILE + from]), sources));
    }
}

/* The sums of horizontal neighbours, with each put next to the one from the row below. */
INLINE vf pair_sums(const float *tokens)
{
    static const alignas(64)
        uint32_t by_column[NR_TILE] = {0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15};
    vf a = vf_load(tokens), b = vf_load(tokens + LANES);
    return vf_permute(H(vf_even(a, b) + vf_odd(a, b)), vu_load(by_column));
}

static void pool(uint8_t codes[NR_GROUP][NR_TILE], const nr_values *in)
{
    for (int c = 0; c < NR_GROUP; c++) {
        for (int t = 0; t < NR_UNIT; t += 4 * LANES) {
            vf a = pair_sums(&in->at[c][t]), b = pair_sums(&in->at[c][t + 2 * LANES]);
            vf_store_e4m3(&codes[c][t / 4], Q(H(H(vf_even(a, b) + vf_odd(a, b)) * 0.25F)));
        }
    }
}
