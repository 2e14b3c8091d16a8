/* What goes with the picture: sound, subtitles, attachments, chapters and tags. */
#pragma once

#include "clients/video/media.h"

/* An input stream's way to the output. Text subtitles are converted where the container needs that. */
typedef struct nr_route {
    AVStream *target;     /* or NULL */
    AVRational time_base; /* of the packets that come */
    AVCodecContext *decoder, *encoder;
} nr_route;

/* Adds the stream, unless it is of no use there. One that matters and does not fit is an error, unless it may
 * be dropped. Close the route on failure too. */
int nr_route_open(nr_route *route, AVFormatContext *output, const AVStream *source, bool may_drop,
                  nr_error *error);
void nr_route_close(nr_route *route);

/* Returns FFmpeg's code. */
int nr_route_write(const nr_route *route, AVFormatContext *output, AVPacket *packet);

/* Both return 0 or -ENOMEM. Chapters are cut to the range. */
int nr_copy_stream_tags(AVStream *target, const AVStream *source, bool same_packets);
int nr_copy_chapters(AVFormatContext *output, const nr_media *media);
