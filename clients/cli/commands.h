/* The commands of nr-client. Each takes the arguments from its own name on, and returns the exit status. */
#pragma once

#include "clients/common/server.h"

int nr_command_stream(int argc, char **argv);
int nr_command_play(int argc, char **argv);
int nr_command_adjust(int argc, char **argv);
int nr_command_bundle(int argc, char **argv);
int nr_command_mlxdlss(int argc, char **argv);
int nr_command_status(int argc, char **argv);
