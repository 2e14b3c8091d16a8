/* The passes around the network, from the shared per-pixel source: one thread for each pixel.
 * It is compiled once for each run_ function, which RUN names: a driver would inline them all before it
 * looked at a specialisation constant. */
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/vulkan/prelude.glsl"

#include "shaders/common/compose.h"
#include "shaders/common/passes.h"
#include "shaders/vulkan/features.glsl"

void run_unpack(frame_parameters p, pass_arguments a, int x, int y)
{
    unpack_pixel(p, x, y);
}

void run_reproject(frame_parameters p, pass_arguments a, int x, int y)
{
    reproject_pixel(p, x, y);
}

void run_features(frame_parameters p, pass_arguments a, int x, int y)
{
    float features[16];
    make_features(features, ivec2(x, y));
    [[unroll]] for (int i = 0; i < 8; i++)
        words_out(args.skip.data).at[8 * (y * args.skip.width + x) + i] =
            packHalf2x16(vec2(features[2 * i], features[2 * i + 1]));
}

void run_compose(frame_parameters p, pass_arguments a, int x, int y)
{
    compose_pixel(p, x, y, load_half_pixel(args.source.data, y * args.source.width + x));
}

void run_pack(frame_parameters p, pass_arguments a, int x, int y)
{
    pack(p, x, y);
}

void run_search(frame_parameters p, pass_arguments a, int x, int y)
{
    search_patch(p, a, x, y);
}

void run_analysis(frame_parameters p, pass_arguments a, int x, int y)
{
    run_analysis_pass(p, a, a.kind, x, y);
}

void run_conditioning(frame_parameters p, pass_arguments a, int x, int y)
{
    run_conditioning_pass(p, a, a.kind, x, y);
}

void run_finishing(frame_parameters p, pass_arguments a, int x, int y)
{
    run_finishing_pass(p, a, a.kind, x, y);
}

void run_interpolation(frame_parameters p, pass_arguments a, int x, int y)
{
    run_interpolation_pass(p, a, a.kind, x, y);
}

void run_tracking(frame_parameters p, pass_arguments a, int x, int y)
{
    run_tracking_pass(p, a, a.kind, x, y);
}

void run_refinement(frame_parameters p, pass_arguments a, int x, int y)
{
    run_refinement_pass(p, a, a.kind, x, y);
}

void run_overlap(frame_parameters p, pass_arguments a, int x, int y)
{
    overlap_tile(p, a, x, y);
}

void main()
{
    int x = workgroup().x * PIXEL_COLUMNS + int(gl_LocalInvocationIndex) % PIXEL_COLUMNS;
    int y = workgroup().y * PIXEL_ROWS + int(gl_LocalInvocationIndex) / PIXEL_COLUMNS;
    pass_arguments a = dispatch.pass;
    frame_parameters p = this_frame;
    if (x < a.columns && y < a.rows && !is_idle(p, a.kind))
        RUN(p, a, x, y);
}
