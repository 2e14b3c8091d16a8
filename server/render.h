/* What a job does on the worker: all that touches pixels. */
#pragma once

#include "server/job.h"

/* Renders, saves or restores. */
int nr_render_job(nr_job *job);
