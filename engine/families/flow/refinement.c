#include "engine/families/flow/refinement.h"

#include "base/embed.h"
#include "base/util.h"

NR_EMBED(nr_refinement_halves, "engine/families/flow/refinement.bin");

enum {
    PLAIN = CONVOLVE_ACTIVATES,
    ADDING = PLAIN | CONVOLVE_ADDS,
    DOWN = PLAIN | CONVOLVE_POOLS,
    UP = ADDING | CONVOLVE_ENLARGES,
};

/* A U-net. A layer runs `step` times coarser than the places. */
static const struct layer {
    nr_refinement_tensor source, target;
    uint32_t inputs, outputs, step;
    int mode;
} layers[] = {
    {TENSOR_INPUT, TENSOR_HALF, REFINEMENT_INPUTS, 32, 1, PLAIN},
    {TENSOR_HALF, TENSOR_QUARTER, 32, 32, 1, DOWN},
    {TENSOR_QUARTER, TENSOR_INNER_QUARTER, 32, 32, 2, PLAIN},
    {TENSOR_INNER_QUARTER, TENSOR_QUARTER, 32, 32, 2, ADDING},
    {TENSOR_QUARTER, TENSOR_EIGHTH, 32, 64, 2, DOWN},
    {TENSOR_EIGHTH, TENSOR_INNER_EIGHTH, 64, 64, 4, PLAIN},
    {TENSOR_INNER_EIGHTH, TENSOR_EIGHTH, 64, 64, 4, ADDING},
    {TENSOR_EIGHTH, TENSOR_QUARTER, 64, 32, 2, UP},
    {TENSOR_QUARTER, TENSOR_INNER_QUARTER, 32, 32, 2, PLAIN},
    {TENSOR_INNER_QUARTER, TENSOR_QUARTER, 32, 32, 2, ADDING},
    {TENSOR_QUARTER, TENSOR_HALF, 32, 32, 1, UP},
    {TENSOR_HALF, TENSOR_OUTPUT, 32, REFINEMENT_OUTPUTS, 1, 0},
};

static size_t weight_count(const struct layer *layer)
{
    return (size_t)layer->outputs * NR_TAPS * layer->inputs;
}

nr_mapping nr_refinement_weights(void)
{
    return (nr_mapping){(uint8_t *)nr_refinement_halves,
                        (uintptr_t)nr_refinement_halves_end - (uintptr_t)nr_refinement_halves};
}

static nr_convolution read_layer(const void *context, uint32_t index, nr_layer_values *values)
{
    (void)context;
    const uint8_t *halves = nr_refinement_weights().data;
    const struct layer *layer = layers;
    for (; layer < layers + index; layer++)
        halves += 2 * (weight_count(layer) + layer->outputs);
    for (size_t i = 0; values && i < weight_count(layer); i++)
        values->weights[i] = nr_half_at(halves, i);
    for (size_t i = 0; values && i < layer->outputs; i++)
        values->bias[i] = nr_half_at(halves, weight_count(layer) + i);
    return (nr_convolution){layer->inputs, layer->outputs};
}

const nr_layer_source nr_refinement_layers = {NR_COUNT(layers), NULL, read_layer};

void nr_refinement_add(const nr_network *network, nr_pass_list *list, const nr_flow_workspace *all)
{
    const nr_size places = all->places, level = all->sizes[0];
    const int storage = network->device->info.convolves_halves ? TENSORS_ARE_HALVES : 0;
    nr_pass_set_source(nr_pass_add(list, PASS_NOTE_ACCELERATION, places, all->layers, all->notes), level, 0,
                       all->fade);
    nr_pass_set_source(
        nr_pass_add(list, PASS_REFINEMENT_INPUT, places, all->level_copy, all->tensors[TENSOR_INPUT]), level,
        storage, all->notes);
    uint64_t weights = network->buffer.address;
    for (const struct layer *each = layers; each < layers + NR_COUNT(layers); each++) {
        const nr_size size = {places.width / each->step, places.height / each->step};
        nr_pass_set_source(
            nr_pass_add(list, PASS_CONVOLVE, size, all->tensors[each->source], all->tensors[each->target]),
            (nr_size){each->inputs, each->outputs}, each->mode | storage, nr_device_memory(weights));
        weights += nr_layer_bytes(network, each->inputs, each->outputs);
    }
    nr_pass_set_source(nr_pass_add(list, PASS_FIND_CORRECTION, (nr_size){places.width / 4, places.height},
                                   all->tensors[TENSOR_OUTPUT], all->corrections),
                       places, storage, all->notes);
}
