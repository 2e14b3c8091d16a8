/* Compares a GPU's conversions and multiplies with the model of them that the kernels were tested on. */
#pragma once

#include "engine/gpu/schedule.h"

enum { NR_INSTRUCTION_TEST_BYTES = 1 << 20 };

typedef struct nr_instruction_test_target {
    nr_gpu_copier copier;
    uint64_t address; /* of NR_INSTRUCTION_TEST_BYTES on the device */
    const nr_weight_form *form;
    int (*run)(void *context, const nr_launch *launch, nr_error *error); /* gets the copier's context */
    bool exact, transposes;
} nr_instruction_test_target;

/* Returns -ENODEV for a wrong result. `finding` gets a few words. */
int nr_run_instruction_test(const nr_instruction_test_target *target, nr_error *finding, nr_error *error);
