/* A safetensors file of a model's logical tensors. */
#pragma once

#include "base/manifest.h"
#include "engine/model/package/logical.h"

#include <string.h>

/* It points into the file. Each tensor's shape and place have been checked. */
typedef struct nr_safetensors {
    cJSON *header; /* for the caller to delete, even on failure */
    const uint8_t *data;
    size_t count;
} nr_safetensors;

typedef struct nr_stored_tensor {
    nr_shape shape;
    bool is_float;
    const uint8_t *values; /* NULL if there is no such tensor */
    size_t bytes;
} nr_stored_tensor;

/* Whether the bytes begin as one does, whole or not. */
bool nr_safetensors_recognise(const uint8_t *file, size_t bytes);

int nr_safetensors_parse(const uint8_t *file, size_t bytes, nr_safetensors *result, nr_error *error);
nr_stored_tensor nr_safetensors_find(const nr_safetensors *file, const char *name);

/* Makes a whole file in memory, for the caller to free. */
int nr_safetensors_build(const nr_model *model, uint8_t **file, size_t *bytes, nr_error *error);

bool nr_shape_from_json(const cJSON *array, nr_shape *shape);
void nr_shape_add_to_json(cJSON *object, const nr_shape *shape);

static inline bool nr_shapes_equal(const nr_shape *a, const nr_shape *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}
