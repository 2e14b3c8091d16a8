#include "engine/selftest/selftest.h"

#include "engine/model/synth.h"
#include "engine/network.h"
#include "engine/selftest/drift.h"

/* Partial windows, and levels that need padding. On a smaller padded picture, sound kernels drift past the
 * limits. */
static const nr_size SIZE = {44, 36};

/* So few tokens drift unevenly, and hardware sums in its own way. A broken kernel misses by far more. */
#define SLACK 2

static int compare_blocks(nr_device *device, nr_device *cpu, const nr_model *model, nr_error *error)
{
    nr_network *subject = NULL, *exact = NULL;
    nr_drift_summary found;
    int status = nr_network_load(device, model, &subject, error);
    if (!status)
        status = nr_network_load(cpu, model, &exact, error);
    if (!status)
        status = nr_summarise_drift(exact, subject, SIZE, SIZE, &found, error);
    nr_network_close(exact);
    nr_network_close(subject);
    if (!status &&
        !(found.worst.drift <= (device->info.precision == NR_EXACT ? 0 : SLACK * found.worst.limit)))
        return nr_fail(error, -ENODEV,
                       "%s is off by %.3f; try another driver, and report what nr-model check prints",
                       found.worst.checkpoint, found.worst.drift);
    return status;
}

int nr_self_test(nr_device *device, nr_error *error)
{
    const nr_synth_recipe recipe = {{{1, 1, 1, 1, 1}, 1}, .seed = 1};
    const nr_device_options reference = {.backend = NR_BACKEND_CPU, .threads = 2, .precision = NR_EXACT};
    nr_model *model = NULL;
    nr_device *cpu = NULL;
    int status = device->backend->test_instructions(device->state, NULL, error);
    if (!status)
        status = nr_model_synthesise(&recipe, &model, error);
    if (!status)
        status = nr_device_open_untested(&reference, &cpu, error);
    if (!status)
        status = compare_blocks(device, cpu, model, error);
    nr_device_close(cpu);
    nr_model_close(model);
    return status;
}
