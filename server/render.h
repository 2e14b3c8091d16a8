/* What a job does on the worker: all that touches pixels. */
#pragma once

#include "server/job.h"

/* Saves, restores, or submits a frame, which must then be collected. */
int nr_render_start(nr_job *job);
int nr_render_collect(nr_job *job);
