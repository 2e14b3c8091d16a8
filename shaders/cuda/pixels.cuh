/* The passes around the network, from the shared per-pixel source: one thread for each pixel. */
#pragma once

#include "shaders/common/compose.h"
#include "shaders/common/passes.h"
#include "shaders/cuda/common.h"
#include "shaders/cuda/features.cuh"

template <class Pass> DEVICE void at_pixel(const launch_arguments &all, Pass pass)
{
    int x = block_x() * LANES + lane(), y = block_y() * PIXEL_ROWS + warp();
    if (x >= all.pass.columns || y >= all.pass.rows)
        return;
    const auto p = load<frame_parameters>(all.frame);
    if (!is_idle(p, all.pass.kind))
        pass(p, x, y);
}

DEVICE void run_unpack(const launch_arguments &all)
{
    at_pixel(all, [](const frame_parameters &p, int x, int y) { unpack_pixel(p, x, y); });
}

DEVICE void run_reproject(const launch_arguments &all)
{
    at_pixel(all, [](const frame_parameters &p, int x, int y) { reproject_pixel(p, x, y); });
}

DEVICE void run_features(const launch_arguments &all)
{
    at_pixel(all, [&](const frame_parameters &p, int x, int y) {
        pixel_features features = features_at(p, x, y);
        memory at = all.skip.data + (y * all.skip.width + x) * sizeof features;
        UNROLL
        for (int i = 0; i < NR_FEATURES / 2; i++)
            store(at + i * sizeof(pair), features.at[i]);
    });
}

DEVICE void run_compose(const launch_arguments &all)
{
    at_pixel(all, [&](const frame_parameters &p, int x, int y) {
        compose_pixel(p, x, y, load_half_pixel(all.source.data, y * all.source.width + x));
    });
}

DEVICE void run_pack(const launch_arguments &all)
{
    at_pixel(all, [](const frame_parameters &p, int x, int y) { pack(p, x, y); });
}

DEVICE void run_search(const launch_arguments &all)
{
    at_pixel(all, [&](const frame_parameters &p, int x, int y) { search_patch(p, all.pass, x, y); });
}

DEVICE void run_analysis(const launch_arguments &all)
{
    at_pixel(all, [&](const frame_parameters &p, int x, int y) {
        run_analysis_pass(p, all.pass, all.pass.kind, x, y);
    });
}

DEVICE void run_conditioning(const launch_arguments &all)
{
    at_pixel(all, [&](const frame_parameters &p, int x, int y) {
        run_conditioning_pass(p, all.pass, all.pass.kind, x, y);
    });
}

DEVICE void run_finishing(const launch_arguments &all)
{
    at_pixel(all, [&](const frame_parameters &p, int x, int y) {
        run_finishing_pass(p, all.pass, all.pass.kind, x, y);
    });
}

DEVICE void run_interpolation(const launch_arguments &all)
{
    at_pixel(all, [&](const frame_parameters &p, int x, int y) {
        run_interpolation_pass(p, all.pass, all.pass.kind, x, y);
    });
}

DEVICE void run_tracking(const launch_arguments &all)
{
    at_pixel(all, [&](const frame_parameters &p, int x, int y) {
        run_tracking_pass(p, all.pass, all.pass.kind, x, y);
    });
}

DEVICE void run_refinement(const launch_arguments &all)
{
    at_pixel(all, [&](const frame_parameters &p, int x, int y) {
        run_refinement_pass(p, all.pass, all.pass.kind, x, y);
    });
}

DEVICE void run_overlap(const launch_arguments &all)
{
    at_pixel(all, [&](const frame_parameters &p, int x, int y) { overlap_tile(p, all.pass, x, y); });
}
