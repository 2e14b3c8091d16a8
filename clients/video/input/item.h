/* What every kind of input gives. */
#pragma once

#include "clients/video/libav.h"

/* In microseconds from the file's start. */
typedef struct nr_span {
    int64_t start, end;
} nr_span;

#define NR_WHOLE_SPAN ((nr_span){0, INT64_MAX})

/* A frame at which decoding can begin. Zeros stand for the first. */
typedef struct nr_entry_point {
    int64_t place; /* a timestamp, or a file of a sequence */
    uint64_t frames_before;
} nr_entry_point;

/* A frame or a packet, which its taker frees. */
typedef struct nr_media_item {
    AVFrame *frame;
    AVPacket *packet;
    uint64_t number;      /* of a frame, from 0 */
    nr_entry_point entry; /* the latest up to that frame */
} nr_media_item;

static inline void nr_media_item_free(nr_media_item *item)
{
    av_frame_free(&item->frame);
    av_packet_free(&item->packet);
}
