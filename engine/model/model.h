/* One in-memory model, whatever file it came from. Backends read their weights from here. */
#pragma once

#include "base/file.h"
#include "engine/engine.h"
#include "engine/model/container.h"

typedef struct nr_block {
    nr_block_shape shape;
    nr_block_layout layout;
    const uint8_t *records[NR_MAX_BLOCK_RECORDS];
} nr_block;

struct nr_model {
    const struct nr_family *family;
    nr_mapping mapping; /* owned; empty when the caller keeps the bytes */
    const char *origin; /* the kind of file */
    nr_error warning;

    /* The transformer's. Any other family's weights are the mapping, in a form of its own. */
    const char *resource; /* its name in the DLL, or NULL */
    nr_container container;
    nr_depths depths;
    uint32_t block_count;
    nr_block blocks[NR_MAX_BLOCKS];
};

/* A model whose mapping is so many zeros, for its family to fill. */
int nr_model_allocate(const struct nr_family *family, const char *origin, size_t bytes, nr_model **model,
                      nr_error *error);

/* The transformer in a DLL or a container, as nr_family's `parse`. */
int nr_model_parse(const uint8_t *file, size_t bytes, nr_network_choice choice, nr_model **model,
                   nr_error *error);

/* The same for bytes from mmap, which the model takes over. On failure they are unmapped. */
int nr_model_adopt(nr_mapping mapping, nr_network_choice choice, nr_model **model, nr_error *error);

/* A model of zeros, whose records may be written. */
int nr_model_blank(const nr_depths *depths, nr_model **model, nr_error *error);

/* A part's bytes, at no particular alignment. */
static inline const uint8_t *nr_part_data(const nr_block *block, nr_part_id id)
{
    const nr_part *part = &block->layout.parts[id];
    return block->records[part->record] + part->offset;
}

/* Element `index`, in storage order, of a part made of halves or floats. */
float nr_part_value(const nr_block *block, nr_part_id id, size_t index);

float nr_model_blend_scale(const nr_model *model);

/* Whether it takes the picture's noise levels in place of the controls. It shows that by channels that
 * ignore the random features and read the last one, which is 0 for any other model. */
bool nr_model_is_conditioned(const nr_model *model);

/* "large" or "small" if a container with this digest is one that the vendor ships, else NULL. */
const char *nr_vendor_network(const nr_sha256 *digest);

/* The restoration model that is linked into the program. */
int nr_model_builtin(nr_model **model, nr_error *error);
