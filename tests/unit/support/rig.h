/* Runs the two halves of a frame apart from the network, so that a test can set and read what lies between.
 */
#pragma once

#include "engine/setup.h"
#include "tests/unit/support/unit.h"

/* For a call that takes the address of a local `error`. */
#define SUCCEEDS(call) expect((call) == 0, "%s", error.message)

/* Surfaces are interleaved floats of the picture's size. */
typedef struct rig_run {
    nr_frame frame;
    nr_size size;
    float blend_scale;
    bool mask_is_skin;
    const float *history; /* RGB, or NULL for none */
    const float *head;    /* four channels, or NULL for zeros */

    float *features, *new_history; /* results */
    nr_picture output;
} rig_run;

/* The built-in model on the best device, opened once. */
nr_network *shared_network(void);

/* Runs on each of the CPU's instruction sets, and on the GPU that NR_TEST_BACKEND and NR_TEST_KERNELS name,
 * and checks that they agree. */
void run_rig(rig_run *run);

nr_picture float_picture(nr_size size, const float *rgb);
nr_plane float_plane(nr_size size, uint32_t channels, const float *data);
float *random_floats(size_t count, float low, float high);
float *constant_floats(size_t count, float value);
