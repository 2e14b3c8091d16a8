/* Serves HTTP through libmicrohttpd, with a thread for each connection, so that a route may block. No request
 * reaches a route without the token. */
#pragma once

#include "clients/web/web.h"

struct MHD_Daemon;

/* Takes the listening socket over. */
int nr_http_start(nr_web *web, struct MHD_Daemon **daemon, nr_error *error);

/* Waits for the routes that are running. Accepts NULL. */
void nr_http_stop(struct MHD_Daemon *daemon);
