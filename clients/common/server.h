/* Finds a server for a command: the daemon named, the default one, or a private one. */
#pragma once

#include "base/file.h"
#include "base/program.h"
#include "clients/lib/nrclient.h"
#include "media/stream_options.h"

enum {
    NR_ENGINE_MODEL,
    NR_ENGINE_INTERPOLATION_MODEL,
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
} nr_server_choice;

/* Offsets into nrc_server, and into nr_server_choice. */
extern const nr_option nr_server_options[], nr_engine_choice_options[];

#define NR_SERVER_OPTION_GROUPS(choice)                       \
    {"Model and device", nr_engine_choice_options, (choice)}, \
    {                                                         \
        "Server", nr_server_options, &(choice)->server        \
    }

/* For the usage of a command that has them. */
#define NR_SERVER_USAGE                                                                                 \
    "It uses a daemon if one is running, and otherwise starts a server of its own. Without --server,\n" \
    "an option under \"Model and device\" starts one too."

int nr_server_choice_check(const nr_server_choice *choice, nr_error *error);

bool nr_wants_private_server(const nr_server_choice *choice);

/* Takes the library's sentence for a nonzero `status`, and marks a lost daemon as worth another try. */
int nr_client_result(int status, nr_error *error);

/* Opens a session for such frames, or if there is one, reopens it. `options` gives the rest. */
int nr_open_session(const nr_server_choice *choice, nrc_options options, const nr_format *format,
                    nr_size size, const nr_stream_settings *settings, nrc_session **session, nr_error *error);

/* Says where the frames go, unless the options are quiet, and which of them the model ignores. */
void nr_announce_session(const nrc_session *session, nr_size size, const nr_stream_options *options);

/* Closes the session, which may be NULL, and ends any private server. */
void nr_close_session(nrc_session *session);
