/* The pictures that a host of MLX-DLSS reads, with any that are made between them. The host reads nothing
 * until it has written a whole batch, so until then they are held. */
#pragma once

#include "clients/common/server.h"

typedef struct nr_mlx_generation {
    uint32_t factor; /* 1 makes nothing */
    uint32_t batch;  /* pairs */
    float scene_cut;
} nr_mlx_generation;

/* Set the members up to the session, and zero the rest. */
typedef struct nr_mlx_output {
    nr_mlx_generation generation;
    nr_size size;
    nr_sample_type given_type, type; /* the first is NR_F32, or else the second */
    bool has_originals;

    nrc_session *session;
    uint64_t given, received, written; /* the last counts the pictures that are held too */
    uint8_t *held;
    size_t held_bytes, capacity;
} nr_mlx_output;

/* Close it on failure too. */
int nr_mlx_output_open(nr_mlx_output *output, const nr_server_choice *choice, nr_error *error);
void nr_mlx_output_close(nr_mlx_output *output);

/* Takes the next frame, and writes to stdout what is due. */
int nr_mlx_output_add(nr_mlx_output *output, const void *pixels, nr_error *error);

/* Writes all the rest. */
int nr_mlx_output_flush(nr_mlx_output *output, nr_error *error);

/* RGB of such samples. */
nr_format nr_mlx_format(nr_sample_type type);
