/* Slurm, through its commands, which unlike its library stay the same from one version to the next. */
#pragma once

#include "clients/farm/script.h"

/* Notes which tasks are queued or running, and returns how many. Returns -EEXIST if they do other work. */
int nr_slurm_find(const nr_script *script, nr_farm_plan *plan, nr_error *error);

/* Submits the tasks that are wanted. */
int nr_slurm_submit(const nr_script *script, nr_farm_plan *plan, nr_error *error);
