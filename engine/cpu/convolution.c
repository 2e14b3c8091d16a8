#include "base/util.h"
#include "engine/cpu/device.h"

static void pack_narrow(const nr_convolution *layer, nr_cpu_convolution *to)
{
    const size_t blocks = nr_divide_up(layer->inputs, NR_CHANNEL_BLOCK);
    const float *weight = layer->weights;
    for (size_t output = 0; output < layer->outputs; output++) {
        for (size_t tap = 0; tap < NR_TAPS; tap++) {
            for (size_t input = 0; input < layer->inputs; input++, weight++) {
                const size_t block = input / NR_CHANNEL_BLOCK;
                to->weights[((output * blocks + block) * NR_TAPS + tap) * NR_CHANNEL_BLOCK +
                            input % NR_CHANNEL_BLOCK] = *weight;
                to->read_blocks[output] |= (uint8_t)((*weight != 0) << block);
            }
        }
    }
}

static void pack_wide(const nr_convolution *layer, float *to)
{
    const size_t inputs = layer->inputs;
    for (size_t first = 0; first < layer->outputs; first += NR_CHANNEL_BLOCK)
        for (size_t row = 0; row < 3; row++)
            for (size_t place = 0; place < 3 * inputs; place++)
                for (size_t output = first; output < first + NR_CHANNEL_BLOCK; output++)
                    *to++ = layer->weights[(output * NR_TAPS + 3 * row + place % 3) * inputs + place / 3];
}

/* The nine taps lie `step` apart. */
static float transformed(const float *taps, size_t step, size_t point)
{
    static const double matrix[NR_WINOGRAD_INPUTS][3] = {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4},
                                                         {1, 2, 4}, {1, -2, 4},   {0, 0, 24}};
    const double *down = matrix[point / NR_WINOGRAD_INPUTS], *across = matrix[point % NR_WINOGRAD_INPUTS];
    double sum = 0;
    for (size_t row = 0; row < 3; row++, taps += 3 * step)
        sum += down[row] * (across[0] * taps[0] + across[1] * taps[step] + across[2] * taps[2 * step]);
    return (float)(sum / (24 * 24));
}

static void pack_transformed(const nr_convolution *layer, float *to)
{
    const size_t inputs = layer->inputs;
    for (size_t first = 0; first < layer->outputs; first += NR_CHANNEL_BLOCK)
        for (size_t point = 0; point < NR_WINOGRAD_POINTS; point++)
            for (size_t input = 0; input < inputs; input++)
                for (size_t output = first; output < first + NR_CHANNEL_BLOCK; output++)
                    *to++ = transformed(&layer->weights[output * NR_TAPS * inputs + input], inputs, point);
}

size_t nr_cpu_pack_convolution(void *device, const nr_convolution *layer, uint8_t *packed)
{
    const bool is_narrow = layer->outputs <= NARROW_OUTPUTS;
    const bool transforms = !is_narrow && ((const nr_cpu *)device)->precision == NR_FAST;
    const size_t taps = transforms ? NR_WINOGRAD_POINTS : NR_TAPS;
    nr_cpu_convolution *to = (nr_cpu_convolution *)packed;
    if (to) {
        memcpy(to->bias, layer->bias, layer->outputs * sizeof *to->bias);
        to->is_transformed = transforms;
        if (is_narrow)
            pack_narrow(layer, to);
        else
            (transforms ? pack_transformed : pack_wide)(layer, to->weights);
    }
    size_t count = nr_round_up(layer->inputs, NR_CHANNEL_BLOCK) * taps * layer->outputs;
    return nr_round_up(sizeof *to + count * sizeof(float), 256);
}

/* A task takes a few tiles in a row, which share pages and cache lines. */
enum { MOST_TILES_PER_TASK = 8, TASKS_PER_THREAD = 16 };

typedef struct convolution_run {
    const nr_cpu *cpu;
    const pass_arguments *pass;
    size_t across, tiles, tiles_per_task;
} convolution_run;

static void run_tiles(void *context, size_t task, uint32_t worker)
{
    const convolution_run *run = context;
    for (size_t i = task * run->tiles_per_task; i < NR_MIN((task + 1) * run->tiles_per_task, run->tiles); i++)
        run->cpu->convolve(run->pass, (int)(i % run->across) * NR_CONVOLVED_COLUMNS,
                           (int)(i / run->across) * NR_CONVOLVED_ROWS, &run->cpu->workers[worker].tile);
}

void nr_cpu_convolve(const nr_cpu *cpu, const pass_arguments *pass)
{
    convolution_run run = {cpu, pass, nr_divide_up((size_t)pass->columns, NR_CONVOLVED_COLUMNS)};
    run.tiles = run.across * nr_divide_up((size_t)pass->rows, NR_CONVOLVED_ROWS);
    run.tiles_per_task = NR_MIN(run.tiles / cpu->threads / TASKS_PER_THREAD + 1, (size_t)MOST_TILES_PER_TASK);
    nr_pool_run(cpu->pool, nr_divide_up(run.tiles, run.tiles_per_task), run_tiles, &run);
}
