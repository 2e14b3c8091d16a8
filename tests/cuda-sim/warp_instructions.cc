#include "tests/cuda-sim/warp_instructions.h"

#include "engine/gpu/tensor_core.h"
#include "tests/cuda-sim/halves.h"
#include "tests/cuda-sim/machine.h"

namespace sim
{

void shuffle(meeting &lanes)
{
    for (int lane = 0; lane < WARP; lane++)
        lanes.out[lane][0] = lanes.in[lanes.in[lane][1] % WARP][0];
}

void publish(meeting &lanes)
{
    memcpy(lanes.out, lanes.in, sizeof lanes.out);
}

void transpose(meeting &lanes)
{
    auto element = [&](int row, int column) {
        return lanes.in[4 * row + column / 2][0] >> column % 2 * 16 & 0xffff;
    };
    for (int lane = 0; lane < WARP; lane++)
        lanes.out[lane][0] = element(lane % 4 * 2, lane / 4) | element(lane % 4 * 2 + 1, lane / 4) << 16;
}

template <int COUNT> static void unpack(float *values, uint32_t word)
{
    const floats all = COUNT == 2 ? widen(words{word}) : widen_codes(word);
    memcpy(values, &all, COUNT * sizeof(float));
}

/* Each register of A and B holds EACH consecutive channels, and four lanes hold a step of 4 * EACH. */
template <int EACH, int STEPS, bool FLOAT_SUMS = false>
static void mma(meeting &lanes, void (*model)(nr_mma *))
{
    nr_mma m;
    m.depth = 4 * EACH * STEPS;
    for (int lane = 0; lane < WARP; lane++) {
        const int group = lane / 4, member = lane % 4;
        const uint32_t *c = lanes.in[lane], *a = c + (FLOAT_SUMS ? 4 : 2), *b = a + 2 * STEPS;
        for (int r = 0; r < 2; r++) {
            float *sums = &m.sums[group + 8 * r][2 * member];
            if (FLOAT_SUMS)
                memcpy(sums, c + 2 * r, 2 * sizeof(float));
            else
                unpack<2>(sums, c[r]);
        }
        for (int step = 0; step < STEPS; step++) {
            const int channel = (4 * step + member) * EACH;
            float column[EACH];
            unpack<EACH>(&m.a[group][channel], a[2 * step]);
            unpack<EACH>(&m.a[group + 8][channel], a[2 * step + 1]);
            unpack<EACH>(column, b[step]);
            for (int i = 0; i < EACH; i++)
                m.b[channel + i][group] = column[i];
        }
    }
    model(&m);
    for (int lane = 0; lane < WARP; lane++) {
        const float *upper = &m.sums[lane / 4][lane % 4 * 2], *lower = &m.sums[lane / 4 + 8][lane % 4 * 2];
        const floats sums{upper[0], upper[1], lower[0], lower[1]};
        if (FLOAT_SUMS) {
            memcpy(lanes.out[lane], &sums, sizeof sums);
        } else {
            const words halves = narrow(sums);
            memcpy(lanes.out[lane], &halves, sizeof halves);
        }
    }
}

void mma_half_k8(meeting &lanes)
{
    mma<2, 1>(lanes, nr_mma_wide);
}

void mma_half_k16(meeting &lanes)
{
    mma<2, 2>(lanes, nr_mma_wide);
}

void mma_float_k8(meeting &lanes)
{
    mma<2, 1, true>(lanes, nr_mma_wide);
}

void mma_float_k16(meeting &lanes)
{
    mma<2, 2, true>(lanes, nr_mma_wide);
}

void mma_e4m3_k32(meeting &lanes)
{
    static const bool broken = machine().broken == "mma_e4m3";
    mma<4, 2>(lanes, here.capability == 89 ? nr_mma_truncating : nr_mma_wide);
    if (broken)
        std::swap(lanes.out[5][0], lanes.out[5][1]);
}

void store_matrices(meeting &lanes)
{
    for (int row = 0; row < WARP; row++) {
        auto *quad = static_cast<uint32_t *>(reach_shared_as_warp(static_cast<int>(lanes.in[row][4]), true));
        for (int i = 0; i < 4; i++)
            quad[i] = lanes.in[row % 8 * 4 + i][row / 8];
    }
}

/* It is an mma for each eight columns, whose rows are two quads each. */
void wgmma_e4m3(meeting &lanes)
{
    const auto index = static_cast<int>(lanes.in[0][6]), eights = static_cast<int>(4 * lanes.in[0][7]);
    using pair_of_words = uint32_t[2];
    pair_of_words *sums[WARP];
    meeting one;
    for (int lane = 0; lane < WARP; lane++) {
        memcpy(&sums[lane], &lanes.in[lane][4], sizeof(void *));
        memcpy(&one.in[lane][2], lanes.in[lane], 4 * sizeof(uint32_t));
    }
    for (int j = 0; j < eights; j++) {
        for (int row = 0; row < 16; row++) {
            const auto *quad = static_cast<uint32_t *>(reach_shared_as_warp(index + 16 * j + row, false));
            for (int i = 0; i < 4; i++)
                one.in[row % 8 * 4 + i][6 + row / 8] = quad[i];
        }
        for (int lane = 0; lane < WARP; lane++)
            memcpy(one.in[lane], sums[lane][j], sizeof(pair_of_words));
        mma_e4m3_k32(one);
        for (int lane = 0; lane < WARP; lane++)
            memcpy(sums[lane][j], one.out[lane], sizeof(pair_of_words));
    }
}

} // namespace sim
