/* Buffered reading from any source of bytes, with a little look-ahead. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { NR_INPUT_LOOKAHEAD = 4096 };

/* Waits for at least one byte. Returns how many it read, 0 at the end, or a negative errno value. */
typedef ssize_t nr_read_function(void *source, void *buffer, size_t bytes);

/* Set `read` and `source`, and zero the rest. */
typedef struct nr_input {
    nr_read_function *read;
    void *source;
    size_t start, end;
    uint8_t buffer[NR_INPUT_LOOKAHEAD];
} nr_input;

/* Each returns the number of bytes, which is short only at the end of the input, or a negative errno value.
 */
ssize_t nr_input_read(nr_input *input, void *buffer, size_t bytes, nr_error *error);

/* Shows up to NR_INPUT_LOOKAHEAD coming bytes without taking them. They last until the next call. */
ssize_t nr_input_peek(nr_input *input, size_t bytes, const uint8_t **data, nr_error *error);
