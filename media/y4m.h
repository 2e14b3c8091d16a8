/* The header and frame lines of a YUV4MPEG2 stream. */
#pragma once

#include "base/picture.h"
#include "media/ratio.h"

#define NR_Y4M_MAGIC "YUV4MPEG2"
#define NR_Y4M_FRAME "FRAME"

/* FFmpeg 5.1 refuses a header with more than this before its newline. */
enum { NR_Y4M_MAX_WRITTEN_LINE = 95 };

typedef struct nr_y4m_header {
    nr_size size;
    nr_format format; /* Y4M has no matrix, so that is guessed from the height */
    nr_ratio rate, aspect;
    char interlacing; /* p, t, b, m or ?, or 0 when the header does not say */
    bool says_range;
    uint32_t length;      /* frames that XLENGTH promises, or 0; only a hint */
    char colourspace[16]; /* the C tag's value, or empty */
    char other_tags[128]; /* as many unknown X tags as fit, each after a space */
} nr_y4m_header;

/* A line to write, with its newline. */
typedef struct nr_y4m_line {
    char text[NR_Y4M_MAX_WRITTEN_LINE + 2];
} nr_y4m_line;

/* Both take a line without its newline, and return 0 or -EINVAL. */
int nr_y4m_parse_header(const char *line, nr_y4m_header *header, nr_error *error);

/* `reply` is the line for the same frame on its way out. */
int nr_y4m_parse_frame(const char *line, const nr_y4m_header *header, nr_y4m_line *reply);

nr_y4m_line nr_y4m_format_header(const nr_y4m_header *header);
