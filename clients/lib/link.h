/* The library's connection to a server. */
#pragma once

#include "clients/lib/nrclient.h"
#include "protocol/transport/channel.h"

/* What nrc_error() returns. */
extern _Thread_local nr_error nr_client_error;

typedef struct nr_link {
    bool is_open, offers_shared_memory, offers_interpolation, offers_bgra;
    nr_channel channel;
    nr_tls *tls;
    nr_reader reader;
    int poller; /* an epoll descriptor, so that callers need only ever wait for reading */
    bool polls_for_writing;
    int timeout_ms;

    int failure; /* once it is set, it is the result of everything */
    nr_error why;
} nr_link;

/* Takes a connected socket over, and greets. The link is zero but for its `tls`. Close it on failure too,
 * which leaves it zero. */
int nr_link_open(nr_link *link, int fd, int timeout_ms);
void nr_link_close(nr_link *link);

/* Returns whether the message is out of the way. A failure is left for reading to find, after the replies
 * that came before it. */
bool nr_link_send(nr_link *link, nr_outgoing *message);

/* Reads towards the next reply, with its payload at `payload`. Returns 0 when
 * it is whole, and the caller resets the reader; or -EAGAIN, or a failure of the connection. */
int nr_link_receive(nr_link *link, uint8_t *payload, size_t room);

/* The status of the reply in the reader: 0 unless it is an error. */
int nr_link_reply_status(nr_link *link);

/* Returns false once `deadline`, on nr_now()'s clock, has passed. A negative one never does. */
bool nr_link_wait(const nr_link *link, double deadline);
double nr_deadline(int timeout_ms);

typedef struct nr_exchange {
    const void *payload;
    size_t payload_bytes;
    const int *descriptor; /* to pass along */
    uint8_t *reply;
    size_t reply_room;
    bool patient; /* it waits for the device, so the timeout does not apply */
} nr_exchange;

/* Sends a request, which it deletes, and waits for its reply. That stays in the reader until the next
 * request. */
int nr_link_exchange(nr_link *link, cJSON *request, nr_exchange with);

/* Ends the connection's useful life, with the sentence in nr_client_error. */
int nr_link_fail(nr_link *link, int status);
