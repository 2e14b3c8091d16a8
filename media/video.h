/* Reads the frames of a Y4M or raw stream, and knows how to frame them again on their way out. */
#pragma once

#include "media/input.h"
#include "media/y4m.h"

typedef struct nr_video {
    nr_input *input;
    bool is_y4m;
    nr_y4m_header header; /* a raw stream has only the size and the format */
    size_t frame_bytes;
    uint64_t frames_read;
} nr_video;

/* Reads the header. Input of any other kind gets -EINVAL, and a sentence that says what to type. */
int nr_video_open_y4m(nr_video *video, nr_input *input, nr_error *error);

int nr_video_open_raw(nr_video *video, nr_input *input, const nr_format *format, nr_size size,
                      nr_error *error);

/* What goes before the first frame of the output. */
nr_y4m_line nr_video_header(const nr_video *video);

/* Reads `frame_bytes` of packed pixels, and makes the text that goes before that frame in the output.
 * Returns 1, or 0 at a clean end, or a negative errno value. */
int nr_video_read(nr_video *video, uint8_t *pixels, nr_y4m_line *prefix, nr_error *error);
