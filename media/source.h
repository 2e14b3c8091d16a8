/* Whole frames, put together from a video and the files of planes that go with it. */
#pragma once

#include "media/guides.h"
#include "media/video.h"

typedef struct nr_source {
    const nr_stream_options *options;
    nr_video video;
    nr_format format; /* the video's, with the options applied */
    nr_guides guides;
    size_t buffer_bytes; /* for one frame and its planes */
} nr_source;

/* Reads the video's header and opens the files, whose reads `stop` ends. Close it on failure too. */
int nr_source_open(nr_source *source, const nr_stream_options *options, nr_input *input, int stop,
                   nr_error *error);
void nr_source_close(nr_source *source);

/* Reads the next frame into `buffer`. Returns 1, or 0 at a clean end, or a negative errno value. */
int nr_source_read(nr_source *source, uint8_t *buffer, nr_frame *frame, nr_y4m_line *prefix, nr_error *error);
