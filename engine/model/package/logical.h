/* A block's parts as *logical tensors*: under MLX-DLSS's names, in row-major order. See docs/models.md. */
#pragma once

#include "engine/model/model.h"

enum { NR_MAX_RANK = 5, NR_MAX_BLOCK_TENSORS = 16 };

typedef struct nr_shape {
    size_t rank, sides[NR_MAX_RANK];
} nr_shape;

typedef struct nr_logical_tensor {
    char name[64];
    nr_shape shape;
    size_t count;
    bool is_float; /* rather than half */
    const nr_block *block;
    nr_part_id part;
    size_t first; /* the part's element that it begins at, since the head is two tensors */
} nr_logical_tensor;

typedef struct nr_logical_tensors {
    size_t count;
    nr_logical_tensor at[NR_MAX_BLOCK_TENSORS];
} nr_logical_tensors;

nr_logical_tensors nr_logical_tensors_of(const nr_model *model, uint32_t block);

static inline size_t nr_logical_bytes(const nr_logical_tensor *tensor)
{
    return tensor->count * (tensor->is_float ? 4 : 2);
}

/* Not for an E4M3 matrix. */
float nr_logical_value(const nr_logical_tensor *tensor, size_t index);

void nr_logical_read(const nr_logical_tensor *tensor, uint8_t *values);

/* For a model from nr_model_blank. Returns how many values had to be rounded to E4M3. */
size_t nr_logical_write(const nr_logical_tensor *tensor, const uint8_t *values);

typedef struct nr_shape_text {
    char text[112];
} nr_shape_text;

/* As in 2x64x64. */
nr_shape_text nr_shape_format(const nr_shape *shape);
