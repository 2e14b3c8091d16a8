/* frei0r gives a filter no way to fail, or to tell its host anything. These make sure that nobody takes
 * frames that were not rendered for a result. */
#pragma once

#include <stdint.h>

/* Fills a frame with magenta and black stripes, and makes the process exit with status 1 where it would with
 * 0. */
void nr_fail_frame(uint32_t *pixels, uint32_t width, uint32_t height);

/* What an instance is doing, for clients/mpv/nr-server.lua. A script can read nothing of a filter, but it can
 * read /proc/self/maps. So the state is the name of a mapping, "nr-server: STATE", which leaves nothing
 * behind. */
typedef struct nr_published_state {
    void *mapping;
    char name[240];
} nr_published_state;

void nr_publish_state(nr_published_state *state, const char *word, const char *detail);
void nr_withdraw_state(nr_published_state *state);
