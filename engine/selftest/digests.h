/* Runs the test pattern, and describes each checkpoint as the digest vectors do. */
#pragma once

#include "engine/engine.h"

typedef struct nr_checkpoint {
    const char *name;
    const void *data;
    size_t bytes;
    char line[96]; /* name, shape, RMS and digest, between tabs */
} nr_checkpoint;

/* A failure ends the run. */
typedef int nr_checkpoint_visitor(void *context, const nr_checkpoint *checkpoint, nr_error *error);

/* A padded size of 0x0 means the picture's own. */
int nr_visit_checkpoints(nr_network *network, nr_size picture, nr_size padded, nr_checkpoint_visitor *visit,
                         void *context, nr_error *error);
