/* The layers of the frame generation network, as docs/interpolation.md lists them. A model is every layer's
 * weight and then its bias, in this order, as little-endian halves in row-major order. */
#pragma once

#include "engine/frame/convolution.h"
#include "engine/model/package/safetensors.h"

enum { NR_GENERATION_LAYERS = 29, NR_GENERATION_VALUES = 481776 };

/* Where a layer lies in one kind of the vendor's library. */
typedef struct nr_layer_place {
    uint32_t weights, bias;
} nr_layer_place;

typedef struct nr_generation_layer {
    const char *name;
    uint32_t outputs, inputs;
    uint32_t step;             /* how many times coarser than the grid it runs */
    uint32_t shift, hot_shift; /* of its synthetic weights */
    nr_layer_place elf, dll;
} nr_generation_layer;

extern const nr_generation_layer nr_generation_layers[NR_GENERATION_LAYERS];

#define NR_FOR_LAYERS(layer)                                        \
    for (const nr_generation_layer *(layer) = nr_generation_layers; \
         (layer) < nr_generation_layers + NR_GENERATION_LAYERS; (layer)++)

static inline size_t nr_layer_weights(const nr_generation_layer *layer)
{
    return (size_t)layer->outputs * layer->inputs * NR_TAPS;
}

/* The halves of a layer in a model. */
uint8_t *nr_layer_data(const nr_model *model, const nr_generation_layer *layer);

/* All that the layers ask for, to make one picture. */
double nr_generation_multiply_adds(nr_size size);

nr_size nr_generation_grid(nr_size size);

/* Reads the vendor's DLL or Linux library, as nr_family's `parse`. `anchor` is the digest of the first 256
 * bytes of block0.stem1. */
int nr_generation_read_library(const uint8_t *file, size_t bytes, const char *anchor, nr_model **model,
                               nr_error *error);

/* MLX-DLSS's safetensors file. Building makes a whole file in memory, for the caller to free. */
int nr_generation_import(const nr_safetensors *file, nr_model **model, nr_error *error);
int nr_generation_export(const nr_model *model, uint8_t **file, size_t *bytes, nr_error *error);

/* Hot weights drive the activation into its clamp. */
int nr_generation_synthesise(uint32_t seed, bool hot, nr_model **model, nr_error *error);
