/* PASS_CONVOLVE. FORM is a workgroup's sixteens of outputs.
 *
 * With cooperative matrices it assumes no lane layout, and so serves every set that has them. A turn stages up
 * to 32 channels of the workgroup's pixels and their border, and each warp multiplies two rows of them. The
 * weights are halves, as [sixteen outputs][sixteen inputs][tap][output][input]. */
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/vulkan/prelude.glsl"

#include "shaders/common/convolution_block.h"
#include "shaders/vulkan/numbers.glsl"

convolution_block this_block()
{
    return convolution_block(workgroup().x * CONVOLVED_COLUMNS, workgroup().y * CONVOLVED_ROWS,
                             workgroup().z * FORM);
}

#if MATRICES

#include "shaders/vulkan/matrix_shape.glsl"

layout(constant_id = ID_WARP_SIZE) const int WARP_SIZE = PLAIN_WARP;
const int THREADS = CONVOLVED_ROWS / 2 * WARP_SIZE;
const int DOWN = 2 * CONVOLVED_COLUMNS / M, ACROSS = 16 * FORM / N;

/* Shared memory holds a turn, and at last the sums. A quad of padding spreads the pixels over the banks. */
const int PIXEL_QUADS = 5, SUMS_QUADS = 4 * FORM + 1;
shared uvec4 shared_quads[FORM == 1 ? STAGED_PIXELS * PIXEL_QUADS : CONVOLVED_ROWS * CONVOLVED_COLUMNS * SUMS_QUADS];

uvec4 input_eight(pass_arguments a, int x, int y, int eight, bool enlarges)
{
    if (!enlarges)
        return quads(a.source).at[(y * a.columns + x) * (tensor_stride(a.width, a.mode) / 8) + eight];
    vec4 low = enlarged_input(a, x, y, 2 * eight), high = enlarged_input(a, x, y, 2 * eight + 1);
    return uvec4(pack_halves(low.xy), pack_halves(low.zw), pack_halves(high.xy), pack_halves(high.zw));
}

void stage_halves(pass_arguments a, int first, bool enlarges)
{
    const int EACH = THREADS / 4, ROUNDS = (STAGED_PIXELS + EACH - 1) / EACH;
    int thread = int(gl_LocalInvocationIndex), eight = first / 8 + thread % 4;
    FOR_LARGE(i, ROUNDS) {
        int pixel = i * EACH + thread / 4;
        int x = this_block().left + pixel % STAGED_COLUMNS - 1, y = this_block().top + pixel / STAGED_COLUMNS - 1;
        if (pixel < STAGED_PIXELS)
            shared_quads[pixel * PIXEL_QUADS + thread % 4] =
                has_input(a, x, y, 8 * eight) ? input_eight(a, x, y, eight, enlarges) : uvec4(0);
    }
}

/* Of the first token of one of this warp's parts, where rows have so many pixels. */
int pixel_of(int down, int columns)
{
    return (2 * int(gl_SubgroupID) + down * M / CONVOLVED_COLUMNS) * columns + down * M % CONVOLVED_COLUMNS;
}

panel_part fetch_weights(pass_arguments a, int channel, int tap, int across)
{
    quads all = quads(a.other);
    int panel = ((this_block().sixteen + across * N / 16) * ((a.width + 15) / 16) + channel / 16) * 9 + tap;
    panel_part result;
    coopMatLoad(result, all.at, CONVOLUTION_BIAS_BYTES / 16 + 32 * panel + across * N % 16 * 2 + channel % 16 / 8,
                2, BY_COLUMNS);
    return result;
}

vec4 summed_four(int thread, int sixteen, int x, int y)
{
    int pixel = (square_y(thread) + y) * CONVOLVED_COLUMNS + square_x(thread) + x;
    return bits_float(shared_quads[pixel * SUMS_QUADS + 4 * sixteen + thread % 4]);
}

void store_squares(pass_arguments a)
{
    for (int thread = int(gl_LocalInvocationIndex); thread < CONVOLVING_THREADS; thread += THREADS) {
        FOR_LARGE(s, FORM) {
            vec4 bias = bias_of(a, this_block().sixteen + s, thread);
            store_square(a, this_block(), s, thread, summed_four(thread, s, 0, 0) + bias,
                         summed_four(thread, s, 1, 0) + bias, summed_four(thread, s, 0, 1) + bias,
                         summed_four(thread, s, 1, 1) + bias);
        }
    }
}

void main()
{
    pass_arguments a = dispatch.pass;
    a.mode |= TENSORS_ARE_HALVES; /* so that the compiler knows */
    sums_part sums[DOWN * ACROSS];
    FOR_LARGE(part, DOWN * ACROSS) sums[part] = sums_part(0);
    [[dont_unroll]] for (int channel = 0; channel < a.width; channel += K) {
        if (channel % 32 == 0) {
            barrier();
            if ((a.mode & CONVOLVE_ENLARGES) != 0)
                stage_halves(a, channel, true);
            else
                stage_halves(a, channel, false);
            barrier();
        }
        FOR_LARGE(tap, 9) {
            panel_part weights[ACROSS];
            FOR_LARGE(across, ACROSS) weights[across] = fetch_weights(a, channel, tap, across);
            FOR_LARGE(down, DOWN) {
                int pixel = pixel_of(down, STAGED_COLUMNS) + tap / 3 * STAGED_COLUMNS + tap % 3;
                operand_part tokens;
                coopMatLoad(tokens, shared_quads, pixel * PIXEL_QUADS + channel % 32 / 8, PIXEL_QUADS, BY_ROWS);
                FOR_LARGE(across, ACROSS) {
                    int part = down * ACROSS + across;
                    sums[part] = coopMatMulAdd(tokens, weights[across], sums[part]);
                }
            }
        }
    }
    barrier();
    FOR_LARGE(part, DOWN * ACROSS)
        coopMatStore(sums[part], shared_quads,
                     pixel_of(part / ACROSS, CONVOLVED_COLUMNS) * SUMS_QUADS + part % ACROSS * N / 4, SUMS_QUADS,
                     BY_ROWS);
    barrier();
    store_squares(a);
}

#else

shared vec4 staged[4 * STAGED_PLANE];

#define load_staged(index) staged[index]
#define store_staged(index, values) staged[index] = values
#include "shaders/common/plain_convolution.h"

void main()
{
    pass_arguments a = dispatch.pass;
    a.mode = EXACT ? a.mode & ~TENSORS_ARE_HALVES : a.mode | TENSORS_ARE_HALVES; /* so that the compiler knows */
    if (EXACT)
        convolve_exactly(a, this_block(), int(gl_LocalInvocationIndex));
    else
        convolve_squares(a, this_block(), int(gl_LocalInvocationIndex), FORM);
}

#endif
