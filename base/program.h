/* What the programs share at their edges. Libraries use none of this. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Ignores the signals that a failed write would die of, and keeps descriptors 0 to 2 from being reused: one
 * that was closed becomes one that fails with EBADF. */
void nr_program_start(const char *name);

/* One line on stderr, after the program's name. */
void nr_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A daemon that is away, full or stopping, or whose device was lost, may serve a later try. */
bool nr_is_transient(int status);

/* Says the error if `status` is negative, and returns the exit status. It fails too if stdout could not be
 * written. */
int nr_program_end(int status, const nr_error *error);

/* The same for the nonzero result of reading the command line. */
int nr_program_end_usage(int status, const nr_error *error);

/* `run` takes the arguments from the command's own name on, and returns the exit status. */
typedef struct nr_command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} nr_command;

/* All of main() for a program of several commands, whose list ends with one that has no name. */
int nr_program_run(const char *name, const char *examples, const nr_command *commands, int argc, char **argv);
