/* The weights of a family that is made of PASS_CONVOLVE. They lie in its network's buffer, in order. */
#pragma once

#include "engine/network.h"

typedef struct nr_layer_values {
    float weights[NR_MAX_CONVOLVED_CHANNELS * NR_TAPS * NR_MAX_CONVOLVED_CHANNELS]; /* as in nr_convolution */
    float bias[NR_MAX_CONVOLVED_CHANNELS];
} nr_layer_values;

typedef struct nr_layer_source {
    uint32_t count;
    const void *context;
    /* Returns a layer's inputs and outputs, and fills `values` unless that is NULL. */
    nr_convolution (*read)(const void *context, uint32_t index, nr_layer_values *values);
} nr_layer_source;

/* What one layer takes on the network's device, and what all do. */
size_t nr_layer_bytes(const nr_network *network, uint32_t inputs, uint32_t outputs);
size_t nr_layers_bytes(const nr_network *network, const nr_layer_source *layers);

/* Fills the network's buffer, once the device's convolutions have passed their test. */
int nr_layers_upload(nr_network *network, const nr_layer_source *layers, nr_error *error);
