/* The frame generation network of DLSS, as convolutions and the passes between them. */
#include "base/util.h"
#include "engine/families/convolutions.h"
#include "engine/families/generation/layers.h"
#include "shaders/common/two_blocks.h"

#define VENDOR_ANCHOR "4ee053756689bbcf925e7bbc36fe40e7c572b5e2188bba7951e6d57e44b500d6"

enum { TRUNK_LAYERS = 8, HEADS = 3, FIELD_CHANNELS = 5, NO_INPUT = -1 };

/* The channels that are always 0 are left out of the inputs. So is the second block's colour, with its head,
 * since nothing reads it. */
typedef struct block {
    uint32_t first_layer, stems, heads, outputs, inputs;
    uint8_t input_channels[SECOND_INPUTS];
} block;

static const block blocks[] = {
    {0, 3, HEADS, NARROW_OUTPUTS, FIRST_INPUTS, {0, 1, 2, 3, 4, 5, 6, 7, 9}},
    {15,
     2,
     HEADS - 1,
     FIELD_CHANNELS,
     SECOND_INPUTS,
     {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 15, 16, 17}},
};

/* What runs as one convolution: a layer of the stem or the trunk, all the heads, or the output. */
typedef struct stage {
    const nr_generation_layer *layer;
    const uint8_t *input_channels; /* or NULL for all */
    uint32_t inputs, outputs;
    int mode;
} stage;

static uint32_t stage_count(const block *in)
{
    return in->stems + TRUNK_LAYERS + 2;
}

static stage stage_of(const block *in, uint32_t index)
{
    const uint32_t heads = in->stems + TRUNK_LAYERS;
    const nr_generation_layer *layer =
        &nr_generation_layers[in->first_layer + (index > heads ? heads + HEADS : index)];
    stage made = {layer, NULL, layer->inputs, layer->outputs, CONVOLVE_ACTIVATES};
    if (index == 0) {
        made.input_channels = in->input_channels;
        made.inputs = in->inputs;
    }
    if (index < in->stems) {
        made.mode |= CONVOLVE_POOLS;
    } else if (index < heads) {
        made.mode |= (index - in->stems) % 2 ? CONVOLVE_ADDS : 0;
    } else if (index == heads) {
        made.mode |= CONVOLVE_ENLARGES;
        made.outputs *= in->heads;
    } else {
        made = (stage){layer, NULL, layer->inputs * in->heads, in->outputs, CONVOLVE_ENLARGES};
    }
    return made;
}

/* Loading */

/* The offsets read the first head, the logit the second, and the colour the third. */
static int input_of(const stage *each, uint32_t output, uint32_t input)
{
    if (each->outputs > NARROW_OUTPUTS)
        return (int)(each->input_channels ? each->input_channels[input] : input);
    const uint32_t head = (output >= 4) + (output >= FIELD_CHANNELS);
    return input / each->layer->inputs == head ? (int)(input % each->layer->inputs) : NO_INPUT;
}

static void widen(const nr_model *model, const stage *each, nr_layer_values *to)
{
    float *weight = to->weights;
    for (uint32_t output = 0; output < each->outputs; output++) {
        const nr_generation_layer *layer = each->layer + output / each->layer->outputs;
        const uint8_t *halves = nr_layer_data(model, layer);
        const size_t row = output % layer->outputs;
        to->bias[output] = nr_half_at(halves, nr_layer_weights(layer) + row);
        for (size_t tap = 0; tap < NR_TAPS; tap++) {
            for (uint32_t input = 0; input < each->inputs; input++) {
                int from = input_of(each, output, input);
                *weight++ = from == NO_INPUT
                                ? 0
                                : nr_half_at(halves, (row * layer->inputs + (size_t)from) * NR_TAPS + tap);
            }
        }
    }
}

static nr_convolution read_stage(const void *model, uint32_t index, nr_layer_values *values)
{
    const uint32_t first = stage_count(&blocks[0]);
    const stage each = index < first ? stage_of(&blocks[0], index) : stage_of(&blocks[1], index - first);
    if (values)
        widen(model, &each, values);
    return (nr_convolution){each.inputs, each.outputs};
}

static int load(nr_network *network, const nr_model *model, nr_error *error)
{
    const nr_layer_source stages = {stage_count(&blocks[0]) + stage_count(&blocks[1]), model, read_stage};
    network->bytes = nr_layers_bytes(network, &stages);
    return nr_layers_upload(network, &stages, error);
}

/* Passes */

typedef struct tensors {
    nr_size grid;
    memory pair, coarse; /* coarse is the first block's output */
    memory wide;         /* a block's input, and then its heads */
    memory turns[2];     /* the others in turn, and at last the field */
    size_t bytes;
} tensors;

static memory take(tensors *all, uint64_t address, size_t floats_each)
{
    memory place = nr_device_memory(address + all->bytes);
    all->bytes += nr_size_area(all->grid) * floats_each * sizeof(float);
    return place;
}

static tensors tensors_at(uint64_t address, nr_size size)
{
    tensors all = {nr_generation_grid(size)};
    all.wide = take(&all, address, (size_t)tensor_stride(SECOND_INPUTS, 0));
    all.pair = take(&all, address, 8);
    all.coarse = take(&all, address, NARROW_OUTPUTS / 4);
    all.turns[0] = take(&all, address, NARROW_OUTPUTS);
    all.turns[1] = take(&all, address, NARROW_OUTPUTS);
    return all;
}

static size_t interpolation_bytes(nr_size size)
{
    return tensors_at(0, size).bytes;
}

typedef struct builder {
    const nr_network *network;
    nr_pass_list *list;
    tensors all;
    uint64_t weights; /* of the next stage */
    int storage;
} builder;

static void add_block(builder *to, const block *in, memory result)
{
    const tensors *all = &to->all;
    memory source = all->wide;
    for (uint32_t i = 0; i < stage_count(in); i++) {
        const stage each = stage_of(in, i);
        const nr_size size = {all->grid.width / each.layer->step, all->grid.height / each.layer->step};
        memory target = i + 1 == stage_count(in)        ? result
                        : each.mode & CONVOLVE_ENLARGES ? all->wide
                                                        : all->turns[i % 2];
        nr_pass_set_source(nr_pass_add(to->list, PASS_CONVOLVE, size, source, target),
                           (nr_size){each.inputs, each.outputs}, each.mode | to->storage,
                           nr_device_memory(to->weights));
        to->weights += nr_layer_bytes(to->network, each.inputs, each.outputs);
        source = target;
    }
}

static void add_on_grid(builder *to, int kind, memory source, memory other, memory target)
{
    nr_pass_set_source(nr_pass_add(to->list, kind, to->all.grid, source, target), to->all.grid, to->storage,
                       other);
}

static void add_interpolation(const nr_network *network, nr_pass_list *list, const nr_interpolation *where)
{
    builder to = {network, list, tensors_at(where->memory, where->size), network->buffer.address,
                  network->device->info.convolves_halves ? TENSORS_ARE_HALVES : 0};
    const tensors *all = &to.all;
    memory field = all->turns[0];
    if (where->begins) {
        add_on_grid(&to, PASS_POOL_PAIR, NULL, all->coarse, all->pair);
        add_on_grid(&to, PASS_SMOOTH_DIFFERENCE, all->coarse, NULL, all->pair);
    }
    add_on_grid(&to, PASS_FIRST_INPUT, all->pair, NULL, all->wide);
    add_block(&to, &blocks[0], all->coarse);
    add_on_grid(&to, PASS_SECOND_INPUT, all->pair, all->coarse, all->wide);
    add_block(&to, &blocks[1], field);
    add_on_grid(&to, PASS_FIELD, NULL, all->coarse, field);
    nr_pass_set_source(nr_pass_add(list, PASS_WARP, where->size, field, NULL), all->grid, 0, NULL);
}

static int parse(const uint8_t *file, size_t bytes, nr_network_choice choice, nr_model **model,
                 nr_error *error)
{
    (void)choice;
    return nr_generation_read_library(file, bytes, VENDOR_ANCHOR, model, error);
}

const nr_family nr_generation_family = {
    .name = "frame generation",
    .purpose = NR_INTERPOLATION,
    .parse = parse,
    .import = nr_generation_import,
    .export = nr_generation_export,
    .load = load,
    .multiply_adds = nr_generation_multiply_adds,
    .interpolation_bytes = interpolation_bytes,
    .add_interpolation = add_interpolation,
};
