#include "engine/gpu/convolution.h"

#include "base/util.h"
#include "engine/backend.h"
#include "shaders/common/convolution.h"

_Static_assert(NR_MAX_CONVOLVED_CHANNELS * sizeof(float) <= CONVOLUTION_BIAS_BYTES, "the bias fits");

enum { STEP_WEIGHTS = 16 * 32 };

/* Those of each sixteen outputs, with their padding. */
static size_t weight_count(nr_convolution_form form, uint32_t inputs)
{
    return form == NR_MMA_SLICES
               ? nr_divide_up(inputs, 32) * (size_t)steps_of_turn((int)inputs) * STEP_WEIGHTS
               : nr_round_up(inputs, 16) * NR_TAPS * 16;
}

/* A lane's sums are two columns of each of two multiplies, which are given four consecutive outputs. */
static size_t place_in_slices(uint32_t inputs, size_t output, size_t tap, size_t input)
{
    const size_t slice = tap * (has_short_turn((int)inputs) ? 2 : 4) + input % 32 / 8;
    const size_t step = input / 32 * (size_t)steps_of_turn((int)inputs) + slice / 4;
    const size_t multiply = output / 2 % 2, column = output / 4 * 2 + output % 2;
    return step * STEP_WEIGHTS + ((multiply * 8 + column) * 4 + slice % 4) * 8 + input % 8;
}

static size_t place_of(nr_convolution_form form, uint32_t inputs, size_t output, size_t tap, size_t input)
{
    switch (form) {
    case NR_PLAIN_FLOATS:
        return ((tap / 3 * nr_round_up(inputs, 16) + input) * 3 + tap % 3) * 16 + output;
    case NR_MMA_SLICES:
        return place_in_slices(inputs, output, tap, input);
    default:
        return ((input / 16 * NR_TAPS + tap) * 16 + output) * 16 + input % 16;
    }
}

size_t nr_gpu_pack_convolution(nr_convolution_form form, const nr_convolution *layer, uint8_t *packed)
{
    const size_t each = weight_count(form, layer->inputs), bytes = form == NR_PLAIN_FLOATS ? 4 : 2;
    const float *weight = layer->weights;
    for (size_t output = 0; packed && output < layer->outputs; output++) {
        uint8_t *sixteen = packed + CONVOLUTION_BIAS_BYTES + output / 16 * each * bytes;
        nr_store_le(packed + output * sizeof(float), nr_float_bits(layer->bias[output]), sizeof(float));
        for (size_t tap = 0; tap < NR_TAPS; tap++)
            for (size_t input = 0; input < layer->inputs; input++, weight++)
                nr_store_le(sixteen + place_of(form, layer->inputs, output % 16, tap, input) * bytes,
                            form == NR_PLAIN_FLOATS ? nr_float_bits(*weight) : nr_float_to_half(*weight),
                            bytes);
    }
    return CONVOLUTION_BIAS_BYTES + nr_divide_up(layer->outputs, 16) * each * bytes;
}
