/* The commands of nr-client. Each takes the arguments from its own name on, and returns the exit status. */
#pragma once

#include "base/file.h"
#include "base/options.h"
#include "base/program.h"
#include "clients/lib/nrclient.h"

int nr_command_stream(int argc, char **argv);
int nr_command_bundle(int argc, char **argv);
int nr_command_status(int argc, char **argv);

/* The program of that name beside this one, or else the bare name, for the PATH. */
nr_path nr_sibling_program(const char *name);

/* Offsets into nrc_server. */
extern const nr_option nr_server_options[];

/* Takes the library's sentence for a nonzero `status`, and marks a lost daemon as worth another try. */
int nr_client_result(int status, nr_error *error);
