/* Addresses of the forms unix:PATH and tcp:HOST:PORT. */
#pragma once

#include "base/error.h"

#include <netdb.h>
#include <stdbool.h>
#include <sys/un.h>

#define NR_SYSTEM_ADDRESS "unix:/run/nr-server.sock"

enum { NR_ADDRESS_BYTES = 300 };

typedef struct nr_address {
    char text[NR_ADDRESS_BYTES];
    bool is_tcp;
    struct sockaddr_un local;
    char host[256], port[8];
} nr_address;

/* Returns 0 or -EINVAL. An IPv6 host goes in brackets. */
int nr_address_parse(const char *text, nr_address *address, nr_error *error);

/* The socket in this user's XDG_RUNTIME_DIR. Returns false if there is no such folder. */
bool nr_user_address(nr_address *address);

/* For a TCP address. The caller frees the result with freeaddrinfo. */
int nr_address_resolve(const nr_address *address, struct addrinfo **found, nr_error *error);

/* Returns a non-blocking socket, or -ECONNREFUSED if nothing answers in time, or another negative errno
 * value. */
int nr_address_connect(const nr_address *address, int timeout_ms, nr_error *error);
