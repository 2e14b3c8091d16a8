/* The time limits of connections. */
#pragma once

#include "server/net/net.h"

/* Called several times a second. */
void nr_enforce_deadlines(nr_net *net);

/* Makes room for one more handshake, by closing the oldest if need be. */
void nr_limit_handshakes(nr_net *net);
