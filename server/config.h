/* The server's settings, from a file and the command line. config/nr-server.jsonc documents each key. */
#pragma once

#include "base/file.h"
#include "engine/setup.h"
#include "server/net/listeners.h"

typedef enum nr_server_mode {
    NR_DAEMON_MODE,  /* listens on sockets */
    NR_STDIO_MODE,   /* serves one connection, on stdin and stdout */
    NR_PRIVATE_MODE, /* serves the process that started it; see server/net/control_socket.h */
} nr_server_mode;

typedef struct nr_config {
    nr_core_config core;
    nr_address_list listen;
    char key_file[PATH_MAX];
    nr_path file; /* that it came from, or "" */
} nr_config;

/* The command line, which overrides the file. */
typedef struct nr_config_sources {
    nr_server_mode mode;
    const char *file, *key_file;
    nr_address_list listen;
    nr_engine_options engine;
    bool precision_given;
} nr_config_sources;

/* With no file named, a daemon or a private server takes its models, devices and limits from the user's
 * settings file, or else the system's, so that a result does not depend on which of them made it. */
int nr_config_load(nr_config *config, const nr_config_sources *sources, nr_error *error);
