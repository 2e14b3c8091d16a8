/* The files of a run: which they are, and what their results are called. */
#pragma once

#include "base/file.h"

#include <stdbool.h>

typedef struct nr_listed_file {
    char *input, *output;
} nr_listed_file;

/* Start from zeros, with the first three. */
typedef struct nr_file_list {
    const char *output;    /* the folder of the results */
    const char *extension; /* of the results, or NULL */
    bool is_recursive;

    nr_listed_file *files;
    size_t count, room;
} nr_file_list;

bool nr_is_folder(const char *path);

/* Adds a file, or the videos and stills of a folder. */
int nr_file_list_add(nr_file_list *list, const char *input, nr_error *error);
void nr_file_list_free(nr_file_list *list);
