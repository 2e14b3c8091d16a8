/* A file that FFmpeg muxes, and what it takes. */
#pragma once

#include "clients/video/output/target.h"

typedef struct nr_container {
    const nr_target *target;
    AVFormatContext *file;
    const AVCodecParameters *video; /* of its main stream */
    AVRational rate;
    uint32_t slowness;   /* how many times longer than in the input its other streams are */
    int64_t picture_end; /* so far, in microseconds */
    uint32_t plays;      /* of an animation; 0 is for ever */
    bool is_blu_ray;     /* a transport stream in the form of discs and camcorders */
    bool has_own_tags;   /* an MP4 with tags beyond the usual */
} nr_container;

/* One of its streams. */
typedef struct nr_muxed_stream {
    AVStream *stream; /* or NULL */
    int64_t last_dts;
} nr_muxed_stream;

/* `input` is NULL for stills. Close it on failure too. */
int nr_container_open(nr_container *container, const nr_target *target, const char *temporary,
                      const AVFormatContext *input, nr_error *error);
void nr_container_close(nr_container *container);

/* How long a tick of the input lasts in the container. */
static inline AVRational nr_slowed(const nr_container *container, AVRational time_base)
{
    return av_mul_q(time_base, (AVRational){(int)container->slowness, 1});
}

int nr_container_check_video(const nr_container *container, nr_error *error);

/* Whether such packets could be written, and then played. */
bool nr_container_takes(const nr_container *container, const AVCodecParameters *codec);

/* Returns 0 or -ENOMEM. */
int nr_container_add(nr_container *container, nr_muxed_stream *added, const AVCodecParameters *codec,
                     AVRational time_base);

int nr_container_start(nr_container *container, nr_error *error);
int nr_container_finish(nr_container *container, nr_error *error);

/* Takes the packet's data. */
int nr_container_write(nr_container *container, nr_muxed_stream *to, AVPacket *packet, AVRational time_base,
                       nr_error *error);
