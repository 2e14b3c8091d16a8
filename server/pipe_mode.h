/* Y4M or raw frames from stdin, through the engine, to stdout. */
#pragma once

#include "engine/setup.h"
#include "media/pipe.h"

int nr_run_pipe_mode(nr_standard_input *in, const nr_engine_options *engine, const nr_stream_options *stream,
                     nr_error *error);
