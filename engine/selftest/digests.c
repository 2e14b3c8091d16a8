#include "engine/selftest/digests.h"

#include "engine/model/model.h"
#include "engine/selftest/probe.h"

#include <stdio.h>

static nr_checkpoint describe(const nr_probe *probe, int index)
{
    const nr_tensor *tensor = &probe->graph->tensors[index];
    nr_checkpoint result = {tensor->checkpoint, probe->host, nr_tensor_bytes(tensor)};
    size_t count = nr_tensor_elements(tensor);
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        double value = nr_tensor_value(tensor, probe->host, i);
        squares += value * value;
    }
    if (index == probe->graph->head) {
        /* The published digest of the head is of floats. The probe has room for them after the halves. */
        float *widened = (float *)((uint8_t *)probe->host + result.bytes);
        for (size_t i = 0; i < count; i++)
            widened[i] = nr_tensor_value(tensor, probe->host, i);
        result.data = widened;
        result.bytes = count * sizeof *widened;
    }
    snprintf(result.line, sizeof result.line, "%s\t%ux%ux%u\t%.4g\t%.16s", result.name, tensor->size.width,
             tensor->size.height, tensor->channels, sqrt(squares / (double)count),
             nr_sha256_of(result.data, result.bytes).hex);
    return result;
}

int nr_visit_checkpoints(nr_network *network, nr_size picture, nr_size padded, nr_checkpoint_visitor *visit,
                         void *context, nr_error *error)
{
    nr_probe probe;
    int status = nr_probe_open(&probe, network, picture, padded, error);
    for (uint32_t step = 0; !status && step < probe.graph->step_count; step++) {
        status = nr_probe_run(&probe, step, error);
        for (nr_slot slot = NR_FIRST_OUTPUT; !status && slot < NR_SLOT_COUNT; slot++) {
            int index = probe.graph->steps[step].tensors[slot];
            if (index == NR_NO_TENSOR || !probe.graph->tensors[index].checkpoint[0] ||
                (status = nr_probe_read(&probe, index, error)))
                continue;
            nr_checkpoint checkpoint = describe(&probe, index);
            status = visit(context, &checkpoint, error);
        }
    }
    nr_probe_close(&probe);
    return status;
}
