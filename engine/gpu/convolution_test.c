#include "engine/gpu/convolution_test.h"

#include "base/pages.h"
#include "base/util.h"
#include "engine/cpu/device.h"
#include "engine/model/synth.h"

/* Two blocks each way, of which the second is partial. */
enum { COLUMNS = CONVOLVED_COLUMNS + 2, ROWS = CONVOLVED_ROWS + 2, MOST_CHANNELS = 64 };
enum { VALUES = COLUMNS * ROWS * MOST_CHANNELS, WEIGHTS = MOST_CHANNELS * NR_TAPS * MOST_CHANNELS };

/* Each kernel, mode and length of turn. */
static const struct trial {
    uint32_t inputs, outputs;
    int mode;
} trials[] = {
    {9, 64, CONVOLVE_ACTIVATES | CONVOLVE_POOLS},
    {17, 32, CONVOLVE_ACTIVATES | CONVOLVE_ADDS},
    {64, 5, CONVOLVE_ENLARGES},
};

/* What one device works on. */
typedef struct layer_memory {
    alignas(256) uint8_t packed[CONVOLUTION_BIAS_BYTES + WEIGHTS * sizeof(float)];
    uint8_t source[VALUES * sizeof(float)], target[VALUES * sizeof(float)];
} layer_memory;
_Static_assert(sizeof(layer_memory) <= NR_INSTRUCTION_TEST_BYTES, "the experiment fits");

typedef struct convolution_test {
    layer_memory on_cpu, on_gpu;
    float weights[WEIGHTS], bias[MOST_CHANNELS];
} convolution_test;

static float random_half(uint32_t *state, float spread)
{
    return nr_round_half(spread * (float)nr_normal_of(nr_xorshift(state)));
}

/* The values are the same in either mode. */
static void fill_tensor(uint8_t *tensor, uint32_t channels, int mode)
{
    const size_t stride = (size_t)tensor_stride((int)channels, mode),
                 bytes = mode & TENSORS_ARE_HALVES ? 2 : 4;
    uint32_t state = nr_xorshift_start(channels);
    for (size_t i = 0; i < (size_t)COLUMNS * ROWS * channels; i++) {
        float value = random_half(&state, 1);
        nr_store_le(tensor + (i / channels * stride + i % channels) * bytes,
                    bytes == 2 ? nr_float_to_half(value) : nr_float_bits(value), bytes);
    }
}

static pass_arguments prepare(layer_memory *on_host, uint64_t address, const struct trial *trial, int storage)
{
    fill_tensor(on_host->source, trial->inputs, storage);
    fill_tensor(on_host->target, trial->outputs, storage);
    return (pass_arguments){nr_device_memory(address + offsetof(layer_memory, source)),
                            nr_device_memory(address + offsetof(layer_memory, packed)),
                            nr_device_memory(address + offsetof(layer_memory, target)),
                            PASS_CONVOLVE,
                            COLUMNS,
                            ROWS,
                            (int)trial->inputs,
                            (int)trial->outputs,
                            trial->mode | storage};
}

/* Sums have a spread of about 3, so that some reach the activation's limit. */
static nr_convolution random_layer(convolution_test *test, const struct trial *trial)
{
    uint32_t state = nr_xorshift_start(1);
    for (size_t i = 0; i < (size_t)trial->outputs * NR_TAPS * trial->inputs; i++)
        test->weights[i] = random_half(&state, 1 / sqrtf((float)trial->inputs));
    for (size_t i = 0; i < trial->outputs; i++)
        test->bias[i] = random_half(&state, 1);
    return (nr_convolution){trial->inputs, trial->outputs, test->weights, test->bias};
}

static int compare(const convolution_test *test, const struct trial *trial, int storage, nr_error *error)
{
    /* Halves near the results are 1/128 apart. One misplaced factor misses by about 0.2. */
    const float limit = storage ? 1.0F / 64 : 1e-4F;
    const bool in_halves = storage && trial->outputs > NARROW_OUTPUTS;
    const size_t count = (size_t)COLUMNS * ROWS / (trial->mode & CONVOLVE_POOLS ? 4 : 1) *
                         NR_MAX(trial->outputs, (uint32_t)NARROW_OUTPUTS);
    for (int i = 0; i < (int)count; i++) {
        float made = in_halves ? nr_half_to_float((uint16_t)load_bits((memory)test->on_gpu.target, 2 * i, 2))
                               : bits_float(load_bits((memory)test->on_gpu.target, 4 * i, 4));
        float miss = fabsf(made - bits_float(load_bits((memory)test->on_cpu.target, 4 * i, 4)));
        if (!(miss <= limit))
            return nr_fail(
                error, -ENODEV,
                "a convolution on the GPU misses by %g; try another driver or backend, and report this",
                miss);
    }
    return 0;
}

static int run_trial(const nr_instruction_test_target *target, nr_convolution_form form, void *cpu,
                     convolution_test *test, const struct trial *trial, nr_error *error)
{
    const nr_gpu_copier *copier = &target->copier;
    const int storage = target->exact ? 0 : TENSORS_ARE_HALVES;
    memset(test, 0, sizeof *test);
    const nr_convolution layer = random_layer(test, trial);
    const pass_arguments on_cpu = prepare(&test->on_cpu, (uintptr_t)&test->on_cpu, trial, 0),
                         on_gpu = prepare(&test->on_gpu, target->address, trial, storage);
    nr_cpu_pack_convolution(cpu, &layer, test->on_cpu.packed);
    nr_cpu_convolve(cpu, &on_cpu);

    const nr_launch launch = nr_convolution_launch(&on_gpu);
    nr_gpu_pack_convolution(form, &layer, test->on_gpu.packed);
    int status = copier->copy(copier->context, target->address, &test->on_gpu, sizeof test->on_gpu,
                              NR_TO_DEVICE, error);
    if (!status)
        status = target->run(copier->context, &launch, error);
    if (!status)
        status = copier->copy(copier->context, (uintptr_t)on_gpu.target, test->on_gpu.target,
                              sizeof test->on_gpu.target, NR_TO_HOST, error);
    return status ? status : compare(test, trial, storage, error);
}

int nr_run_convolution_test(const nr_instruction_test_target *target, nr_convolution_form form,
                            nr_error *error)
{
    convolution_test *test = nr_pages_allocate(sizeof *test);
    if (!test)
        return nr_fail_memory(error, "the test");
    void *cpu = NULL;
    int status = nr_cpu_open(&(nr_device_options){NR_BACKEND_CPU, .threads = 1, .precision = NR_EXACT},
                             &(nr_device_info){0}, &cpu, error);
    for (size_t i = 0; !status && i < NR_COUNT(trials); i++)
        status = run_trial(target, form, cpu, test, &trials[i], error);
    nr_cpu_close(cpu);
    nr_pages_free(test);
    return status;
}
