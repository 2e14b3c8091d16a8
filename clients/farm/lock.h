/* Keeps jobs that run at once from writing the same frames, or one sequence with different settings. */
#pragma once

#include "clients/farm/job.h"

#include <cjson/cJSON.h>

/* Start from zeros. */
typedef struct nr_job_lock {
    bool is_open;
    int fd;
    nr_path path;
} nr_job_lock;

/* Makes the store, and locks the job's frames. Returns -EBUSY while another job has some of them, -EEXIST
 * while one with another identity runs, and -ENOLCK on a file system without locks. */
int nr_job_lock_take(nr_job_lock *lock, const nr_farm_job *job, const cJSON *identity, nr_error *error);

/* Accepts one that was not taken. */
void nr_job_lock_release(nr_job_lock *lock);
