/* TLS 1.3 with a pre-shared key and no certificates. */
#pragma once

#include "base/error.h"

#include <openssl/ssl.h>
#include <stdbool.h>

#define NR_KEY_ADVICE "make one with: (umask 077; openssl rand -hex 32 > nr.key)"

typedef struct nr_tls nr_tls;

int nr_tls_open(const char *key_file, bool is_server, nr_tls **tls, nr_error *error);
void nr_tls_close(nr_tls *tls);

/* A connection over a non-blocking socket, or NULL. It never raises SIGPIPE, and `tls` must outlive it. */
SSL *nr_tls_wrap(nr_tls *tls, int fd);
