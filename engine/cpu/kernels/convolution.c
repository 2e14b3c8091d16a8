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

enum {
    COLUMNS = NR_CONVOLVED_COLUMNS,
    ROWS = NR_CONVOLVED_ROWS,
    BLOCK = NR_CHANNEL_BLOCK,
    BLOCK_VECTORS = BLOCK / LANES
};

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

INLINE vf activated(const pass_arguments *pass, vf sum)
{
    return pass->mode & CONVOLVE_ACTIVATES ? vf_within(vf_max(sum, sum * ACTIVATION_LEAK), ACTIVATION_LIMIT)
                                           : sum;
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

/* Wide layers, transformed */

enum { SIDE = NR_WINOGRAD_OUTPUTS, POINTS = NR_WINOGRAD_INPUTS, SQUARES_ACROSS = COLUMNS / SIDE };

/* The squares whose sums stay in registers: enough to hide the latency of a multiply-add. */
enum { SQUARES_AT_ONCE = LANES == BLOCK ? 8 : 4 };

/* On one axis. The steps are in floats. */
INLINE void transform_inputs(const float *from, ptrdiff_t from_step, float *to, ptrdiff_t to_step)
{
    vf in[POINTS];
    UNROLL
    for (int i = 0; i < POINTS; i++)
        in[i] = vf_load(from + i * from_step);
    const vf even = vf_fma(in[2], vf_all(-4), in[4]), odd = vf_fma(in[1], vf_all(-4), in[3]);
    const vf near = in[4] - in[2], inner = in[3] - in[1];
    const vf out[POINTS] = {vf_fma(in[0] - in[2], vf_all(4), near),
                            even + odd,
                            even - odd,
                            vf_fma(inner, vf_all(2), near),
                            vf_fma(inner, vf_all(-2), near),
                            vf_fma(inner, vf_all(-4), in[5] - in[3])};
    UNROLL
    for (int i = 0; i < POINTS; i++)
        vf_store(to + i * to_step, out[i]);
}

INLINE void transform_outputs(const float *from, ptrdiff_t step, vf out[SIDE])
{
    vf in[POINTS];
    UNROLL
    for (int i = 0; i < POINTS; i++)
        in[i] = vf_load(from + i * step);
    const vf sum = in[1] + in[2], difference = in[1] - in[2];
    const vf far_sum = in[3] + in[4], far_difference = in[3] - in[4];
    out[0] = in[0] + sum + far_sum;
    out[1] = vf_fma(far_difference, vf_all(2), difference);
    out[2] = vf_fma(far_sum, vf_all(4), sum);
    out[3] = vf_fma(far_difference, vf_all(8), difference) + in[5];
}

enum { POINT_STEP = NR_WINOGRAD_SQUARES * BLOCK };

static void transform_tile(nr_convolution_tile *tile, int inputs)
{
    for (int input = 0; input < inputs; input += LANES) {
        const int block = input / BLOCK, lane = input % BLOCK;
        for (int y = 0; y < ROWS; y += SIDE) {
            vf rows[POINTS][COLUMNS + 2];
            for (int x = 0; x < COLUMNS + 2; x++)
                transform_inputs(&tile->at[block][y][x][lane], (COLUMNS + 2) * BLOCK, (float *)&rows[0][x],
                                 (COLUMNS + 2) * LANES);
            for (int row = 0; row < POINTS; row++)
                for (int x = 0; x < COLUMNS; x += SIDE)
                    transform_inputs(
                        (const float *)&rows[row][x], LANES,
                        &tile->transformed[block][row * POINTS][y / SIDE * SQUARES_ACROSS + x / SIDE][lane],
                        POINT_STEP);
        }
    }
}

/* A block of outputs at one point, for some squares from `first` on. */
INLINE void sum_point(nr_convolution_tile *tile, int inputs, int point, int first, const float *weights)
{
    vf sums[SQUARES_AT_ONCE][BLOCK_VECTORS] = {0};
    for (int block = 0; block < blocks_of(inputs); block++) {
        const float *at = tile->transformed[block][point][first],
                    *end = at + NR_MIN(BLOCK, inputs - block * BLOCK);
#pragma GCC unroll 4
        for (; at < end; at++, weights += BLOCK) {
            UNROLL
            for (int i = 0; i < SQUARES_AT_ONCE; i++) {
                UNROLL
                for (int part = 0; part < BLOCK_VECTORS; part++)
                    sums[i][part] =
                        vf_fma(vf_all(at[i * BLOCK]), vf_load(weights + part * LANES), sums[i][part]);
            }
        }
    }
    UNROLL
    for (int i = 0; i < SQUARES_AT_ONCE; i++) {
        UNROLL
        for (int part = 0; part < BLOCK_VECTORS; part++)
            vf_store(&tile->products[point][first + i][part * LANES], sums[i][part]);
    }
}

/* LANES outputs of the squares whose top is row `y` of the tile. */
static void store_squares(const pass_arguments *given, int output, int left, int top, int y,
                          const nr_convolution_tile *tile)
{
    const pass_arguments pass = *given;
    const vf bias = vf_load(&((const nr_cpu_convolution *)pass.other)->bias[output]);
    vf across[POINTS][COLUMNS], rows[SIDE][COLUMNS];
    for (int row = 0; row < POINTS; row++)
        for (int x = 0; x < COLUMNS; x += SIDE)
            transform_outputs(
                &tile->products[row * POINTS][y / SIDE * SQUARES_ACROSS + x / SIDE][output % BLOCK],
                POINT_STEP, &across[row][x]);
    for (int x = 0; x < COLUMNS; x++) {
        vf column[SIDE];
        transform_outputs((const float *)&across[0][x], COLUMNS * LANES, column);
        UNROLL
        for (int row = 0; row < SIDE; row++)
            rows[row][x] = activated(&pass, column[row] + bias);
    }
    for (int row = 0; row < NR_MIN(SIDE, pass.rows - top - y); row += 2)
        store_two_rows(given, output, left, top + y + row, rows + row);
}

/* Staging would wait for memory, so a tile asks for the next one's rows between its sums, a part at a time.
 */
INLINE void prefetch_part(const pass_arguments *pass, int left, int y, int part, int parts)
{
    if (pass->mode & CONVOLVE_ENLARGES || y < 0 || y >= pass->rows || left + 2 * COLUMNS > pass->columns)
        return;
    const ptrdiff_t stride = tensor_stride(pass->width, 0);
    const float *next = (const float *)pass->source + (y * pass->columns + left + COLUMNS) * stride;
    for (int i = part * BLOCK; i < COLUMNS * stride; i += parts * BLOCK)
        __builtin_prefetch(next + i, 0, 2);
}

static void convolve_transformed(const pass_arguments *pass, int left, int top, nr_convolution_tile *tile)
{
    enum { ROUNDS = NR_WINOGRAD_POINTS / (ROWS + 2) };
    const float *weights = ((const nr_cpu_convolution *)pass->other)->weights;
    const int inputs = pass->width, blocks = pass->height / BLOCK;
    transform_tile(tile, inputs);
    for (int block = 0; block < blocks; block++) {
        for (int point = 0; point < NR_WINOGRAD_POINTS; point++, weights += inputs * BLOCK) {
            if (point < ROUNDS * (ROWS + 2))
                prefetch_part(pass, left, top - 1 + point / ROUNDS, block * ROUNDS + point % ROUNDS,
                              blocks * ROUNDS);
            for (int first = 0; first < NR_WINOGRAD_SQUARES; first += SQUARES_AT_ONCE)
                sum_point(tile, inputs, point, first, weights);
        }
        for (int y = 0; y < NR_MIN(ROWS, pass->rows - top); y += SIDE)
            for (int output = block * BLOCK; output < (block + 1) * BLOCK; output += LANES)
                store_squares(pass, output, left, top, y, tile);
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
