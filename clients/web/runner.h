/* Does one job, with nr-client video as a child process. A decoder that crashes thus fails only its own job,
 * and a job is stopped by ending the child, since its checkpoints survive that. */
#pragma once

#include "clients/web/job.h"

typedef struct nr_runner {
    const nr_store *store;
    const nr_server_choice *choice;
    int stop; /* a descriptor that becomes readable when the job is to stop */
    void (*report)(void *context, const nr_job_progress *progress);
    void *context;
} nr_runner;

/* Returns 0, -ECANCELED if it was stopped, or another failure, which `progress` then explains. The child ends
 * with the calling thread. */
int nr_run_job(const nr_runner *runner, const nr_job *job, nr_job_progress *progress);
