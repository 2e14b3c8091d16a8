/* A "frame" message: what it asks for, and where its pixels are. */
#pragma once

#include "protocol/names.h"

typedef enum nr_place { NR_IN_PAYLOAD, NR_IN_SHARED_MEMORY, NR_IN_GPU_MEMORY, NR_PLACES } nr_place;

/* One plane's bytes. */
typedef struct nr_piece {
    uint64_t offset;
    uint64_t bytes;      /* its stride times its rows; 0 when there is no such plane */
    uint64_t zstd_bytes; /* 0 unless it is compressed */
    nr_place place;
} nr_piece;

enum { NR_PIECES = NR_MAX_PLANES + NR_GUIDE_COUNT };

typedef struct nr_frame_request {
    nr_frame frame; /* without its controls, and without its data until it is bound */
    nr_setting_changes changes;
    nr_piece pieces[NR_PIECES]; /* the colour's planes, then the guides */
    uint64_t decoded_bytes;     /* the room that the compressed pieces need */
    nr_piece output;            /* the pictures between, and then the frame's own */
    uint64_t picture_bytes;
    bool waits; /* for the descriptor that comes with it */
    bool compress_output;
    bool in_place; /* the colour lies in the payload as the reply's picture must, so that can replace it */
} nr_frame_request;

/* What a frame is checked against. */
typedef struct nr_frame_bounds {
    nr_size size;
    uint32_t interpolate;
    uint64_t bytes[NR_PLACES];
} nr_frame_bounds;

/* Reads all but "type" and "session". Afterwards, unless there was a fault, every piece lies inside its
 * memory. */
void nr_get_frame_request(nr_fields *message, const nr_frame_bounds *bounds, nr_frame_request *request);

/* Points the frame at its pixels, decompressing into `decoded`. Memory that is not attached is NULL. Returns
 * 0, -EINVAL or -ENOMEM. */
int nr_frame_request_bind(nr_frame_request *request, uint8_t *const places[NR_PLACES], uint8_t *decoded,
                          nr_error *error);
