/* Finds a server for a command: the daemon named, the default one, or a private one. */
#pragma once

#include "clients/cli/commands.h"

#include <sys/types.h>

enum { NR_ENGINE_OPTIONS = 7 };

/* All zero is the default. */
typedef struct nr_server_choice {
    nrc_server server;
    const char *engine[NR_ENGINE_OPTIONS]; /* as typed, in the order of their table */
    pid_t private_server;
} nr_server_choice;

/* Offsets into nr_server_choice. */
extern const nr_option nr_engine_choice_options[];

int nr_server_choice_check(const nr_server_choice *choice, nr_error *error);

/* Fills in the options' server, model and device, and opens the session, or if there is one, reopens it. */
int nr_open_session(nr_server_choice *choice, nrc_options *options, nrc_session **session, nr_error *error);

void nr_announce_session(const nr_server_choice *choice, const nrc_session *session, nr_size size);

/* Closes the session, which may be NULL, and ends a private server. Returns the exit status of one that never
 * opened the session and has said why itself, or else 0. */
int nr_close_session(nr_server_choice *choice, nrc_session *session, bool failed);
