/* The sockets that the daemon listens on: its own, or those that systemd hands it. */
#pragma once

#include "protocol/transport/address.h"
#include "protocol/transport/tls.h"
#include "server/net/net.h"

#include <sys/stat.h>

enum { NR_MAX_LISTENERS = 16 };

typedef struct nr_address_list {
    size_t count;
    nr_address addresses[NR_MAX_LISTENERS];
} nr_address_list;

typedef struct nr_listener {
    struct nr_listeners *owner;
    int fd;
    uv_poll_t handle;
    bool is_tcp;
    char name[NR_ADDRESS_BYTES];
    struct stat file; /* of a Unix socket that it made, and so removes; else zero */
} nr_listener;

/* Set `net` and `key_file`, which may be "", and zero the rest. */
typedef struct nr_listeners {
    nr_net *net;
    const char *key_file;
    size_t count;
    nr_listener all[2 * NR_MAX_LISTENERS]; /* a host may have an IPv4 and an IPv6 address */
    nr_tls *tls;
} nr_listeners;

/* Binds every socket. Clients wait in the backlog until `accept`. Close it on failure too. */
int nr_listeners_open(nr_listeners *listeners, const nr_address_list *list, nr_error *error);

/* Starts accepting, or starts again after descriptors ran out. */
void nr_listeners_accept(nr_listeners *listeners);

/* Keeps the key, which connections still need. */
void nr_listeners_close(nr_listeners *listeners);
