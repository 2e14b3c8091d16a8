/* One video of a file, from decoding through the engine to encoding, all at once, with checkpoints on the
 * way. */
#pragma once

#include "clients/common/report.h"
#include "clients/video/output/output.h"
#include "clients/video/picture_sessions.h"

typedef struct nr_render {
    nr_picture_sessions *sessions;
    nr_reader *reader;
    nr_output *output;
    nr_report *report;
    const cJSON *identity;     /* for checkpoints, or NULL for none */
    bool skips_decoding;       /* up to the position's entry point */
    nr_position *position;     /* where it begins, and then how far it has come */
    nr_mapping state;          /* of the sessions there */
    const char **damaged_mask; /* gets its name, if it is */
} nr_render;

/* Opens the first session, for a reader that has started. */
int nr_render_connect(nr_picture_sessions *sessions, const nr_reader *reader, nr_error *error);

/* Returns -ESTALE if skipping the decoding has given other pictures than before. */
int nr_render_video(const nr_render *render, nr_error *error);
