/* The names that a run may write: none of a file that it reads, and none twice. */
#pragma once

#include "clients/common/file_set.h"

/* Start from zeros, and add every input before the first claim. */
typedef struct nr_output_names {
    nr_file_set inputs, results;
    void *claimed; /* a tree of names */
    bool overwrite;
} nr_output_names;

/* A file, or all those of a sequence. */
int nr_add_input(nr_output_names *names, const char *path, nr_error *error);

/* Reserves the name for that input's result, whether or not a file has it now. */
int nr_output_claim(nr_output_names *names, const char *input, const char *output, nr_error *error);

/* Whether the name may be written now. */
int nr_output_check(const nr_output_names *names, const char *input, const char *output, nr_error *error);

/* OUT.partial.EXT, or where that may not be written, OUT.partial-2.EXT and so on. */
nr_path nr_partial_name(const nr_output_names *names, const char *output);

void nr_output_names_free(nr_output_names *names);
