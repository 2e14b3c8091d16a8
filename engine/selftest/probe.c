#include "engine/selftest/probe.h"

#include "base/util.h"
#include "engine/selftest/test_pattern.h"

#include <stdlib.h>

int nr_probe_open(nr_probe *probe, nr_network *network, nr_size picture, nr_size padded, nr_error *error)
{
    *probe = (nr_probe){0};
    int status = nr_plan_for_probe(network, picture, padded, &probe->plan, error);
    if (status)
        return status;
    const nr_graph *graph = probe->graph = &probe->plan->graph;

    size_t largest = nr_tensor_bytes(&graph->tensors[graph->features]);
    for (uint32_t i = 0; i < graph->tensor_count; i++)
        largest = NR_MAX(largest, nr_tensor_bytes(&graph->tensors[i]));
    probe->host = malloc(largest);
    if (!probe->host)
        return nr_fail_memory(error, "a copy of a tensor");
    nr_test_pattern_features(picture, graph->padded, probe->host);
    return nr_probe_write(probe, graph->features, probe->host, error);
}

void nr_probe_close(nr_probe *probe)
{
    nr_plan_release(probe->plan);
    free(probe->host);
    *probe = (nr_probe){0};
}

static const nr_backend *backend_of(const nr_probe *probe)
{
    return probe->plan->network->backend;
}

int nr_probe_run(const nr_probe *probe, uint32_t step, nr_error *error)
{
    return backend_of(probe)->run_step(probe->plan->state, step, error);
}

int nr_probe_read(const nr_probe *probe, int tensor, nr_error *error)
{
    return backend_of(probe)->copy_tensor(probe->plan->state, tensor, probe->host, NR_TO_HOST, error);
}

int nr_probe_write(const nr_probe *probe, int tensor, const void *host, nr_error *error)
{
    return backend_of(probe)->copy_tensor(probe->plan->state, tensor, (void *)host, NR_TO_DEVICE, error);
}

float nr_tensor_value(const nr_tensor *tensor, const void *host, size_t index)
{
    if (tensor->element == NR_HALF)
        return nr_half_to_float(((const uint16_t *)host)[index]);
    return nr_e4m3_to_float(((const uint8_t *)host)[index]);
}
