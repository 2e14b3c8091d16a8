/* Encodes and muxes on a thread of its own. */
#pragma once

#include "clients/video/copied_streams.h"
#include "clients/video/encoder.h"

#include <libavutil/threadmessage.h>
#include <pthread.h>

typedef struct nr_output_options {
    nr_encoding encoding;
    bool overwrite, drop_unfit;
} nr_output_options;

enum { NR_REMEMBERED_DURATIONS = 512 }; /* more frames than an encoder holds back */

typedef struct nr_writer {
    const char *path;
    AVFormatContext *file;
    AVStream *stream;
    AVCodecContext *encoder;
    struct SwsContext *scaler;
    nr_shape shape;
    nr_orientation orientation;
    AVRational time_base; /* of the frames that come */
    nr_route *routes;
    unsigned route_count;

    uint64_t frames;
    struct {
        int64_t time, duration;
    } recent[NR_REMEMBERED_DURATIONS];

    AVThreadMessageQueue *queue;
    pthread_t thread;
    bool running;
    int status;
    nr_error error;
} nr_writer;

/* Writes the header to `temporary`, for frames like `first`. Messages name `path`. Close it on failure too.
 */
int nr_writer_open(nr_writer *writer, const char *path, const char *temporary,
                   const nr_output_options *options, const nr_media *media, const AVFrame *first,
                   nr_error *error);

/* Takes the item, even on failure. It waits while the encoder is behind. */
int nr_writer_put(nr_writer *writer, nr_item item, nr_error *error);

int nr_writer_finish(nr_writer *writer, nr_error *error);
void nr_writer_close(nr_writer *writer);
