/* Finds that a file is cut short, where its demuxer takes the cut for the end. */
#pragma once

#include "clients/video/libav.h"

/* What the packets that were read have shown. */
typedef struct nr_read_extent {
    int64_t last_start, last_end; /* in bytes, of the packet that lies last */
    int64_t time;                 /* the latest end, in microseconds */
} nr_read_extent;

void nr_extend(nr_read_extent *extent, const AVPacket *packet, const AVStream *stream);

/* For a file that has been read to its end. It moves the file's position. */
bool nr_is_truncated(const AVFormatContext *file, const nr_read_extent *extent);
