/* PASS_CONVOLVE, compiled for one instruction set. The build defines NR_TABLE. */
#include "engine/cpu/kernels/winograd.h"

/* A run is the pixels whose sums stay in registers. Each value that it loads serves three of them. */
#if defined(NR_SET_avx512) || defined(NR_SET_neon)
enum { RUN = 16 };
#else
enum { RUN = 8 };
#endif

/* Adds one row of three taps to a run. `at` is the first of its RUN + 2 pixels: a float of each that all
 * lanes share, or else a vector. */
INLINE void add_taps(vf sums[RUN], const float *at, bool broadcasts, const float *weights)
{
    const vf taps[3] = {vf_load(weights), vf_load(weights + BLOCK), vf_load(weights + 2 * BLOCK)};
    UNROLL
    for (int x = 0; x < RUN + 2; x++) {
        const vf value = broadcasts ? vf_all(at[x * BLOCK]) : vf_load(at + x * BLOCK);
        UNROLL
        for (int tap = 0; tap < 3; tap++)
            if (x - tap >= 0 && x - tap < RUN)
                sums[x - tap] = vf_fma(value, taps[tap], sums[x - tap]);
    }
}

/* Wide layers */

/* One row of LANES outputs, from the staged rows from `first` on. */
static void sum_row(const nr_staged_rows rows, int inputs, int first, const float *weights, vf bias,
                    vf result[restrict COLUMNS])
{
    for (int x = 0; x < COLUMNS; x += RUN) {
        const float *next = weights;
        vf sums[RUN];
        UNROLL
        for (int i = 0; i < RUN; i++)
            sums[i] = bias;
        for (int row = first; row < first + 3; row++) {
            for (int block = 0; block < blocks_of(inputs); block++) {
                const float *at = rows[block][row][x], *end = at + NR_MIN(BLOCK, inputs - block * BLOCK);
                for (; at < end; at++, next += 3 * BLOCK)
                    add_taps(sums, at, true, next);
            }
        }
        UNROLL
        for (int i = 0; i < RUN; i++)
            result[x + i] = sums[i];
    }
}

static void convolve_directly(const pass_arguments *pass, int left, int top, const nr_convolution_tile *tile)
{
    const nr_cpu_convolution *layer = (const nr_cpu_convolution *)pass->other;
    for (int output = 0; output < pass->height; output += LANES) {
        const float *weights =
            &layer->weights[output / BLOCK * NR_TAPS * pass->width * BLOCK + output % BLOCK];
        for (int y = 0; y < NR_MIN(ROWS, pass->rows - top); y += 2) {
            vf rows[2][COLUMNS];
            for (int row = 0; row < 2; row++) {
                sum_row(tile->at, pass->width, y + row, weights, vf_load(&layer->bias[output]), rows[row]);
                for (int x = 0; x < COLUMNS; x++)
                    rows[row][x] = activated(pass, rows[row][x]);
            }
            store_two_rows(pass, output, left, top + y, rows);
        }
    }
}

/* Narrow layers */

/* Leaves each pixel with a sum for each place in a block of inputs. */
INLINE void sum_narrow_run(const pass_arguments *pass, const nr_convolution_tile *tile, int output, int x,
                           int y, int part, vf result[COLUMNS * BLOCK_VECTORS])
{
    const nr_cpu_convolution *layer = (const nr_cpu_convolution *)pass->other;
    const int blocks = blocks_of(pass->width);
    vf sums[RUN] = {0};
    for (int block = 0; block < blocks; block++) {
        const float *weights = &layer->weights[(output * blocks + block) * NR_TAPS * BLOCK + part * LANES];
        for (int row = 0; layer->read_blocks[output] >> block & 1 && row < 3; row++, weights += 3 * BLOCK)
            add_taps(sums, &tile->at[block][y + row][x][(ptrdiff_t)part * LANES], false, weights);
    }
    UNROLL
    for (int i = 0; i < RUN; i++)
        result[(x + i) * BLOCK_VECTORS + part] = sums[i];
}

/* Adds neighbouring floats, which makes `count` vectors of twice as many. */
INLINE void add_neighbours(vf *sums, int count)
{
    UNROLL
    for (ptrdiff_t i = 0; i < count; i++)
        sums[i] = vf_even(sums[2 * i], sums[2 * i + 1]) + vf_odd(sums[2 * i], sums[2 * i + 1]);
}

static void convolve_narrow(const pass_arguments *pass, int left, int top, const nr_convolution_tile *tile)
{
    const nr_cpu_convolution *layer = (const nr_cpu_convolution *)pass->other;
    for (int y = 0; y < NR_MIN(ROWS, pass->rows - top); y++) {
        alignas(64) float outputs[NARROW_OUTPUTS][COLUMNS] = {0};
        for (int output = 0; output < pass->height; output++) {
            vf sums[COLUMNS * BLOCK_VECTORS];
            for (int part = 0; part < BLOCK_VECTORS; part++)
                for (int x = 0; x < COLUMNS; x += RUN)
                    sum_narrow_run(pass, tile, output, x, y, part, sums);
            add_neighbours(sums, 8 * BLOCK_VECTORS);
            add_neighbours(sums, 4 * BLOCK_VECTORS);
            add_neighbours(sums, 2 * BLOCK_VECTORS);
            add_neighbours(sums, BLOCK_VECTORS);
            for (ptrdiff_t i = 0; i < BLOCK_VECTORS; i++)
                vf_store(&outputs[output][i * LANES], sums[i] + layer->bias[output]);
        }
        alignas(64) float pixels[COLUMNS][NARROW_OUTPUTS];
        for (int x = 0; x < COLUMNS; x++)
            for (int output = 0; output < NARROW_OUTPUTS; output++)
                pixels[x][output] = outputs[output][x];
        memcpy(pass->target + sizeof *pixels * (size_t)((top + y) * pass->columns + left), pixels,
               sizeof *pixels * (size_t)NR_MIN(COLUMNS, pass->columns - left));
    }
}

nr_convolver NR_TABLE;

void NR_TABLE(const pass_arguments *pass, int left, int top, nr_convolution_tile *scratch)
{
    stage(pass, left, top, scratch);
    if (pass->height <= NARROW_OUTPUTS)
        convolve_narrow(pass, left, top, scratch);
    else if (((const nr_cpu_convolution *)pass->other)->is_transformed)
        convolve_transformed(pass, left, top, scratch);
    else
        convolve_directly(pass, left, top, scratch);
}
