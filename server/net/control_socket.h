/* How a private server gets its connections. The process that starts it gives it two Unix sockets. Its stdout
 * is the first connection. On its stdin, each message brings the descriptor of a further one, and the end of
 * that socket means that the process is gone. So there is no file to clean up, and nobody else can connect.
 */
#pragma once

#include "protocol/transport/channel.h"
#include "server/net/net.h"

typedef struct nr_control_socket {
    nr_net *net;
    void (*ended)(nr_net *net);
    bool is_open;
    nr_channel channel;
    nr_reader reader;
    uv_poll_t handle;
} nr_control_socket;

/* Takes stdin and stdout over. Set `net` and `ended` first. Close it on failure too. */
int nr_control_socket_open(nr_control_socket *control, nr_error *error);
void nr_control_socket_close(nr_control_socket *control);

/* Answers the first connection with the reason why the server cannot start. Returns false if nobody waits for
 * that. */
bool nr_report_failed_start(int status, const nr_error *error);
