#include "engine/families/convolutions.h"

#include "base/pages.h"
#include "base/util.h"

#include <stdlib.h>

size_t nr_layer_bytes(const nr_network *network, uint32_t inputs, uint32_t outputs)
{
    return network->backend->pack_convolution(network->device->state, &(nr_convolution){inputs, outputs},
                                              NULL);
}

size_t nr_layers_bytes(const nr_network *network, const nr_layer_source *layers)
{
    size_t bytes = 0;
    for (uint32_t i = 0; i < layers->count; i++) {
        const nr_convolution layer = layers->read(layers->context, i, NULL);
        bytes += nr_layer_bytes(network, layer.inputs, layer.outputs);
    }
    return bytes;
}

int nr_layers_upload(nr_network *network, const nr_layer_source *layers, nr_error *error)
{
    const nr_backend *backend = network->backend;
    int status = backend->test_convolution ? backend->test_convolution(network->device->state, error) : 0;
    if (status)
        return status;
    const size_t bytes = nr_layers_bytes(network, layers);
    uint8_t *packed = nr_pages_allocate(bytes), *next = packed;
    nr_layer_values *values = malloc(sizeof *values);
    status = packed && values ? 0 : nr_fail_memory(error, "the weights");
    for (uint32_t i = 0; !status && i < layers->count; i++) {
        nr_convolution layer = layers->read(layers->context, i, values);
        layer.weights = values->weights;
        layer.bias = values->bias;
        next += backend->pack_convolution(network->device->state, &layer, next);
    }
    if (!status)
        status = nr_network_upload(network, packed, bytes, error);
    free(values);
    nr_pages_free(packed);
    return status;
}
