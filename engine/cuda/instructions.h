/* Compares a GPU's conversions and multiplies with the model of them that the kernels were tested on. */
#pragma once

#include "base/error.h"

int nr_cuda_try_instructions(void *device, nr_error *finding, nr_error *error);
