/* Mends a file's clock where it jumps, as it does in broadcasts and where recordings were joined. */
#pragma once

#include "clients/video/libav.h"

/* Times are in microseconds. */
typedef struct nr_stream_clock {
    bool has_begun;
    int64_t last_dts; /* as stored */
    int64_t offset, end;
    int64_t delay; /* from decoding to showing, which not every packet says */
    unsigned jumps;
} nr_stream_clock;

typedef struct nr_timeline {
    const AVFormatContext *file;
    const AVStream *video; /* that sparse streams follow */
    nr_stream_clock *clocks;
    unsigned count;
} nr_timeline;

/* Returns 0 or -ENOMEM. */
int nr_timeline_open(nr_timeline *timeline, const AVFormatContext *file, const AVStream *video);
void nr_timeline_close(nr_timeline *timeline);

/* Give it every packet, in order. It moves their times so that each stream goes on where it was. */
void nr_timeline_mend(nr_timeline *timeline, AVPacket *packet);
