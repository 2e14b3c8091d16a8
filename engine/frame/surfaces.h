/* Where the pictures and tables around the network lie, in the one buffer that a plan has for them. */
#pragma once

#include "base/settings.h"
#include "shaders/common/prelude.h"

enum { NR_MAX_FLOW_LEVELS = 11 };

/* A surface that the stream settings do not need either aliases another or must not be accessed. */
typedef struct nr_surfaces {
    nr_size whole_size, size;
    memory whole, original, past;
    memory change, broad, between, tables[2];
    memory findings, line_pieces, lines;

    /* Level 0 is the picture's size, and the flow is searched from the coarsest to the finest. */
    int finest, coarsest;
    nr_size level_sizes[NR_MAX_FLOW_LEVELS];
    memory levels[NR_MAX_FLOW_LEVELS], patches[2], dense;
    memory flow, trust, eroded, differences, sums[2], noises;
    memory thumbnails, slopes, matches, scores;
    memory noise_levels;

    size_t bytes;
} nr_surfaces;

/* Whether the picture needs blurring, to tell detail from colour. */
bool nr_splits_detail(const nr_stream_settings *settings);

/* The picture that one pass hands the next. It is the stream's own, since others may run in between. */
size_t nr_feed_bytes(const nr_stream_settings *settings, nr_size size);

/* The buffer begins at `address`. The settings for motion, cuts and bars do not change the layout. */
nr_surfaces nr_surfaces_at(uint64_t address, nr_size size, const nr_stream_settings *settings);

/* A device's address, as the shared source holds it. The host never follows a GPU's. */
static inline memory nr_device_memory(uint64_t address)
{
    return (memory)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}
