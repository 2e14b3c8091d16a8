/* Shares a step's units and phases among the threads. How it does so never changes the result. */
#pragma once

#include "engine/cpu/phases.h"

size_t nr_cpu_scratch_bytes(const nr_step *step);
void nr_cpu_run_step(const nr_cpu_step *bound);
