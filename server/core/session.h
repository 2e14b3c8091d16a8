/* A session: one stream of frames on one device, and the requests that wait for it. */
#pragma once

#include "server/core/models.h"

extern const char *const nr_class_names[];

/* What a client asks for. */
typedef struct nr_session_options {
    uint32_t id;
    const char *model, *interpolation_model, *device; /* NULL leaves it to the core */
    nr_size size;
    nr_stream_settings settings;
    nr_class class;
    uint32_t credits;
    double late_seconds; /* negative: never drop a frame */
} nr_session_options;

/* The frames that have been dropped since the last one was rendered. */
typedef struct nr_dropped_run {
    uint32_t count;
    bool reset; /* one of them asked for that */
} nr_dropped_run;

struct nr_session {
    LIST_ENTRY(nr_session) on_peer, on_device;
    TAILQ_ENTRY(nr_session) in_line; /* while it has requests and none is running */
    TAILQ_HEAD(, nr_request) requests;
    nr_request *running; /* until the worker has ended it, paused it, or left it in flight */
    uint32_t users;      /* its requests, and its peer until it is closed */

    bool closing; /* its "close" is queued, and requests behind that fail in their turn */

    uint64_t serial;
    uint32_t id;
    nr_device_queue *queue;
    nr_loaded_model *model;
    nr_loaded_model *interpolator; /* NULL unless it interpolates */
    nr_size size;
    nr_stream_settings settings;
    nr_class class;
    nr_footprint footprint;
    double late_seconds;
    uint32_t credits, frames_held;
    uint64_t frames, dropped;
    uint8_t *shared;
    uint64_t shared_bytes, pinned_bytes;
    uint64_t gpu_bytes; /* from when their "attach" is read, unless it fails */

    /* The worker's, while a request of this session is running. The first request opens the stream, so that
     * opening a session never waits for a busy device. */
    nr_stream *stream;
    uint8_t *gpu; /* stands for the imported memory */
    nr_controls controls;
    nr_dropped_run gap;
    nr_task closer;
};

/* Returns NULL, with the failure filled in, if it is refused. */
nr_session *nr_session_open(nr_core *core, nr_peer *peer, const nr_session_options *options,
                            nr_failure *failure);

nr_networks nr_session_networks(const nr_session *session);

nr_session *nr_session_find(const nr_peer *peer, int64_t id);

/* Takes it off its peer. Its queued requests still run. */
void nr_session_detach(nr_session *session);
void nr_session_release(nr_session *session);

size_t nr_sessions_on(const nr_device_queue *queue);

/* The device memory that the models and sessions take. */
uint64_t nr_bytes_on(const nr_device_queue *queue);
