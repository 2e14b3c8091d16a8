/* One request, from the moment its text has been read until its reply has been written. */
#pragma once

#include "protocol/frame_request.h"
#include "protocol/message.h"
#include "server/core/fence.h"
#include "server/core/session.h"

/* Those from NR_FRAME on wait in their session's queue, so that their replies keep their order. */
typedef enum nr_request_type {
    NR_UNKNOWN,
    NR_HELLO,
    NR_STATUS,
    NR_OPEN,
    NR_FRAME,
    NR_ATTACH,
    NR_SAVE,
    NR_RESTORE,
    NR_CLOSE
} nr_request_type;

struct nr_request {
    TAILQ_ENTRY(nr_request) link; /* in its session's queue, in flight, or with its peer */
    nr_core *core;
    nr_peer *peer;       /* NULL once that has gone */
    nr_session *session; /* it counts among its users */
    nr_request_type type;
    int64_t session_id, index; /* to repeat in the reply, or NR_NOT_GIVEN */
    bool has_credit;
    nr_failure failure;

    /* The buffer holds the payload, then at `work` what is decompressed, then at `result` the reply's
     * payload. */
    uint8_t *buffer;
    uint64_t bytes, payload_bytes, work, result;
    uint8_t *shared; /* the session's, when the request was read */
    const uint8_t *reply_payload;
    size_t reply_bytes;

    nr_gpu_memory exported; /* of an "attach", if it has any bytes; it owns the descriptor */
    nr_fence *fence;        /* while the frame waits for one */

    nr_task task;
    nr_frame_request frame;
    nr_frame_report report;
    double accepted, started;
    uint64_t others_when_accepted, waited_for; /* frames that other sessions finished */
    bool paused;                               /* it has runs of the network left, or pictures to compress */
    uint32_t compressed;                       /* of its pictures, so far */
    bool dropped;

    nr_outgoing reply; /* the peer's to fill in */
};

/* NULL when memory has run out. */
nr_request *nr_request_create(nr_core *core, nr_peer *peer);
void nr_request_destroy(nr_request *request);

/* Accepts NULL. */
void nr_request_set_session(nr_request *request, nr_session *session);

void nr_request_lay_out(nr_request *request, uint64_t payload_bytes, uint64_t work_bytes,
                        uint64_t result_bytes);

/* Takes the request's credit and memory, or fails it. Returns false if it has to wait for them. */
bool nr_request_admit(nr_request *request);

/* Hands the request to its peer, or destroys it if that has gone. */
void nr_request_answer(nr_request *request);
