/* The server's life: starting, reloading and stopping. */
#pragma once

#include "server/config.h"

/* Serves until it is told to stop, or until the one client of its mode has gone. */
int nr_daemon_run(const nr_config_sources *sources, nr_error *error);
