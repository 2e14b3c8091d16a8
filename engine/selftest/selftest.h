/* The short test that a GPU's kernels must pass each time it is opened. */
#pragma once

#include "engine/engine.h"

/* Tries its instructions, then each kind of block against exact precision on the CPU. Returns -ENODEV
 * for a wrong result. */
int nr_self_test(nr_device *device, nr_error *error);
