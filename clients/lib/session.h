/* The inside of a session. */
#pragma once

#include "base/picture.h"
#include "clients/lib/link.h"

typedef struct nr_scratch {
    uint8_t *data;
    size_t capacity;
} nr_scratch;

/* One frame's memory, from its sending until the result after its own is received. */
typedef struct nr_client_slot {
    uint8_t *in, *out;
    nr_scratch overflow; /* for a frame whose guides do not fit `in` */
    nr_scratch packed;   /* compressed */
    nr_outgoing message;
    uint32_t index;
} nr_client_slot;

struct nrc_session {
    nr_link link;
    nrc_info info;
    cJSON *opened;      /* holds the info's strings */
    cJSON *format_json; /* the start of each frame's "colour" */
    nr_format format;
    nr_size size;
    size_t state_bytes;
    bool compresses;

    uint8_t *memory; /* of all the slots, and perhaps shared with the daemon */
    size_t memory_bytes, in_bytes;
    nr_client_slot *slots; /* one more than the credits */
    nr_scratch compressed_reply;
    uint64_t queued, sent, received; /* frames */
};

bool nr_scratch_reserve(nr_scratch *scratch, size_t bytes);

/* The start of a request for this connection's one session. */
cJSON *nr_session_json(const char *type);

/* Copies a caller's struct, which may be of an older or a newer version, over the defaults in `to`. */
void nr_take_struct(void *to, size_t size, const void *from);

/* Returns -EINPROGRESS if frames are in flight. */
int nr_need_quiet(const nrc_session *session);

/* Puts a frame's pixels in the slot, and makes its message. */
int nr_encode_frame(nrc_session *session, nr_client_slot *slot, const nrc_frame *frame);
