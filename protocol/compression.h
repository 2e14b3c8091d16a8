/* Planes in zstd. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* The room that `bytes` may need once compressed. */
size_t nr_compression_bound(size_t bytes);

int nr_compress(void *out, size_t *out_bytes, const void *data, size_t bytes, nr_error *error);

/* The data must hold exactly `out_bytes`. Nothing is written beyond them, whatever it declares. */
int nr_decompress(void *out, size_t out_bytes, const void *data, size_t bytes, nr_error *error);
