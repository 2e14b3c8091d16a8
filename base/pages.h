/* Large zeroed allocations, on huge pages where the system offers them. */
#pragma once

#include <stddef.h>

/* Aligned to 256 bytes. Returns NULL when memory has run out. */
void *nr_pages_allocate(size_t bytes);
void nr_pages_free(void *pages);
