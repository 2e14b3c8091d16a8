/* Whole files. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

/* One that was too long for this is too long to open. */
typedef struct nr_path {
    char text[PATH_MAX + 64];
} nr_path;

nr_path nr_path_in(const char *folder, const char *name);

/* The folder that holds a file, after following links; or "" if there is no such file. */
nr_path nr_folder_of(const char *path);

/* Makes a folder, and those that it lies in, unless they are there. */
int nr_make_folders(const char *folder, nr_error *error);

/* A name beside `path` that no other process uses. */
nr_path nr_temporary_path(const char *path);

typedef struct nr_mapping {
    uint8_t *data;
    size_t bytes;
} nr_mapping;

/* Maps a regular file that is not empty, for reading. Messages call it `what`, or the second one `name`. */
int nr_map_file(const char *path, const char *what, nr_mapping *file, nr_error *error);
int nr_map_in(const char *folder, const char *name, nr_mapping *file, nr_error *error);

/* Leaves it empty, and accepts one that is. */
void nr_unmap(nr_mapping *file);

/* These copy a regular file, with room for a zero after it. The caller frees the data, on failure too. */
int nr_read_file(const char *path, nr_mapping *copy, nr_error *error);
int nr_read_descriptor_whole(int fd, const char *what, nr_mapping *copy, nr_error *error);

/* Reads a small file as a string of fewer than `size` bytes, less any UTF-8 byte order mark. */
int nr_read_text_file(const char *path, char *text, size_t size, nr_error *error);

/* Makes the file that is to be renamed to `path`, and returns its descriptor, or -1. If `path` exists, only
 * the owner can read this one, until it has taken its permissions. */
int nr_create_replacement(const char *temporary, const char *path);

/* Gives a file the mode, ACL and owners of the one at `path`, if there is one, as far as this user may. */
void nr_take_permissions(int fd, const char *path);

/* Writes a whole file, so that `path` holds either what it held before or all of `data`. */
int nr_write_file(const char *path, const void *data, size_t bytes, nr_error *error);

/* The same through a `temporary` name of the caller's choice. It replaces whatever `path` is. */
int nr_replace_file(const char *path, const char *temporary, const void *data, size_t bytes, nr_error *error);
