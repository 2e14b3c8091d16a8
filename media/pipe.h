/* Pipe mode: Y4M or raw frames from stdin, through a renderer, to stdout. */
#pragma once

#include "media/descriptor.h"
#include "media/pipeline.h"
#include "media/stream_options.h"

/* Stdin, as an input that can be looked into before it is piped. It must not move once opened. */
typedef struct nr_standard_input {
    nr_descriptor_source descriptor;
    nr_input input;
} nr_standard_input;

/* Refuses a terminal or a closed descriptor as stdin or stdout, saying what to type. Returns 0 or -EINVAL. */
int nr_standard_streams_open(nr_standard_input *in, nr_error *error);

/* Called once, when the header has been read. `interpolate` replaces the options' setting. */
typedef int nr_renderer_maker(void *context, const nr_format *format, nr_size size, uint32_t interpolate,
                              nr_renderer *renderer, nr_error *error);

/* Ends as nr_pipeline_run() does. */
int nr_pipe_run(nr_standard_input *in, const nr_stream_options *options, nr_renderer_maker *make,
                void *context, nr_error *error);
