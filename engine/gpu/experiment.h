/* Compares a GPU's conversions and multiplies with the model of them that the kernels were tested on. */
#pragma once

#include "engine/gpu/schedule.h"

enum { NR_EXPERIMENT_BYTES = 1 << 20 };

typedef struct nr_experiment_rig {
    nr_gpu_copier copier;
    uint64_t address; /* of NR_EXPERIMENT_BYTES on the device */
    const nr_weight_form *form;
    int (*run)(void *context, const nr_launch *launch, nr_error *error); /* gets the copier's context */
    bool exact, transposes;
} nr_experiment_rig;

/* Returns -ENODEV for a wrong result. `finding` gets a few words. */
int nr_run_experiment(const nr_experiment_rig *rig, nr_error *finding, nr_error *error);
