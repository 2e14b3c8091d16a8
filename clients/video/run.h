/* Renders a run's files, and sums it up. */
#pragma once

#include "clients/video/file_list.h"
#include "clients/video/job.h"

int nr_run_one(nr_video_job *job, const char *input, const char *output, nr_error *error);

/* A bad file does not stop the others, but a server that has gone or a full disk does. */
int nr_run_list(nr_video_job *job, nr_file_list *list, nr_error *error);
