/* A job: one request, from the moment its text has been read until its reply has been written. */
#pragma once

#include "protocol/frame_request.h"
#include "protocol/message.h"
#include "server/station.h"

typedef struct nr_connection nr_connection;

/* Those from NR_FRAME on wait in their session's queue, so that their replies keep their order. */
typedef enum nr_request {
    NR_UNKNOWN,
    NR_HELLO,
    NR_STATUS,
    NR_OPEN,
    NR_FRAME,
    NR_ATTACH,
    NR_SAVE,
    NR_RESTORE,
    NR_CLOSE
} nr_request;

struct nr_job {
    TAILQ_ENTRY(nr_job)
    link; /* in its session's queue, then in flight, and then in its connection's outbox */
    nr_daemon *daemon;
    nr_connection *connection; /* NULL once that has gone */
    nr_session *session;
    nr_request request;
    int64_t session_id, index; /* to repeat in the reply, or NR_NOT_GIVEN */
    bool has_credit;

    int status;
    nr_error error;
    const char *limit; /* the one that refused it */

    /* The buffer holds the payload, then at `work` what is decompressed, then at `result` the reply's
     * payload. */
    uint8_t *buffer;
    uint64_t bytes, payload_bytes, work, result;
    uint8_t *shared; /* the session's, when the request was read */
    const uint8_t *reply_payload;
    size_t reply_bytes;

    nr_errand errand;
    nr_frame_request frame;
    nr_frame_report report;
    double accepted, started;
    uint64_t others_when_accepted; /* frames that other sessions had finished */
    bool dropped;

    nr_outgoing reply;
};

/* NULL when memory has run out. */
nr_job *nr_job_create(nr_connection *connection);
void nr_job_destroy(nr_job *job);

void nr_job_lay_out(nr_job *job, uint64_t payload_bytes, uint64_t work_bytes, uint64_t result_bytes);

/* Fails the job with a sentence that ends in the limit's name. */
#define nr_job_refuse(job, code, name, format, ...) \
    ((job)->limit = #name, (job)->status = nr_fail(&(job)->error, code, format " (" #name ")", __VA_ARGS__))

/* The start of a reply, with the request's session and index. */
cJSON *nr_job_reply_json(const nr_job *job, const char *type);

/* Sends `reply`, or if the job has failed its error, and then destroys the job. */
void nr_job_answer(nr_job *job, cJSON *reply);

/* `ends` is "connection" or NULL. */
void nr_job_answer_error(nr_job *job, const char *ends);
