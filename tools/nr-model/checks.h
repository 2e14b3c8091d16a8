/* The tests of nr-model check. Each returns 0 or a failure, and either way says what it found. */
#pragma once

#include "engine/model/synth.h"

typedef struct nr_vector {
    const char *name;
    nr_synth_recipe recipe;
    nr_size picture, padded;
    const char *digests;
    double limit_factor; /* sharp attention magnifies the rounding of its scores */
} nr_vector;

/* The quick one first. */
enum { NR_VECTORS = 4 };
extern const nr_vector nr_vectors[NR_VECTORS];

/* `cpu` is in exact precision. An exact device must give the digests, and a fast one keep the limits. */
int nr_check_vector(nr_device *device, nr_device *cpu, const nr_vector *vector, nr_error *finding);

/* Frames with motion and a mask, two at a time where the device allows. */
int nr_check_frames(nr_device *device, nr_device *cpu, nr_error *finding);

/* The frame generation network against a vector, and a GPU's built-in interpolation against the CPU's. */
int nr_check_generation(nr_device *device, nr_error *finding);
int nr_check_flow_interpolation(nr_device *device, nr_device *cpu, nr_error *finding);
