/* PASS_CONVOLVE on a GPU with no tensor cores, and in exact precision. It sums in the CPU's order.
 *
 * A turn takes one row of the taps and sixteen inputs, which it stages in shared memory. The weights are
 * floats, as [sixteen outputs][row][input][column][output]. Define load_staged and store_staged first.
 */
#ifndef NR_COMMON_PLAIN_CONVOLUTION_H
#define NR_COMMON_PLAIN_CONVOLUTION_H

#include "shaders/common/convolution_block.h"

NR_SHARED int staged_place(int four, int x, int y)
{
    return four * STAGED_PLANE + y * STAGED_COLUMNS + x;
}

NR_SHARED void stage_floats(pass_arguments a, convolution_block block, int thread, int row, int first)
{
    int fours = tensor_stride(a.width, a.mode) / 4, four = first / 4 + thread % 4;
    barrier();
    for (int i = thread / 4; i < CONVOLVED_ROWS * STAGED_COLUMNS; i += CONVOLVING_THREADS / 4) {
        int x = block.left + i % STAGED_COLUMNS - 1, y = block.top + i / STAGED_COLUMNS + row - 1;
        vec4 values = four_of(0.0F);
        if (has_input(a, x, y, 4 * four))
            values = (a.mode & CONVOLVE_ENLARGES) != 0
                         ? enlarged_input(a, x, y, four)
                         : load_four(a.source, a.mode, (y * a.columns + x) * fours + four);
        store_staged(staged_place(thread % 4, i, 0), values);
    }
    barrier();
}

/* In fours, of the first column. */
NR_SHARED int weights_place(pass_arguments a, int sixteen, int row, int channel)
{
    return CONVOLUTION_BIAS_BYTES / 16 + ((3 * sixteen + row) * ((a.width + 15) / 16 * 16) + channel) * 12;
}

/* `sixteens` must be a constant. */
NR_SHARED void convolve_squares(pass_arguments a, convolution_block block, int thread, int sixteens)
{
    vec4 sums[2][4];
    FOR (s, sixteens)
        FOR (i, 4)
            sums[s][i] = bias_of(a, block.sixteen + s, thread);
    for (int row = 0; row < 3; row++) {
        for (int first = 0; first < a.width; first += 4) {
            if (first % 16 == 0)
                stage_floats(a, block, thread, row, first);
            vec4 values[2][4];
            FOR (y, 2)
                FOR (x, 4)
                    values[y][x] =
                        load_staged(staged_place(first / 4 % 4, square_x(thread) + x, square_y(thread) + y));
            FOR (s, sixteens) {
                int place = weights_place(a, block.sixteen + s, row, first) + thread % 4;
                FOR (channel, 4)
                    FOR (column, 3) {
                        vec4 weights = load_pixel(a.other, place + 4 * (3 * channel + column));
                        FOR (i, 4)
                            sums[s][i] =
                                fma(four_of(values[i / 2][i % 2 + column][channel]), weights, sums[s][i]);
                    }
            }
        }
    }
    FOR (s, sixteens)
        store_square(a, block, s, thread, sums[s][0], sums[s][1], sums[s][2], sums[s][3]);
}

/* The CPU sums a narrow layer apart for each place in a sixteen of inputs. Here a thread has one pixel. */
NR_SHARED void convolve_narrow_four(pass_arguments a, convolution_block block, int thread, int four)
{
    int x = thread % CONVOLVED_COLUMNS, y = thread / CONVOLVED_COLUMNS;
    vec4 sums[16];
    FOR (i, 16)
        sums[i] = four_of(0.0F);
    for (int tap = 0; tap < 9 * ((a.width + 15) / 16); tap++) {
        int first = tap / 9 * 16, row = tap / 3 % 3, column = tap % 3;
        int place = weights_place(a, 0, row, first) + 4 * column + four;
        if (column == 0)
            stage_floats(a, block, thread, row, first);
        FOR (part, 4) {
            vec4 values = load_staged(staged_place(part, x + column, y));
            FOR (i, 4)
                sums[4 * part + i] = fma(four_of(values[i]), load_pixel(a.other, place + 12 * (4 * part + i)),
                                         sums[4 * part + i]);
        }
    }
    FOR (i, 4)
        sums[i] = (sums[4 * i] + sums[4 * i + 1]) + (sums[4 * i + 2] + sums[4 * i + 3]);
    if (block.left + x < a.columns && block.top + y < a.rows)
        store_output(a, (block.top + y) * a.columns + block.left + x, four,
                     ((sums[0] + sums[1]) + (sums[2] + sums[3])) + bias_of(a, 0, four));
}

NR_SHARED void convolve_exactly(pass_arguments a, convolution_block block, int thread)
{
    if (a.height > NARROW_OUTPUTS)
        convolve_squares(a, block, thread, 1);
    else
        for (int four = 0; four < NARROW_OUTPUTS / 4; four++)
            convolve_narrow_four(a, block, thread, four);
}

#endif
