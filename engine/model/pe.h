/* Finds a data resource in a Windows DLL. The file is only read: nothing is loaded, linked or run. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool nr_pe_recognise(const uint8_t *file, size_t file_bytes);

/* Finds the RCDATA resource called `name`, in US English or else in its first language.
 * Returns 0, or:
 *   -ENOENT  the DLL is sound but has no such resource; `error` is left alone
 *   -EINVAL  the DLL is cut short or damaged */
int nr_pe_find_resource(const uint8_t *file, size_t file_bytes, const char *name, const uint8_t **data,
                        size_t *bytes, nr_error *error);
