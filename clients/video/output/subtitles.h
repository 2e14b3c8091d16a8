/* Converts text subtitles to the kind that a container takes. */
#pragma once

#include "clients/video/output/container.h"

typedef struct nr_subtitles nr_subtitles;

/* These are as their namesakes in sound.h. */
int nr_subtitles_open(nr_subtitles **subtitles, nr_container *container, nr_muxed_stream *to,
                      const AVStream *source, nr_error *error);
void nr_subtitles_close(nr_subtitles **subtitles);
int nr_subtitles_put(nr_subtitles *subtitles, AVPacket *packet, nr_error *error);
