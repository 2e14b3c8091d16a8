/* What a request does on the worker: all that touches pixels. */
#pragma once

#include "server/core/request.h"

/* Saves, restores, or starts or resumes a frame, which must then be collected. Both may return NR_PAUSED,
 * after which the frame must run again. */
int nr_render_run(nr_request *request);
int nr_render_collect(nr_request *request);

/* Whether it has several pictures to compress. Collecting then pauses after each, so as not to keep the
 * worker. */
bool nr_compresses_in_turns(const nr_request *request);
