/* A session: one stream of frames on one station, and the jobs that wait for it. */
#pragma once

#include "server/job.h"
#include "server/models.h"

extern const char *const nr_class_names[];

/* What a client asks for. */
typedef struct nr_session_request {
    const char *model, *device; /* NULL leaves it to the daemon */
    nr_size size;
    nr_stream_settings settings;
    nr_class class;
    uint32_t credits;
    double late_seconds; /* negative: never drop a frame */
} nr_session_request;

/* The frames that have been dropped since the last one was rendered. */
typedef struct nr_dropped_run {
    uint32_t count;
    bool reset; /* one of them asked for that */
} nr_dropped_run;

struct nr_session {
    LIST_ENTRY(nr_session) on_connection, on_station;
    TAILQ_ENTRY(nr_session) in_line; /* while it has jobs and none is running */
    TAILQ_HEAD(, nr_job) queue;
    nr_job *running; /* until the worker has ended it, or left it in flight */
    uint32_t users;  /* its jobs, and its connection until it is closed */

    bool closing; /* its "close" is in the queue, and requests behind that fail in their turn */

    uint64_t serial;
    uint32_t id;
    nr_station *station;
    nr_resident *model;
    nr_size size;
    nr_stream_settings settings;
    nr_class class;
    nr_footprint footprint;
    double late_seconds;
    uint32_t credits, frames_held;
    uint64_t frames, dropped;
    uint8_t *shared;
    uint64_t shared_bytes;

    /* The worker's, while a job of this session is running. The first job opens the stream, so that opening a
     * session never waits for a busy device. */
    nr_stream *stream;
    nr_controls controls;
    nr_dropped_run gap;
    nr_errand closer;
};

/* Answers `job` either way. */
void nr_session_open(nr_job *job, const nr_session_request *request);

nr_session *nr_session_find(const nr_connection *connection, int64_t id);

/* Takes it off its connection. Its queued jobs still run. */
void nr_session_detach(nr_session *session);

/* Throws away the jobs whose replies nobody will read. */
void nr_session_abandon_jobs(nr_session *session, const nr_connection *connection);
void nr_session_release(nr_session *session);

void nr_session_queue(nr_job *job);

/* Whether its first job is a frame that will be neither refused nor dropped. */
bool nr_session_next_is_sure_frame(const nr_session *session);

/* Its turn has come. Returns the job for the worker, or NULL if the first job needed none and has been
 * answered. */
nr_job *nr_session_take_job(nr_session *session);

/* The device memory that it adds to the sessions from `others` on. */
uint64_t nr_session_cost(const nr_session *session, const nr_session *others);
