#include "engine/selftest/drift.h"

#include "engine/selftest/probe.h"

#include <stdio.h>

typedef struct comparison {
    nr_probe exact;
    nr_probe guided; /* starts each block from the exact tensors */
    nr_probe alone;  /* runs the whole network on its own results */
    nr_drift_visitor *visit;
    void *context;
    nr_error *error;
} comparison;

/* Compares `subject`'s tensor with the exact one, which must be on the host already. */
static int report(const comparison *all, const nr_probe *subject, int index, const char *name, double limit)
{
    int status = nr_probe_read(subject, index, all->error);
    if (status)
        return status;
    const nr_tensor *tensor = &subject->graph->tensors[index];
    double difference = 0, size = 0;
    for (size_t i = 0; i < nr_tensor_elements(tensor); i++) {
        double wanted = nr_tensor_value(tensor, all->exact.host, i);
        double miss = nr_tensor_value(tensor, subject->host, i) - wanted;
        difference += miss * miss;
        size += wanted * wanted;
    }
    all->visit(all->context, name, difference == 0 ? 0 : sqrt(difference / size), limit);
    return 0;
}

/* Compares one output, and puts the exact one in its place for the steps that follow. */
static int compare_output(const comparison *all, uint32_t step, int index)
{
    const nr_graph *graph = all->exact.graph;
    if (index == NR_NO_TENSOR || !graph->tensors[index].checkpoint[0])
        return 0;

    /* No checkpoint lies inside the last split block's descent, so the step after it answers for both. */
    const nr_step *before = &graph->steps[step ? step - 1 : 0];
    bool pair = before->shape.kind == NR_SPLIT && before->kind == NR_STEP_DOWN;
    int status = nr_probe_read(&all->exact, index, all->error);
    if (!status)
        status = report(all, &all->guided, index, graph->tensors[index].checkpoint,
                        pair ? NR_PAIR_DRIFT_LIMIT : NR_BLOCK_DRIFT_LIMIT);
    return status ? status : nr_probe_write(&all->guided, index, all->exact.host, all->error);
}

static int compare(const comparison *all)
{
    const nr_graph *graph = all->exact.graph;
    const nr_probe *const probes[] = {&all->exact, &all->guided, &all->alone};
    int status = 0;
    for (uint32_t step = 0; step < graph->step_count; step++) {
        for (int i = 0; !status && i < 3; i++)
            status = nr_probe_run(probes[i], step, all->error);
        for (nr_slot slot = NR_FIRST_OUTPUT; !status && slot < NR_SLOT_COUNT; slot++)
            status = compare_output(all, step, graph->steps[step].tensors[slot]);
    }
    return status ? status : report(all, &all->alone, graph->head, "whole-network", NR_HEAD_DRIFT_LIMIT);
}

int nr_measure_drift(nr_network *exact, nr_network *subject, nr_size picture, nr_size padded,
                     nr_drift_visitor *visit, void *context, nr_error *error)
{
    comparison all = {.visit = visit, .context = context, .error = error};
    int status = nr_probe_open(&all.exact, exact, picture, padded, error);
    if (!status)
        status = nr_probe_open(&all.guided, subject, picture, padded, error);
    if (!status)
        status = nr_probe_open(&all.alone, subject, picture, padded, error);
    if (!status)
        status = compare(&all);
    nr_probe_close(&all.alone);
    nr_probe_close(&all.guided);
    nr_probe_close(&all.exact);
    return status;
}

static void summarise(void *context, const char *checkpoint, double drift, double limit)
{
    nr_drift_summary *summary = context;
    drift = isnan(drift) ? INFINITY : drift;
    double *largest = limit == NR_BLOCK_DRIFT_LIMIT  ? &summary->block
                      : limit == NR_PAIR_DRIFT_LIMIT ? &summary->pair
                                                     : &summary->head;
    *largest = fmax(*largest, drift);
    if (drift / limit > summary->worst.drift / summary->worst.limit) {
        summary->worst = (nr_drift){.drift = drift, .limit = limit};
        snprintf(summary->worst.checkpoint, sizeof summary->worst.checkpoint, "%s", checkpoint);
    }
}

int nr_summarise_drift(nr_network *exact, nr_network *subject, nr_size picture, nr_size padded,
                       nr_drift_summary *summary, nr_error *error)
{
    *summary = (nr_drift_summary){.worst.limit = 1};
    return nr_measure_drift(exact, subject, picture, padded, summarise, summary, error);
}
