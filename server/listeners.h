/* The sockets that the daemon listens on: its own, or those that systemd hands it. */
#pragma once

#include "protocol/transport/tls.h"
#include "server/station.h"

#include <sys/stat.h>

typedef struct nr_listener {
    nr_daemon *daemon;
    int fd;
    uv_poll_t handle;
    bool is_tcp;
    char name[NR_ADDRESS_BYTES];
    struct stat file; /* of a Unix socket that it made, and so removes; else zero */
} nr_listener;

typedef struct nr_listeners {
    size_t count;
    nr_listener all[2 * NR_MAX_LISTENERS]; /* a host may have an IPv4 and an IPv6 address */
    nr_tls *tls;
} nr_listeners;

/* Binds every socket. Clients wait in the backlog until `accept`. Close it on failure too. */
int nr_listeners_open(nr_daemon *daemon, nr_error *error);

/* Starts accepting, or starts again after descriptors ran out. */
void nr_listeners_accept(nr_daemon *daemon);

/* Keeps the key, which connections still need. */
void nr_listeners_close(nr_listeners *listeners);
