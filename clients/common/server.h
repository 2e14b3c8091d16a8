/* Finds a server for a command: the daemon named, the default one, or a private one. */
#pragma once

#include "clients/cli/commands.h"

#include <sys/types.h>

enum {
    NR_ENGINE_MODEL,
    NR_ENGINE_DEVICE,
    NR_ENGINE_NETWORK, /* from here on, a daemon sets its own */
    NR_ENGINE_BACKEND,
    NR_ENGINE_THREADS,
    NR_ENGINE_PRECISION,
    NR_ENGINE_KERNELS,
    NR_ENGINE_OPTIONS
};

/* All zero is the default. */
typedef struct nr_server_choice {
    nrc_server server;
    const char *engine[NR_ENGINE_OPTIONS]; /* as typed */
    bool needs_daemon;                     /* no private server may stand in for the default one */
    pid_t private_server;
} nr_server_choice;

/* Offsets into nr_server_choice. */
extern const nr_option nr_engine_choice_options[];

int nr_server_choice_check(const nr_server_choice *choice, nr_error *error);

bool nr_wants_private_server(const nr_server_choice *choice);

/* Fills in the options' server, model and device, and opens the session, or if there is one, reopens it. */
int nr_open_session(nr_server_choice *choice, nrc_options *options, nrc_session **session, nr_error *error);

void nr_announce_session(const nr_server_choice *choice, const nrc_session *session, nr_size size);

/* Closes the session, which may be NULL, and ends a private server. Returns the exit status of one that never
 * opened the session and has said why itself, or else 0. */
int nr_close_session(nr_server_choice *choice, nrc_session *session, bool failed);
