/* Who may come in: the listening socket, the token, and the checks against other sites. */
#pragma once

#include "base/options.h"

#include <netinet/in.h>

typedef union nr_loopback {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} nr_loopback;

/* Reads HOST:PORT into an nr_loopback, and refuses any host that is not this machine's own. */
nr_option_reader nr_read_loopback;

typedef struct nr_secret {
    char text[49];
} nr_secret;

/* Both secrets are new at each start, so one that an open page sends to a later owner of the port is of no
 * use.
 */
typedef struct nr_access {
    int listener;
    nr_loopback address;
    char origin[64]; /* as in http://127.0.0.1:7651 */
    nr_secret token;
    nr_secret launch_key; /* for the browser's command line, which every user of the machine can read */
} nr_access;

/* With an address of zeros, it takes the usual port, or if that is in use, a free one. */
int nr_access_open(nr_access *access, nr_loopback address, nr_error *error);

/* Returns -EPERM for a request that another site has caused. Either header may be NULL. */
int nr_access_check_site(const char *host, const char *origin, nr_error *error);

/* In constant time. `text` may be NULL. */
bool nr_is_secret(const nr_secret *secret, const char *text, size_t length);

/* Whether the socket that has connected from there belongs to this user. */
bool nr_access_is_own_user(const nr_access *access, const struct sockaddr *peer);
