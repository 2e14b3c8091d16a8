/* From an address to a link: to a daemon, or to a private server. */
#pragma once

#include "clients/lib/link.h"

/* The server with what the environment says in the place of its defaults. */
nrc_server nr_resolve_server(const nrc_server *server);

bool nr_is_address(const nrc_server *server, const char *word);

/* Whether it names one daemon, rather than leave the choice to the library. */
bool nr_names_daemon(const nrc_server *server);

/* Both connect and greet. Close the link on failure too. The first takes a resolved server, and returns
 * -ECONNREFUSED only if no daemon is there. */
int nr_connect_to_daemon(nr_link *link, const nrc_server *server);
int nr_connect_privately(nr_link *link, const char *const *arguments, bool *started);
