#include "engine/cuda/instructions.h"

#include "engine/cuda/tensor_core.h"
#include "engine/cuda/tensors.h"
#include "engine/gpu/staging.h"
#include "engine/model/synth.h"

#include <stdlib.h>

/* One token to a row, with every half among them. */
enum { TOKENS = 65536 / GROUP_CHANNELS, VALUES = TOKENS * GROUP_CHANNELS };

typedef struct experiment {
    uint16_t halves[TOKENS][GROUP_CHANNELS];
    uint8_t codes[TOKENS][GROUP_CHANNELS];
    uint8_t matrix[GROUP_CHANNELS * GROUP_CHANNELS];
    uint16_t adapter[NR_FEATURES * GROUP_CHANNELS];
    uint16_t results[TOKENS][TRIED_COUNT][GROUP_CHANNELS];
} experiment;

static uint8_t random_code(uint32_t *state)
{
    return nr_float_to_e4m3((float)nr_normal_of(nr_xorshift(state)));
}

static void prepare(experiment *test)
{
    uint32_t state = nr_xorshift_start(1);
    for (size_t i = 0; i < VALUES; i++) {
        test->halves[i / GROUP_CHANNELS][i % GROUP_CHANNELS] = (uint16_t)i;
        test->codes[i / GROUP_CHANNELS][i % GROUP_CHANNELS] = random_code(&state);
    }
    for (size_t i = 0; i < sizeof test->matrix; i++)
        test->matrix[i] = random_code(&state);
    for (size_t i = 0; i < NR_FEATURES * GROUP_CHANNELS; i++)
        test->adapter[i] = nr_float_to_half((float)nr_normal_of(nr_xorshift(&state)));
}

static int run(const nr_cuda_device *device, experiment *test, nr_error *error)
{
    CUdeviceptr base = 0;
    nr_cuda_calls calls = nr_cuda_begin(device, error);
    if (NR_CUDA(&calls, cuMemAlloc, &base, sizeof *test))
        return calls.status;
    const nr_size size = {TILE_SIDE, TOKENS / TILE_SIDE};
    launch_arguments all = {
        .in = nr_cuda_view(base + offsetof(experiment, halves), size, GROUP_CHANNELS, NR_HALF),
        .skip = nr_cuda_view(base + offsetof(experiment, codes), size, GROUP_CHANNELS, NR_E4M3),
        .out =
            nr_cuda_view(base + offsetof(experiment, results), size, TRIED_COUNT * GROUP_CHANNELS, NR_HALF),
        .matrix = nr_device_memory(base + offsetof(experiment, matrix)),
        .parts[NR_ADAPTER] = nr_device_memory(base + offsetof(experiment, adapter))};
    nr_cuda_copy_tensor(&calls, device, all.in, test->halves, NR_TO_DEVICE);
    nr_cuda_copy_tensor(&calls, device, all.skip, test->codes, NR_TO_DEVICE);
    nr_cuda_copy(&calls, device, (CUdeviceptr)all.matrix, test->matrix, sizeof test->matrix, NR_TO_DEVICE);
    nr_cuda_copy(&calls, device, (CUdeviceptr)all.parts[NR_ADAPTER], test->adapter, sizeof test->adapter,
                 NR_TO_DEVICE);
    nr_cuda_launch(&calls, device, NR_KERNEL_instructions, (nr_grid){TOKENS / TILE_TOKENS, 1, 1}, &all);
    nr_cuda_copy_tensor(&calls, device, all.out, test->results, NR_TO_HOST);
    nr_cuda_free(base);
    return calls.status;
}

static int check_conversions(const experiment *test, nr_error *error)
{
    for (size_t i = 0; i < VALUES; i++) {
        size_t token = i / GROUP_CHANNELS, channel = i % GROUP_CHANNELS, row = token % TILE_TOKENS;
        float wanted = nr_e4m3_to_float(nr_float_to_e4m3(nr_half_to_float((uint16_t)i)));
        if (test->results[token][TRIED_CODES][channel] != nr_float_to_half(wanted) ||
            nr_half_to_float(test->results[token][TRIED_OPERAND][channel]) != wanted)
            return nr_fail(error, -ENODEV, "the half 0x%04zx is not rounded to the E4M3 value %g", i, wanted);
        if (test->results[token][TRIED_TRANSPOSE][channel] !=
            test->halves[token - row + channel % TILE_TOKENS][row])
            return nr_fail(error, -ENODEV, "a transposed matrix is in the wrong order");
    }
    return 0;
}

/* The tile of tokens from `token`, and the eight columns from `column`. */
static void fill_mma(nr_mma *m, const experiment *test, int tried, size_t token, size_t column)
{
    *m = (nr_mma){.depth = tried == TRIED_PRODUCT ? GROUP_CHANNELS : NR_FEATURES};
    for (size_t k = 0; k < (size_t)m->depth; k++) {
        for (size_t row = 0; row < NR_MMA_ROWS; row++)
            m->a[row][k] = nr_e4m3_to_float(test->codes[token + row][k]);
        for (size_t n = 0; n < NR_MMA_COLUMNS; n++)
            m->b[k][n] = tried == TRIED_PRODUCT
                             ? nr_e4m3_to_float(test->matrix[nr_e4m3_index(GROUP_CHANNELS, k, column + n)])
                             : nr_half_to_float(test->adapter[nr_half_index(GROUP_CHANNELS, k, column + n)]);
    }
}

typedef struct tally {
    size_t as_wide, as_truncating; /* results with the very bits of each model */
    float largest_miss;
} tally;

static tally compare_products(const experiment *test, int tried)
{
    tally found = {0};
    for (size_t i = 0; i < VALUES / (NR_MMA_ROWS * NR_MMA_COLUMNS); i++) {
        size_t token = i / 4 * NR_MMA_ROWS, column = i % 4 * NR_MMA_COLUMNS;
        nr_mma wide, truncating;
        fill_mma(&wide, test, tried, token, column);
        truncating = wide;
        nr_mma_wide(&wide);
        nr_mma_truncating(&truncating);
        for (size_t row = 0; row < NR_MMA_ROWS; row++) {
            for (size_t n = 0; n < NR_MMA_COLUMNS; n++) {
                float result = nr_half_to_float(test->results[token + row][tried][column + n]);
                float miss = fabsf(result - wide.sums[row][n]);
                found.as_wide += result == nr_round_half(wide.sums[row][n]);
                found.as_truncating += result == truncating.sums[row][n];
                found.largest_miss = fmaxf(found.largest_miss, isnan(miss) ? INFINITY : miss);
            }
        }
    }
    return found;
}

static int check_products(const nr_cuda_device *device, const experiment *test, nr_error *finding,
                          nr_error *error)
{
    /* The sums stay below 32, where halves are 1/64 apart. One misplaced factor misses by about 1. */
    const float limit = 4.0F / 64;
    tally codes = compare_products(test, TRIED_PRODUCT), halves = compare_products(test, TRIED_HALF_PRODUCT);
    float miss = fmaxf(codes.largest_miss, halves.largest_miss);
    if (miss > limit || (device->multiply == NR_MULTIPLY_EXACT && codes.as_truncating != VALUES))
        return nr_fail(error, -ENODEV, "a product misses by %g", miss);
    nr_error_set(finding,
                 "conversions equal; of the products, %.1f%% equal `dot` and %.1f%% a sum rounded once",
                 100.0 * (double)codes.as_truncating / VALUES, 100.0 * (double)codes.as_wide / VALUES);
    return 0;
}

int nr_cuda_try_instructions(void *device, nr_error *finding, nr_error *error)
{
    experiment *test = calloc(1, sizeof *test);
    if (!test)
        return nr_fail_memory(error, "the test");
    prepare(test);
    int status = run(device, test, error);
    if (!status)
        status = check_conversions(test, error);
    if (!status)
        status = check_products(device, test, finding, error);
    free(test);
    return status;
}
