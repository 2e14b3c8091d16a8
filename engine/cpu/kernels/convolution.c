/* PASS_CONVOLVE, compiled for one instruction set. The build defines NR_TABLE. */
#include "engine/cpu/convolution.h"

#include "base/util.h"
#include "engine/cpu/kernels/simd.h"
#include "shaders/common/bilinear.h"

/* A run is the pixels whose sums stay in registers. Each value that it loads serves three of them. */
#if defined(NR_SET_avx512) || defined(NR_SET_neon)
enum { RUN = 16 };
#else
enum { RUN = 8 };
#endif

enum { COLUMNS = NR_CONVOLVED_COLUMNS, ROWS = NR_CONVOLVED_ROWS, BLOCK = NR_CHANNEL_BLOCK };

typedef float staged_row[COLUMNS + 2][BLOCK];

static int blocks_of(int channels)
{
    return (channels + BLOCK - 1) / BLOCK;
}

/* Staging */

/* A pixel's last block may be short. It then takes the next pixel's channels along, which no sum reads. */
static void stage_row(const pass_arguments *pass, int block, int left, int y, staged_row to)
{
    const ptrdiff_t stride = tensor_stride(pass->width, 0);
    const float *row = (const float *)pass->source + y * stride * pass->columns + (ptrdiff_t)block * BLOCK;
    for (int i = 0, x = left - 1; i < COLUMNS + 2; i++, x++) {
        if (x < 0 || x >= pass->columns)
            memset(to[i], 0, sizeof to[i]);
        else
            memcpy(to[i], row + x * stride, sizeof to[i]);
    }
}

INLINE vf vf_mixed(vf first, vf second, float share)
{
    return vf_fma(second - first, vf_all(share), first);
}

static void stage_enlarged_row(const pass_arguments *pass, int block, int left, int y, staged_row to)
{
    const int columns = pass->columns / 2;
    const ptrdiff_t stride = pass->width;
    const linear_taps down = taps_around(0.5F * (float)y - 0.25F, pass->rows / 2);
    const float *upper =
        (const float *)pass->source + down.first * stride * columns + (ptrdiff_t)block * BLOCK;
    const float *lower = upper + (down.second - down.first) * stride * columns;
    for (int lane = 0; lane < BLOCK; lane += LANES) {
        vf coarse[COLUMNS / 2 + 2];
        UNROLL
        for (int i = 0; i < COLUMNS / 2 + 2; i++) {
            ptrdiff_t at = clamp_int(left / 2 - 1 + i, 0, columns - 1) * stride + lane;
            coarse[i] = vf_mixed(vf_load(upper + at), vf_load(lower + at), down.share);
        }
        UNROLL
        for (int i = 0; i < COLUMNS + 2; i++)
            vf_store(&to[i][lane], vf_mixed(coarse[i / 2], coarse[i / 2 + 1], i % 2 ? 0.75F : 0.25F));
    }
    if (left == 0)
        memset(to[0], 0, sizeof to[0]);
    if (pass->columns - left <= COLUMNS)
        memset(to[pass->columns - left + 1], 0, sizeof to[0]);
}

static void stage(const pass_arguments *pass, int left, int top, nr_convolution_tile *tile)
{
    for (int row = 0, y = top - 1; row < ROWS + 2; row++, y++) {
        for (int block = 0; block < blocks_of(pass->width); block++) {
            if (y < 0 || y >= pass->rows)
                memset(tile->at[block][row], 0, sizeof(staged_row));
            else if (pass->mode & CONVOLVE_ENLARGES)
                stage_enlarged_row(pass, block, left, y, tile->at[block][row]);
            else
                stage_row(pass, block, left, y, tile->at[block][row]);
        }
    }
}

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

/* Sums `count` staged rows from `first` on, each with its own weights, and returns the weights that follow.
 */
static const float *sum_rows(const nr_staged_rows rows, int inputs, int first, int count,
                             const float *weights, vf start, vf result[restrict COLUMNS])
{
    for (int x = 0; x < COLUMNS; x += RUN) {
        const float *next = weights;
        vf sums[RUN];
        UNROLL
        for (int i = 0; i < RUN; i++)
            sums[i] = start;
        for (int row = first; row < first + count; row++) {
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
    return weights + count * inputs * 3 * BLOCK;
}

INLINE vf activated(const pass_arguments *pass, vf sum)
{
    return pass->mode & CONVOLVE_ACTIVATES ? vf_within(vf_max(sum, sum * ACTIVATION_LEAK), ACTIVATION_LIMIT)
                                           : sum;
}

static const float *weights_of(const pass_arguments *pass, int rows, int output)
{
    const nr_cpu_convolution *layer = (const nr_cpu_convolution *)pass->other;
    return &layer->weights[output / BLOCK * rows * 3 * pass->width * BLOCK + output % BLOCK];
}

static void store_two_rows(const pass_arguments *pass, int output, int left, int y, vf (*rows)[COLUMNS])
{
    const ptrdiff_t stride = pass->height;
    const int count = NR_MIN(COLUMNS, pass->columns - left);
    if (pass->mode & CONVOLVE_POOLS) {
        float *to = (float *)pass->target + (y / 2 * (pass->columns / 2) + left / 2) * stride + output;
        for (int x = 0; x < count; x += 2, to += stride)
            vf_store(to, ((rows[0][x] + rows[0][x + 1]) + (rows[1][x] + rows[1][x + 1])) * 0.25F);
        return;
    }
    for (int row = 0; row < 2; row++) {
        float *to = (float *)pass->target + ((y + row) * pass->columns + left) * stride + output;
        for (int x = 0; x < count; x++, to += stride)
            vf_store(to, pass->mode & CONVOLVE_ADDS ? rows[row][x] + vf_load(to) : rows[row][x]);
    }
}

static void convolve_directly(const pass_arguments *pass, int left, int top, const nr_convolution_tile *tile)
{
    const nr_cpu_convolution *layer = (const nr_cpu_convolution *)pass->other;
    for (int output = 0; output < pass->height; output += LANES) {
        for (int y = 0; y < NR_MIN(ROWS, pass->rows - top); y += 2) {
            vf rows[2][COLUMNS];
            for (int row = 0; row < 2; row++) {
                sum_rows(tile->at, pass->width, y + row, 3, weights_of(pass, 3, output),
                         vf_load(&layer->bias[output]), rows[row]);
                for (int x = 0; x < COLUMNS; x++)
                    rows[row][x] = activated(pass, rows[row][x]);
            }
            store_two_rows(pass, output, left, top + y, rows);
        }
    }
}

static void transform_inputs(nr_convolution_tile *tile, int blocks, int y)
{
    for (int block = 0; block < blocks; block++) {
        for (int i = 0; i < (COLUMNS + 2) * BLOCK; i += LANES) {
            vf in[NR_WINOGRAD_INPUTS];
            UNROLL
            for (int row = 0; row < NR_WINOGRAD_INPUTS; row++)
                in[row] = vf_load((const float *)tile->at[block][y + row] + i);
            const vf even = in[4] - in[2] * 4.0F, odd = in[3] - in[1] * 4.0F;
            const vf near = in[4] - in[2], twice = (in[3] - in[1]) * 2.0F;
            const vf out[NR_WINOGRAD_INPUTS] = {
                (in[0] - in[2]) * 4.0F + near, even + odd, even - odd, near + twice, near - twice,
                (in[5] - in[3]) - twice * 2.0F};
            UNROLL
            for (int row = 0; row < NR_WINOGRAD_INPUTS; row++)
                vf_store((float *)tile->transformed[block][row] + i, out[row]);
        }
    }
}

/* The outputs take the place of the first four rows. */
static void transform_outputs(const pass_arguments *pass, vf rows[NR_WINOGRAD_INPUTS][COLUMNS])
{
    const pass_arguments copy = *pass;
    for (int x = 0; x < COLUMNS; x++) {
        const vf sum = rows[1][x] + rows[2][x], difference = rows[1][x] - rows[2][x];
        const vf far_sum = rows[3][x] + rows[4][x], far_difference = rows[3][x] - rows[4][x];
        rows[0][x] = activated(&copy, rows[0][x] + sum + far_sum);
        rows[1][x] = activated(&copy, difference + far_difference * 2.0F);
        rows[2][x] = activated(&copy, sum + far_sum * 4.0F);
        rows[3][x] = activated(&copy, difference + far_difference * 8.0F + rows[5][x]);
    }
}

static void convolve_transformed(const pass_arguments *pass, int left, int top, nr_convolution_tile *tile)
{
    const nr_cpu_convolution *layer = (const nr_cpu_convolution *)pass->other;
    for (int y = 0; y < NR_MIN(ROWS, pass->rows - top); y += NR_WINOGRAD_OUTPUTS) {
        transform_inputs(tile, blocks_of(pass->width), y);
        for (int output = 0; output < pass->height; output += LANES) {
            vf rows[NR_WINOGRAD_INPUTS][COLUMNS];
            const float *weights = weights_of(pass, NR_WINOGRAD_INPUTS, output);
            /* Row 1 counts once in every output, so it carries the bias. */
            for (int row = 0; row < NR_WINOGRAD_INPUTS; row++)
                weights = sum_rows(tile->transformed, pass->width, row, 1, weights,
                                   row == 1 ? vf_load(&layer->bias[output]) : vf_all(0), rows[row]);
            transform_outputs(pass, rows);
            for (int row = 0; row < NR_MIN(NR_WINOGRAD_OUTPUTS, pass->rows - top - y); row += 2)
                store_two_rows(pass, output, left, top + y + row, rows + row);
        }
    }
}

/* Narrow layers */

enum { BLOCK_VECTORS = BLOCK / LANES };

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
