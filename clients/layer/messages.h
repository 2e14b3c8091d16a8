/* What the layer and nr-client play say to each other, on one sequenced-packet socket for each swapchain.
 *
 * play holds the swapchain's session, and passes memory on between the two ends. So the game loads no library
 * but the C library, and never waits for a connection. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* play sets these for the game. */
#define NR_PLAY_SOCKET "NR_PLAY_SOCKET"
#define NR_PLAY_DEADLINE "NR_PLAY_DEADLINE_MS"
#define NR_PLAY_BEHIND "NR_PLAY_BEHIND"
#define NR_PLAY_THROUGH_HOST "NR_PLAY_THROUGH_HOST"

enum { NR_PLAY_VERSION = 1, NR_USUAL_DEADLINE_MS = 100 };

typedef enum nr_play_type {
    NR_PLAY_OPEN,    /* the layer's first message, perhaps with GPU memory as a descriptor */
    NR_PLAY_READY,   /* play has a session, whose shared memory comes as a descriptor unless it took that */
    NR_PLAY_FRAME,   /* a frame is in that memory once the eventfd that comes is readable; one at a time */
    NR_PLAY_PICTURE, /* the answer */
    NR_PLAY_STOP,    /* at any time: there is no session until the next READY, and no answer is due */
    NR_PLAY_ADJUST,  /* in place of OPEN, from nr-client adjust or status */
} nr_play_type;

typedef struct nr_play_header {
    uint32_t version, type;
} nr_play_header;

/* Frames are RGBA or BGRA with no gaps. The codes are those of base/picture.h. */
typedef struct nr_play_format {
    uint32_t width, height;
    uint32_t layout, sample, bits, premultiplied, transfer, primaries;
    uint32_t unit_nits; /* what 1 stands for in linear light, or 0 if the colour space does not say */
} nr_play_format;

/* As nrc_gpu_memory. It holds a frame at its start, and a result at `out`. */
typedef struct nr_play_export {
    uint64_t bytes, out; /* both are 0 if there is none */
    uint32_t memory_type;
    uint8_t device_uuid[16], driver_uuid[16];
} nr_play_export;

typedef struct nr_play_message {
    nr_play_header header;
    nr_play_format format;   /* OPEN */
    nr_play_export exported; /* OPEN */
    uint64_t on_gpu;         /* READY: the session has attached that memory, so no offsets are given */
    uint64_t session;        /* READY numbers it, and FRAME repeats that, since it may cross a STOP */
    uint64_t in;             /* READY and PICTURE: the offset for the next frame */
    uint64_t out;            /* PICTURE: the offset of the result, which lasts until the next FRAME */
    uint64_t late;           /* FRAME: how many presents have gone without their result so far */
    double added_ms;         /* FRAME: how long the last present held the game, or -1 if there was none */
} nr_play_message;

/* Returns a non-blocking socket, or a negative errno value. */
int nr_play_connect(const char *path);

/* `descriptor` may be -1. */
bool nr_play_send_bytes(int socket, const void *data, size_t bytes, int descriptor);
bool nr_play_send(int socket, nr_play_type type, nr_play_message message, int descriptor);

/* Returns the message's whole length, which may be more than `room`; or 0 or less if the peer is gone.
 * `descriptor` may be NULL, and is -1 if none came. */
ssize_t nr_play_receive_bytes(int socket, void *data, size_t room, int *descriptor);

/* Returns false if the peer is gone, or is of another version. */
bool nr_play_receive(int socket, nr_play_message *message, int *descriptor);
