/* Messages over non-blocking descriptors: a Unix socket, TLS on TCP, or a pair of pipes or files. */
#pragma once

#include "protocol/message.h"
#include "protocol/transport/tls.h"

#include <sys/types.h>

enum { NR_LOCAL_BUFFER_BYTES = 2 << 20 };

typedef struct nr_channel {
    int in, out;   /* the same for a socket */
    bool is_local; /* a Unix socket, which can pass descriptors */
    bool writes_to_socket;
    SSL *ssl;
    int received; /* a descriptor that came with the message being read, or -1 */

    /* During its handshake TLS may have to write in order to read, or the reverse. */
    bool receive_needs_write, send_needs_read;
} nr_channel;

/* Takes the descriptors over, even on failure. `tls` may be NULL. Returns 0 or -ENOMEM. */
int nr_channel_open(nr_channel *channel, int in, int out, nr_tls *tls);
void nr_channel_close(nr_channel *channel);

/* Reads once, and advances the reader. Returns the number of bytes, which may be 0, or:
 *   -EAGAIN       nothing has arrived
 *   -ESHUTDOWN    the peer has finished sending
 *   -EKEYREJECTED the TLS handshake failed
 *   -EPIPE        the connection is broken
 * or what nr_reader_advance returns. */
ssize_t nr_channel_receive(nr_channel *channel, nr_reader *reader, nr_error *error);

/* Sends as much as it can. Returns 0 once all is sent, -EAGAIN, -EKEYREJECTED or -EPIPE. */
int nr_channel_send(nr_channel *channel, nr_outgoing *message, nr_error *error);

void nr_channel_drop_received(nr_channel *channel);

/* Whether closing now could lose what was sent: TCP resets a connection that is closed with input unread. */
bool nr_channel_is_delivering(const nr_channel *channel);

/* Whether nothing will ever read what is sent. A peer that has only finished sending does not count. On TCP
 * the answer may come only with a later call. */
bool nr_channel_is_deserted(nr_channel *channel);
