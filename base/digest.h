/* SHA-256, as text. */
#pragma once

#include <stddef.h>

typedef struct nr_sha256 {
    char hex[65];
} nr_sha256;

nr_sha256 nr_sha256_of(const void *data, size_t bytes);
