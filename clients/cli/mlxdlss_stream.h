/* Runs MLX-DLSS's two streams, from stdin to stdout. */
#pragma once

#include "clients/cli/mlxdlss_filters.h"
#include "clients/cli/mlxdlss_input.h"
#include "clients/cli/mlxdlss_output.h"

/* The input and the output are ready to be opened. Afterwards they hold the counts. */
typedef struct nr_mlx_job {
    nr_mlx_input input;
    nr_mlx_output output;
    nr_server_choice renderer, generator;
    nr_controls controls;
    nr_stream_settings settings; /* of the renderer */
    float processing_scale, detail_radius;
    nr_mlx_strengths strengths;
    double seconds; /* from when the models were ready */
} nr_mlx_job;

int nr_mlx_run_stream(nr_mlx_job *job, nr_error *error);

/* It uses only the input, the output and the generator. */
int nr_mlx_run_generation(nr_mlx_job *job, nr_error *error);
