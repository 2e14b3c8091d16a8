/* Files that must not be replaced, known by device and inode, so that no other spelling or link hides one. */
#pragma once

#include "clients/common/server.h"

/* Start from zeros. */
typedef struct nr_file_set {
    void *tree;
} nr_file_set;

/* Both pass over a file that is not there, and return 0 or -ENOMEM. */
int nr_file_set_add(nr_file_set *set, const char *path, nr_error *error);
int nr_file_set_add_options(nr_file_set *set, const nr_stream_options *stream, const nr_server_choice *choice,
                            nr_error *error);

bool nr_file_set_has(const nr_file_set *set, const char *path);
void nr_file_set_free(nr_file_set *set);
