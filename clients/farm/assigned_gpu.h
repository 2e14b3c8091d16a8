/* Keeps a task to the GPU that Slurm gave it. */
#pragma once

#include "clients/common/server.h"

typedef struct nr_assigned_gpu {
    char device[128];
} nr_assigned_gpu;

/* Points the choice or the options at a device, whose name is kept in `assigned`. Outside Slurm, for a
 * remote daemon, or where a device was named, it does nothing. */
int nr_use_assigned_gpu(nr_assigned_gpu *assigned, nr_server_choice *choice, nrc_options *options,
                        nr_error *error);
