/* The frames that a host of MLX-DLSS sends. docs/mlxdlss.md gives their layout. */
#pragma once

#include "base/picture.h"
#include "media/input.h"

/* Set the members up to the planes, and zero the rest. */
typedef struct nr_mlx_input {
    nr_input *bytes;
    uint32_t version;
    bool temporal;
    nr_size size, output_size;

    /* Of the last frame. The source is the colour itself unless the sizes differ. */
    bool reset, has_confidence;
    float *colour, *motion, *depth, *confidence, *source;
    uint64_t frames;
} nr_mlx_input;

/* Close it on failure too. */
int nr_mlx_input_open(nr_mlx_input *input, nr_error *error);
void nr_mlx_input_close(nr_mlx_input *input);

/* Both return 1 for a frame, 0 at the end of the input, or a negative errno value. The second reads a frame
 * of framegen-stream into `colour`, as samples of that type. */
int nr_mlx_read_frame(nr_mlx_input *input, nr_error *error);
int nr_mlx_read_bare_frame(nr_mlx_input *input, nr_sample_type type, nr_error *error);
