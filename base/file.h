#pragma once

#include "base/error.h"

#include <stddef.h>

/* Writes a whole file, so that `path` holds either what it held before or all of `data`. */
int nr_write_file(const char *path, const void *data, size_t bytes, nr_error *error);
