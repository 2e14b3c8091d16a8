/* PASS_CONVOLVE: a 3x3 convolution with zeros around its input, and what is fused with it. Each backend has
 * kernels of its own for it.
 *
 * `source` has `width` channels and `target` has `height`. `other` is the backend's packing of the weights.
 * `columns` and `rows` are the size at which the convolution itself runs, and are even. Tensors lie as
 * [y][x][channel]. */
#ifndef NR_COMMON_CONVOLUTION_H
#define NR_COMMON_CONVOLUTION_H

#include "shaders/common/maths.h"
#include "shaders/common/pass.h"

/* The bits of `mode`, in the order in which they act. */
#define CONVOLVE_ENLARGES 1   /* the source has half the size, and is doubled bilinearly */
#define CONVOLVE_ACTIVATES 2  /* a leaky ReLU, clamped */
#define CONVOLVE_ADDS 4       /* to what the target holds */
#define CONVOLVE_POOLS 8      /* the target has half the size, and gets the means of 2x2 pixels */
#define TENSORS_ARE_HALVES 16 /* rather than floats; the passes that fill a source take this bit too */

#define ACTIVATION_LEAK 0.01F
#define ACTIVATION_LIMIT 6.0F

/* A layer with at most this many outputs is narrow. Its target always has this many floats for each pixel,
 * with zeros after the outputs, and it neither activates, adds nor pools. */
#define NARROW_OUTPUTS 8

/* The elements from one pixel to the next, which lie 16 bytes apart or a multiple of that. Those after the
 * channels are zeros. */
NR_SHARED int tensor_stride(int channels, int mode)
{
    return (mode & TENSORS_ARE_HALVES) != 0 ? (channels + 7) / 8 * 8 : (channels + 3) / 4 * 4;
}

NR_SHARED uint half_pair(float low, float high)
{
    return half_bits_nearest(clamp_float(low, -65504.0F, 65504.0F)) |
           (half_bits_nearest(clamp_float(high, -65504.0F, 65504.0F)) << 16);
}

/* The rest is what a GPU's kernels and their host agree on. A block of threads makes this many pixels, and
 * stages them in shared memory with their border. */
#define CONVOLVED_COLUMNS 16
#define CONVOLVED_ROWS 8
#define CONVOLVING_THREADS (CONVOLVED_COLUMNS * CONVOLVED_ROWS)
#define STAGED_COLUMNS (CONVOLVED_COLUMNS + 2)
#define STAGED_PIXELS (STAGED_COLUMNS * (CONVOLVED_ROWS + 2))

/* In plain_convolution.h each four of channels has a plane, whose padding spreads them over the banks. */
#define STAGED_PLANE (STAGED_COLUMNS * CONVOLVED_ROWS + 2)

/* The packed weights begin with the bias, as floats. */
#define CONVOLUTION_BIAS_BYTES 512

/* For shaders/cuda/convolution.cuh. A short turn has two slices for each tap, rather than four. */
NR_SHARED bool has_short_turn(int inputs)
{
    return inputs <= 16;
}

NR_SHARED int steps_of_turn(int inputs)
{
    return has_short_turn(inputs) ? 5 : 9;
}

#endif
