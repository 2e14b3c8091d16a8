#include "base/pages.h"

#include "base/util.h"

#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

/* The mapping's size is kept in front. The guard behind lets AddressSanitizer see an overrun. */
enum { HEADER_BYTES = 256, GUARD_BYTES = 4096 };

void *nr_pages_allocate(size_t bytes)
{
    size_t total = HEADER_BYTES + bytes + GUARD_BYTES;
    uint8_t *mapping = mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    madvise(mapping, total, MADV_HUGEPAGE);
    nr_store_le(mapping, total, sizeof total);
    ASAN_POISON_MEMORY_REGION(mapping, HEADER_BYTES);
    ASAN_POISON_MEMORY_REGION(mapping + total - GUARD_BYTES, GUARD_BYTES);
    return mapping + HEADER_BYTES;
}

void nr_pages_free(void *pages)
{
    if (!pages)
        return;
    uint8_t *mapping = (uint8_t *)pages - HEADER_BYTES;
    ASAN_UNPOISON_MEMORY_REGION(mapping, HEADER_BYTES);
    size_t total = nr_load_le(mapping, sizeof total);
    ASAN_UNPOISON_MEMORY_REGION(mapping + total - GUARD_BYTES, GUARD_BYTES);
    munmap(mapping, total);
}
