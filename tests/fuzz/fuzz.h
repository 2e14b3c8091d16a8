/* What the libFuzzer targets share. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) ((condition) ? (void)0 : abort())

static inline void require_one_sentence(const nr_error *error)
{
    require(error->message[0] && !strchr(error->message, '\n'));
}

static inline void require_inside(const uint8_t *part, size_t part_size, const uint8_t *whole, size_t size)
{
    require(part >= whole && part_size <= size && (size_t)(part - whole) <= size - part_size);
}
