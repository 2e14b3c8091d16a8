/* Reads a file through FFmpeg: the frames of one stream, and the packets of the others, from time 0 on. */
#pragma once

#include "clients/video/input/item.h"
#include "clients/video/input/timeline.h"
#include "clients/video/input/truncation.h"

enum { NR_MAIN_STREAM = -1 };

typedef struct nr_media {
    const char *path;
    AVFormatContext *file;
    AVStream *stream;
    AVCodecContext *decoder;
    nr_timeline timeline;
    nr_span span;  /* on the file's own clock */
    int64_t shift; /* taken off every timestamp, so that the file or the range begins at 0 */
    AVRational rate;

    uint64_t frames;
    int64_t last_time, last_duration, last_stored_time, latest_sent;
    unsigned repeats; /* of one stored time */
    nr_entry_point entry;
    enum { NR_DECODING, NR_SKIPPING_PACKETS, NR_SKIPPING_FRAMES } skipping; /* up to the entry */

    nr_read_extent extent;
    nr_av_watch watch;
    bool frames_ended, packets_ended, damaged;
} nr_media;

bool nr_is_animated_avif(const AVFormatContext *file);

/* Whether a stream is a video to be rendered, rather than cover art or a part of another. */
bool nr_is_video_stream(const AVFormatContext *file, const AVStream *stream);

/* Close it on failure too. */
int nr_media_open(nr_media *media, const char *path, int stream, nr_span span, nr_error *error);
void nr_media_close(nr_media *media);

/* Returns 1, or 0 at the end, or a negative errno value. What cannot be decoded is skipped, as `damaged`. */
int nr_media_read(nr_media *media, nr_media_item *item, nr_error *error);

/* Decodes nothing more before an entry point that an earlier reading gave. The packets still come. */
void nr_media_skip_to(nr_media *media, nr_entry_point entry);

/* 0 when it is unknown. */
uint64_t nr_media_expected_frames(const nr_media *media);
