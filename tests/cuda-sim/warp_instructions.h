/* The instructions that a whole warp shares, from the PTX manual's fragment layouts. */
#pragma once

#include "tests/cuda-sim/threads.h"

namespace sim
{

/* A lane brings a value and the lane to read. */
void shuffle(meeting &lanes);

/* Every lane's words become readable in `out`. */
void publish(meeting &lanes);

void transpose(meeting &lanes);

/* A lane brings its registers of C, A and B, in that order. */
void mma_half_k8(meeting &lanes);
void mma_half_k16(meeting &lanes);
void mma_float_k8(meeting &lanes);
void mma_float_k16(meeting &lanes);
void mma_e4m3_k32(meeting &lanes);

/* Four words, and the place of this lane's row. */
void store_matrices(meeting &lanes);

/* A's four words, the address of the sums in two, the place of the panels, and how many they are. */
void wgmma_e4m3(meeting &lanes);

} // namespace sim
