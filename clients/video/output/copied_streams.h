/* What goes with the picture: sound, subtitles, telemetry, cover art and attachments. */
#pragma once

#include "clients/video/output/sound.h"
#include "clients/video/output/subtitles.h"

/* An input stream's way to the output, as it is or converted. Start from zeros. */
typedef struct nr_route {
    nr_muxed_stream to;
    nr_sound *sound;
    nr_subtitles *subtitles;
    bool is_settled; /* otherwise nothing was known of the stream, and a packet of it is a loss */
} nr_route;

/* Adds the stream, unless it is of no use there. Close the route on failure too. */
int nr_route_open(nr_route *route, nr_container *container, const AVStream *source, nr_error *error);
void nr_route_close(nr_route *route);

/* NULL ends it. */
int nr_route_write(nr_route *route, nr_container *container, const AVStream *source, AVPacket *packet,
                   nr_error *error);

/* Refuses to lose a stream, or if it is only side data, names it. */
int nr_leave_stream_out(const nr_target *target, const AVStream *source, nr_error *error);
