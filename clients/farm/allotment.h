/* Keeps a task to the GPU that Slurm gave it. */
#pragma once

#include "clients/cli/server.h"

typedef struct nr_allotment {
    char device[128];
} nr_allotment;

/* Points the choice or the options at a device, whose name is kept in the allotment. Outside Slurm, for a
 * remote daemon, or where a device was named, it does nothing. */
int nr_take_allotted_gpu(nr_allotment *allotment, nr_server_choice *choice, nrc_options *options,
                         nr_error *error);
