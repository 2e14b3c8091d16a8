/* Whole frames, put together from a video and the files of planes that go with it. */
#pragma once

#include "protocol/descriptor.h"
#include "protocol/stream_options.h"
#include "protocol/video.h"

/* A file of f32 planes, one after another. The jitter is one too, of a single pair. */
typedef struct nr_plane_file {
    const char *path; /* NULL when there is none */
    nr_descriptor_source descriptor;
    nr_plane plane; /* without its data */
    size_t bytes;
    uint8_t *first; /* a copy, where one plane may serve for all frames */
    bool repeating;
} nr_plane_file;

enum { NR_JITTER_FILE = NR_GUIDE_COUNT, NR_PLANE_FILES };

typedef struct nr_source {
    const nr_stream_options *options;
    nr_video video;
    nr_format format; /* the video's, with the options applied */
    nr_plane_file files[NR_PLANE_FILES];
    size_t buffer_bytes; /* for one frame and its planes */
} nr_source;

/* Reads the video's header and opens the files, whose reads `stop` ends. Close it on failure too. */
int nr_source_open(nr_source *source, const nr_stream_options *options, nr_input *input, int stop,
                   nr_error *error);
void nr_source_close(nr_source *source);

/* Reads the next frame into `buffer`. Returns 1, or 0 at a clean end, or a negative errno value. */
int nr_source_read(nr_source *source, uint8_t *buffer, nr_frame *frame, nr_y4m_line *prefix, nr_error *error);
