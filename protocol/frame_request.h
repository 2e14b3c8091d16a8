/* A "frame" message: what it asks for, and where its pixels are. */
#pragma once

#include "protocol/names.h"

/* One plane's bytes, in the payload or in shared memory. */
typedef struct nr_piece {
    uint64_t offset;
    uint64_t bytes;      /* its stride times its rows; 0 when there is no such plane */
    uint64_t zstd_bytes; /* 0 unless it is compressed */
    bool shared;
} nr_piece;

enum { NR_PIECES = NR_MAX_PLANES + NR_GUIDE_COUNT };

typedef struct nr_frame_request {
    nr_frame frame; /* without its controls, and without its data until it is bound */
    nr_setting_changes changes;
    nr_piece pieces[NR_PIECES]; /* the colour's planes, then the guides */
    uint64_t decoded_bytes;     /* the room that the compressed pieces need */
    nr_piece output;
    bool compress_output;
    bool in_place; /* the colour lies in the payload as the reply's picture must, so that can replace it */
} nr_frame_request;

/* What a frame is checked against. */
typedef struct nr_frame_bounds {
    nr_size size;
    uint64_t payload_bytes, shared_bytes;
} nr_frame_bounds;

/* Reads all but "type" and "session". Afterwards, unless there was a fault, every piece lies inside its
 * memory. */
void nr_get_frame_request(nr_fields *message, const nr_frame_bounds *bounds, nr_frame_request *request);

/* Points the frame at its pixels, decompressing into `decoded`. Returns 0, -EINVAL or -ENOMEM. */
int nr_frame_request_bind(nr_frame_request *request, uint8_t *payload, uint8_t *shared, uint8_t *decoded,
                          nr_error *error);
