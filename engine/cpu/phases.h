/* What a step does to one unit, as a list of phases. Both precisions share this; only the kernels differ. */
#pragma once

#include "engine/cpu/unit.h"
#include "engine/cpu/weights.h"

/* One step, bound to its memory. */
typedef struct nr_cpu_step {
    const nr_cpu *cpu;
    const nr_step *step;
    const nr_cpu_part *parts;
    const frame_parameters *frame; /* where the features come from when there is no tensor of them */
    nr_cpu_tensor tensors[NR_SLOT_COUNT];
    nr_operand *scratch; /* every unit's operands, when the step runs in phases */
} nr_cpu_step;

/* A thread at work on one unit. */
typedef struct nr_work {
    const nr_cpu_step *bound;
    const nr_kernels *kernels;
    nr_worker *worker;
    nr_unit unit;
    nr_operand *operands; /* what the unit's phases hand on to one another */
    uint32_t *widened;    /* where the next slice goes, in the worker's memory */
    bool reuse_widened;   /* the same part has just run for another unit, so its slices are there already */
} nr_work;

/* The parts of a phase are independent of one another, and need only the phases before. */
typedef struct nr_phase {
    void (*run)(nr_work *work, uint32_t part);
    uint32_t parts;
} nr_phase;

enum { NR_MAX_PHASES = 6 };

/* Returns the number of phases. */
uint32_t nr_phases_of(const nr_step *step, nr_phase phases[NR_MAX_PHASES]);

/* How many operands a unit needs. */
uint32_t nr_operands_of(const nr_step *step);
