/* Pipe mode: moves Y4M or raw frames from stdin through a renderer to stdout.
 * Reading, rendering and writing each have a thread, so they overlap. */
#pragma once

#include "media/descriptor.h"
#include "media/stream_options.h"

/* What `start` says of a renderer that works in the background. */
typedef struct nr_pipelining {
    uint32_t depth; /* frames that it takes before one must be collected */
    int descriptor; /* readable when `collect` is worth calling, or -1 if that waits */
} nr_pipelining;

typedef struct nr_renderer {
    void *context;
    /* Called once, when the header has been read. */
    int (*start)(void *context, const nr_format *format, nr_size size, nr_pipelining *pipelining,
                 nr_error *error);
    /* With no `collect`, this fills the output itself. */
    int (*submit)(void *context, const nr_frame *frame, const nr_picture *output, nr_error *error);
    /* Fills the oldest frame's output, or returns -EAGAIN. May be NULL. */
    int (*collect)(void *context, const nr_picture *output, nr_error *error);
    /* Makes a `submit` on another thread return soon. May be NULL. */
    void (*cancel)(void *context);
    void (*notice)(const char *format, ...) __attribute__((format(printf, 1, 2)));
} nr_renderer;

/* Stdin, as an input that can be looked into before it is pumped. It must not move once opened. */
typedef struct nr_standard_input {
    nr_descriptor_source descriptor;
    nr_input input;
} nr_standard_input;

/* Refuses a terminal or a closed descriptor as stdin or stdout, saying what to type. Returns 0 or -EINVAL. */
int nr_standard_streams_open(nr_standard_input *in, nr_error *error);

/* Runs until the input ends. If the input or a frame fails, every frame before it is written first. If the
 * output fails or its reader leaves, it returns at once. */
int nr_pump(nr_standard_input *in, const nr_stream_options *options, const nr_renderer *renderer,
            nr_error *error);
