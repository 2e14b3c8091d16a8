/* The shared per-pixel source, compiled for one instruction set. The build defines NR_TABLE. */
#include "engine/cpu/kernels.h"
#include "engine/graph/geometry.h"
#include "engine/model/topology.h"
#include "shaders/common/compose.h"
#include "shaders/common/features.h"
#include "shaders/common/pack.h"
#include "shaders/common/reproject.h"

/* Each loop copies the parameters first: the compiler then knows that no store to a picture changes them. */

static void unpack(const frame_parameters *frame, int y)
{
    const frame_parameters p = *frame;
    for (int x = 0; x < p.width; x++)
        unpack_pixel(p, x, y);
}

static void reproject(const frame_parameters *frame, int y)
{
    const frame_parameters p = *frame;
    for (int x = 0; x < p.width; x++)
        reproject_pixel(p, x, y);
}

static void features(const frame_parameters *restrict frame, int left, int top, nr_values *restrict out,
                     int tile)
{
    enum { NOISE_FEATURES = 3 };
    const int first = tile * NR_TILE;
    for (int t = 0; t < NR_TILE; t++) {
        feature_sources sources = gather_sources(*frame, left + t % NR_TILE_SIDE, top + t / NR_TILE_SIDE);
#pragma GCC unroll 16
        for (int i = NOISE_FEATURES; i < NR_FEATURES; i++)
            out->at[i][first + t] = feature_source(*frame, sources, i);
    }
    for (int t = 0; t < NR_TILE; t++) {
        pixel_noise noise = noise_at(left + t % NR_TILE_SIDE, top + t / NR_TILE_SIDE, frame->index);
        for (int i = 0; i < NOISE_FEATURES; i++)
            out->at[i][first + t] = noise.value[i];
    }
#pragma GCC unroll 16
    for (int i = NOISE_FEATURES; i < NR_FEATURES; i++)
        for (int t = 0; t < NR_TILE; t++)
            out->at[i][first + t] = finish_feature(out->at[i][first + t], i);
}

static void compose(const frame_parameters *frame, int y, const uint16_t *head)
{
    const frame_parameters p = *frame;
    for (int x = 0; x < p.width; x++) {
        const uint16_t *token = head + x / NR_TILE_SIDE * NR_OUTPUTS * NR_TILE +
                                y % NR_TILE_SIDE * NR_TILE_SIDE + x % NR_TILE_SIDE;
        uint16_t halves[NR_OUTPUTS] = {token[0], token[NR_TILE], token[2 * NR_TILE], token[3 * NR_TILE]};
        compose_pixel(p, x, y, load_half_pixel((memory)halves, 0));
    }
}

static void pack(const frame_parameters *frame, int y)
{
    const frame_parameters p = *frame;
    for (int x = 0; x < p.width; x++)
        pack_pixel(p, x, y);

    int row = y >> p.coding.down.shift;
    if (p.coding.subsampled && row << p.coding.down.shift == y)
        for (int column = 0; column << p.coding.across.shift < p.width; column++)
            pack_chroma(p, column, row);
}

const nr_pixel_kernels NR_TABLE = {unpack, reproject, features, compose, pack};
