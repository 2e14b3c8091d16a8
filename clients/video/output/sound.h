/* Converts sound that a container does not take as it is, so that no loss is heard, and stretches
 * that of slow motion. */
#pragma once

#include "clients/video/output/container.h"

typedef struct nr_sound nr_sound;

/* Adds a stream for it. Returns -ENOTSUP if the container takes no sound of that kind. Close it on failure
 * too. */
int nr_sound_open(nr_sound **sound, nr_container *container, nr_muxed_stream *to, const AVStream *source,
                  nr_error *error);
void nr_sound_close(nr_sound **sound);

/* NULL ends it. */
int nr_sound_put(nr_sound *sound, const AVPacket *packet, nr_error *error);
