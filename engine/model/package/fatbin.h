/* The CUDA fatbinaries within a file. They are only read, never run. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct nr_span {
    const uint8_t *data;
    size_t bytes;
} nr_span;

/* The code for one target. */
typedef struct nr_fatbin_entry {
    bool is_ptx;     /* rather than machine code */
    uint32_t target; /* 89 for sm_89 */
    nr_span code;
    bool is_lz4;
} nr_fatbin_entry;

/* Finds the next sound fatbinary, and moves `rest` past it. */
bool nr_fatbin_next(nr_span *rest, nr_span *fatbin);

nr_span nr_fatbin_entries(nr_span fatbin);
bool nr_fatbin_next_entry(nr_span *entries, nr_fatbin_entry *entry);

/* The text, for the caller to free; or NULL if it is neither plain nor zstd, or is damaged. */
char *nr_fatbin_ptx(const nr_fatbin_entry *entry);

/* Finds the next kernel's name, and moves `text` past it. */
bool nr_ptx_next_kernel(const char **text, nr_span *name);
