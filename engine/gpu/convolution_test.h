/* Compares a GPU's convolutions with the CPU's. They use multiplies that the self-test does not. */
#pragma once

#include "engine/gpu/convolution.h"
#include "engine/gpu/instruction_test.h"

/* It takes the target's memory, copier and `run`. Returns -ENODEV for a wrong result. */
int nr_run_convolution_test(const nr_instruction_test_target *target, nr_convolution_form form,
                            nr_error *error);
