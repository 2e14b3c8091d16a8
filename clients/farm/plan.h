/* Cuts a job into the tasks of an array. The same inputs always give the same plan, so none is stored. */
#pragma once

#include "clients/farm/inputs.h"

typedef struct nr_task {
    nr_chunk chunk;
    bool follows; /* it starts from the state of the task before */
    bool is_needed;
    unsigned long slurm_job; /* of its array, while it is queued or running; or 0 */
} nr_task;

typedef struct nr_farm_plan {
    nr_task *tasks; /* the caller frees them, on failure too */
    size_t count;
} nr_farm_plan;

/* No task has more than `most` frames. Given `inputs` to look at, each ends at the last cut within its reach.
 */
int nr_farm_plan_make(nr_farm_plan *plan, const nr_farm_job *job, int32_t most, nr_inputs *inputs,
                      nr_error *error);
