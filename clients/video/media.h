/* Reads a file as upright frames in one working format, and the packets of its other streams. */
#pragma once

#include "clients/video/orientation.h"
#include "clients/video/truncation.h"

/* In microseconds from the file's start. */
typedef struct nr_span {
    int64_t start, end;
} nr_span;

#define NR_WHOLE_SPAN ((nr_span){0, INT64_MAX})

/* One of the two, which its taker frees. */
typedef struct nr_media_item {
    AVFrame *frame;
    AVPacket *packet;
} nr_media_item;

void nr_media_item_free(nr_media_item *item);

typedef struct nr_media {
    const char *path;
    AVFormatContext *file;
    AVStream *stream;
    AVCodecContext *decoder;
    struct SwsContext *scaler;
    nr_span span;  /* on the file's own clock */
    int64_t shift; /* taken off every timestamp, so that a range begins at 0 */
    AVRational rate;

    /* Those of the first frame. */
    enum AVPixelFormat stored_format;
    nr_shape shape; /* before the change of orientation */
    nr_orientation orientation;

    uint64_t frames;
    int64_t last_time, last_duration;
    nr_read_extent extent;
    nr_av_watch watch;
    bool frames_ended, packets_ended, damaged;
} nr_media;

/* Close it on failure too. */
int nr_media_open(nr_media *media, const char *path, nr_span span, nr_error *error);
void nr_media_close(nr_media *media);

/* Returns 1, or 0 at the end, or a negative errno value. What cannot be decoded is skipped, as `damaged`. */
int nr_media_read(nr_media *media, nr_media_item *item, nr_error *error);

/* 0 when it is unknown. */
uint64_t nr_media_expected_frames(const nr_media *media);
