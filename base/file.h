/* Whole files. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* Reads a small file as a string of fewer than `size` bytes, less any UTF-8 byte order mark. */
int nr_read_text_file(const char *path, char *text, size_t size, nr_error *error);

/* Writes a whole file, so that `path` holds either what it held before or all of `data`. */
int nr_write_file(const char *path, const void *data, size_t bytes, nr_error *error);
