/* Encodes and muxes. */
#pragma once

#include "clients/video/copied_streams.h"
#include "clients/video/encoder.h"

typedef struct nr_output_options {
    nr_encoding encoding;
    bool drop_unfit;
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
} nr_writer;

/* Writes the header to `temporary`, for frames like `first`. Messages name `path`. Close it on failure too.
 */
int nr_writer_open(nr_writer *writer, const char *path, const char *temporary,
                   const nr_output_options *options, const nr_media *media, const AVFrame *first,
                   nr_error *error);

/* The frame may be replaced, and stays the caller's, as does the packet. */
int nr_writer_put_frame(nr_writer *writer, AVFrame **frame, nr_error *error);
int nr_writer_put_packet(nr_writer *writer, AVPacket *packet, nr_error *error);

int nr_writer_finish(nr_writer *writer, nr_error *error);
void nr_writer_close(nr_writer *writer);
