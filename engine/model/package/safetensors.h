/* A safetensors file of a model's logical tensors. */
#pragma once

#include "base/manifest.h"
#include "engine/model/package/logical.h"

#include <string.h>

#define NR_SAFETENSORS_METADATA "__metadata__"

/* It points into the file. */
typedef struct nr_safetensors {
    cJSON *header; /* for the caller to delete, even on failure */
    const uint8_t *data;
    size_t data_bytes, count;
} nr_safetensors;

typedef struct nr_stored_tensor {
    nr_shape shape;
    bool is_float;
    const uint8_t *values; /* NULL if there is no such tensor */
    size_t bytes;
} nr_stored_tensor;

/* Whether the bytes begin as one does, whole or not. */
bool nr_safetensors_recognise(const uint8_t *file, size_t bytes);

/* Parsing reads the header. Checking says what is wrong with any tensor, which finding only passes over. */
int nr_safetensors_parse(const uint8_t *file, size_t bytes, nr_safetensors *result, nr_error *error);
int nr_safetensors_check(const nr_safetensors *file, nr_error *error);
nr_stored_tensor nr_safetensors_find(const nr_safetensors *file, const char *name);

float nr_stored_value(const nr_stored_tensor *tensor, size_t index);

/* Adds a tensor to a header. */
void nr_safetensors_list(cJSON *header, const char *name, const nr_shape *shape, bool is_float, size_t offset,
                         size_t bytes);

/* Allocates a file that begins with the header, which it deletes. Returns the place for the data, or NULL. */
uint8_t *nr_safetensors_begin(cJSON *header, size_t data_bytes, uint8_t **file, size_t *bytes);

/* Whether it is marked as a transformer's, as nr_family's `import`. */
int nr_safetensors_check_format(const nr_safetensors *file, nr_error *error);

/* Makes a whole file in memory, for the caller to free. */
int nr_safetensors_build(const nr_model *model, uint8_t **file, size_t *bytes, nr_error *error);

bool nr_shape_from_json(const cJSON *array, nr_shape *shape);
void nr_shape_add_to_json(cJSON *object, const nr_shape *shape);

static inline bool nr_shapes_equal(const nr_shape *a, const nr_shape *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}
