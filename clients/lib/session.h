/* The inside of a session. */
#pragma once

#include "base/settings.h"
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
    uint32_t index, pictures;
    bool has_fence; /* the message owns its descriptor, until that is sent */
    bool output_is_on_gpu;
} nr_client_slot;

struct nrc_session {
    nr_link link;
    char *private_choice; /* the models and the device that its private server was asked for; else NULL */
    nrc_info info;
    cJSON *opened;      /* holds the info's strings */
    cJSON *format_json; /* the start of each frame's "colour" */
    nr_format format;
    nr_size size;
    nr_setting_changes settings;
    size_t state_bytes;
    bool compresses;

    bool started_server;        /* and has not said so yet */
    nr_controls controls;       /* as last sent */
    nr_setting_changes ignored; /* by the model */
    nr_error notice;

    uint8_t *memory; /* of all the slots, and perhaps shared with the daemon */
    size_t memory_bytes, in_bytes;
    int memory_fd; /* if it is shared: for nr-client play to pass on */
    uint64_t gpu_bytes;
    nr_client_slot *slots; /* one more than the credits */
    nr_scratch compressed_reply;
    uint64_t queued, sent, received; /* frames */
};

/* As nrc_open, on a private server with these options of nr-server, which end with NULL. */
int nr_open_privately(const nrc_options *options, const char *const *arguments, nrc_session **session);

/* Whether a private server could load it: it is "builtin" or a file. Accepts NULL. */
bool nr_names_model_file(const char *model);

/* Keeps what nrc_notice() needs of a frame's controls. */
void nr_note_controls(nrc_session *session, const nr_setting_changes *changes);

int nr_make_slots(nrc_session *session, nrc_transport transport);
void nr_free_slots(nrc_session *session);
void nr_drop_fence(nr_client_slot *slot);
bool nr_scratch_reserve(nr_scratch *scratch, size_t bytes);

/* The start of a request for this connection's one session. */
cJSON *nr_session_json(const char *type);

/* Copies a caller's struct, which may be of an older or a newer version, over the defaults in `to`. */
void nr_take_struct(void *to, size_t size, const void *from);

/* Returns -EINPROGRESS if frames are in flight. */
int nr_need_quiet(const nrc_session *session);

/* Puts a frame's pixels in the slot, and makes its message. */
int nr_encode_frame(nrc_session *session, nr_client_slot *slot, const nrc_frame *frame);

/* For a caller that is done with each result before it sends the next frame. Its frames then all use the same
 * memory, which stays in the processor's cache. */
void nr_use_one_slot(nrc_session *session);
