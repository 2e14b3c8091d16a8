/* What MLX-DLSS does around its network, on pictures of RGB floats. The server's own scale and strengths
 * cannot stand in: here the host chooses both sizes, and the blur's radius. */
#pragma once

#include "base/picture.h"

/* For each output along one axis, the weights of `taps` inputs from its first on. */
typedef struct nr_mlx_axis {
    uint32_t inputs, outputs, taps;
    uint32_t *firsts;
    float *weights;
} nr_mlx_axis;

/* All zero leaves a picture as it is. */
typedef struct nr_mlx_filter {
    nr_mlx_axis across, down;
    float *row, *result;
} nr_mlx_filter;

/* A box mean for a reduction of both sides by one whole number, and otherwise Lanczos-3. Close either on
 * failure too. */
int nr_mlx_resizer_open(nr_mlx_filter *filter, nr_size from, nr_size to, nr_error *error);
int nr_mlx_blur_open(nr_mlx_filter *filter, nr_size size, float sigma, nr_error *error);
void nr_mlx_filter_close(nr_mlx_filter *filter);

/* The result lasts until the next call. */
const float *nr_mlx_filter_apply(nr_mlx_filter *filter, const float *picture);

typedef struct nr_mlx_strengths {
    float detail, colour;
} nr_mlx_strengths;

/* Scales the fine and the broad part of the change from `source` to `rendered`, and adds them to the source.
 */
void nr_mlx_compose(nr_mlx_filter *blur, nr_mlx_strengths strengths, const float *source,
                    const float *rendered, float *to);
