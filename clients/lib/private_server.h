/* Private servers: child processes that render for this process alone. A child keeps GPU faults and the
 * engine's size out of the host. It ends when this process does, or after a minute with no session. */
#pragma once

#include "base/file.h"

#include <stdbool.h>

/* One of nr-server's programs, where it lies relative to this code, or else its bare name, for the PATH. */
nr_path nr_find_program(const char *name);

enum { NR_MAX_SERVER_ARGUMENTS = 16 };

/* Returns a new connection to the server that has these options of nr-server, which end with NULL. `started`
 * tells whether there was none yet. Any thread may call it. */
int nr_private_connect(const char *const *arguments, bool *started, nr_error *error);

/* The same for a Unix connection that the caller has accepted, and closes afterwards. */
int nr_private_serve(int connection, const char *const *arguments, bool *started, nr_error *error);

/* Ends them all, and waits for that. */
void nr_private_stop_all(void);
