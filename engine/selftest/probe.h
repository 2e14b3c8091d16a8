/* Runs the network a step at a time on any backend, with its tensors in view. For checks, not for frames. */
#pragma once

#include "engine/network.h"

typedef struct nr_probe {
    nr_plan *plan;
    const nr_graph *graph;
    void *host; /* room for any one tensor, as rows, columns and channels */
} nr_probe;

/* A padded size of 0x0 means the picture's own. The features start as the test pattern's. Close it on failure
 * too. */
int nr_probe_open(nr_probe *probe, nr_network *network, nr_size picture, nr_size padded, nr_error *error);
void nr_probe_close(nr_probe *probe);

int nr_probe_run(const nr_probe *probe, uint32_t step, nr_error *error);

/* Tensors share memory, so one is only there from the step that writes it to the last that reads it. */
int nr_probe_read(const nr_probe *probe, int tensor, nr_error *error);
int nr_probe_write(const nr_probe *probe, int tensor, const void *host, nr_error *error);

/* One element of a tensor on the host. */
float nr_tensor_value(const nr_tensor *tensor, const void *host, size_t index);

static inline size_t nr_tensor_elements(const nr_tensor *tensor)
{
    return nr_size_area(tensor->size) * tensor->channels;
}
