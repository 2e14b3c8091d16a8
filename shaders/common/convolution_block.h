/* What every GPU's PASS_CONVOLVE shares: how a block of threads reads its input and stores its sums.
 *
 * Channels go in fours. Each thread stores a *square* of 2x2 pixels, so that it can pool them, and one four
 * from each of the block's sixteens of outputs. */
#ifndef NR_COMMON_CONVOLUTION_BLOCK_H
#define NR_COMMON_CONVOLUTION_BLOCK_H

#include "shaders/common/convolution.h"

NR_STRUCT(convolution_block)
{
    int left;
    int top;
    int sixteen; /* the first of its outputs */
};

NR_SHARED int square_x(int thread)
{
    return thread / 4 % (CONVOLVED_COLUMNS / 2) * 2;
}

NR_SHARED int square_y(int thread)
{
    return thread / 4 / (CONVOLVED_COLUMNS / 2) * 2;
}

NR_SHARED vec4 four_of(float value)
{
    return make_vec4(value, value, value, value);
}

/* `place` counts the tensor's elements in fours. */
NR_SHARED vec4 load_four(memory tensor, int mode, int place)
{
    return (mode & TENSORS_ARE_HALVES) != 0 ? load_half_pixel(tensor, place) : load_pixel(tensor, place);
}

NR_SHARED void store_four(pass_arguments a, int place, vec4 values)
{
    if ((a.mode & TENSORS_ARE_HALVES) == 0) {
        store_pixel(a.target, place, values);
    } else {
        store_bits(a.target, 8 * place, 4, half_pair(values[0], values[1]));
        store_bits(a.target, 8 * place + 4, 4, half_pair(values[2], values[3]));
    }
}

NR_SHARED vec4 bias_of(pass_arguments a, int sixteen, int thread)
{
    return load_pixel(a.other, 4 * sixteen + thread % 4);
}

/* Elsewhere the input is 0. */
NR_SHARED bool has_input(pass_arguments a, int x, int y, int channel)
{
    return x >= 0 && x < a.columns && y >= 0 && y < a.rows && channel < a.width;
}

NR_SHARED vec4 mixed_fours(vec4 first, vec4 second, float share)
{
    return fma(second - first, four_of(share), first);
}

NR_SHARED vec4 enlarged_input(pass_arguments a, int x, int y, int four)
{
    int fours = tensor_stride(a.width, a.mode) / 4, columns = a.columns / 2;
    int left = (larger_int(x - 1, 0) >> 1) * fours + four;
    int right = smaller_int((x + 1) >> 1, columns - 1) * fours + four;
    int upper = (larger_int(y - 1, 0) >> 1) * columns * fours;
    int lower = smaller_int((y + 1) >> 1, a.rows / 2 - 1) * columns * fours;
    float across = (x & 1) != 0 ? 0.25F : 0.75F, down = (y & 1) != 0 ? 0.25F : 0.75F;
    return mixed_fours(mixed_fours(load_four(a.source, a.mode, upper + left),
                                   load_four(a.source, a.mode, lower + left), down),
                       mixed_fours(load_four(a.source, a.mode, upper + right),
                                   load_four(a.source, a.mode, lower + right), down),
                       across);
}

NR_SHARED float activation(float sum)
{
    return clamp_float(larger(sum, sum * ACTIVATION_LEAK), -ACTIVATION_LIMIT, ACTIVATION_LIMIT);
}

NR_SHARED vec4 activated_four(pass_arguments a, vec4 sums)
{
    return (a.mode & CONVOLVE_ACTIVATES) == 0 ? sums
                                              : make_vec4(activation(sums[0]), activation(sums[1]),
                                                          activation(sums[2]), activation(sums[3]));
}

NR_SHARED void store_output(pass_arguments a, int pixel, int four, vec4 values)
{
    int place = pixel * (a.height / 4) + four;
    if (a.height <= NARROW_OUTPUTS) {
        if (four < NARROW_OUTPUTS / 4)
            store_pixel(a.target, pixel * (NARROW_OUTPUTS / 4) + four, values);
    } else if ((a.mode & CONVOLVE_ADDS) != 0) {
        store_four(a, place, values + load_four(a.target, a.mode, place));
    } else {
        store_four(a, place, values);
    }
}

/* The sums include the bias. Both sides of a tensor are even, so a square is all inside it or all outside. */
NR_SHARED void store_square(pass_arguments a, convolution_block block, int sixteen, int thread, vec4 first,
                            vec4 right, vec4 below, vec4 last)
{
    int x = block.left + square_x(thread), y = block.top + square_y(thread);
    int pixel = y * a.columns + x, four = 4 * (block.sixteen + sixteen) + thread % 4;
    if (x >= a.columns || y >= a.rows)
        return;
    first = activated_four(a, first);
    right = activated_four(a, right);
    below = activated_four(a, below);
    last = activated_four(a, last);
    if ((a.mode & CONVOLVE_POOLS) != 0) {
        store_four(a, (y / 2 * (a.columns / 2) + x / 2) * (a.height / 4) + four,
                   ((first + right) + (below + last)) * 0.25F);
        return;
    }
    store_output(a, pixel, four, first);
    store_output(a, pixel + 1, four, right);
    store_output(a, pixel + a.columns, four, below);
    store_output(a, pixel + a.columns + 1, four, last);
}

#endif
