/* An LRU cache that maps a pass list to its CUDA graph or Vulkan command buffers. A backend keeps each
 * recording at the entry's index in an array of its own. */
#pragma once

#include "engine/frame/pass_list.h"

/* Twice what one stream can need. */
enum { NR_CACHED_LISTS = 18 };

typedef struct nr_command_cache {
    uint64_t clock;
    struct {
        nr_pass_list list;
        bool time_stages;
        uint64_t used; /* 0 for an empty place */
    } places[NR_CACHED_LISTS];
} nr_command_cache;

/* Sets `place` to the pass list's, and returns whether it was there. If not, it has taken the place that was
 * used longest ago. */
bool nr_command_cache_find(nr_command_cache *all, const nr_pass_list *list, bool time_stages,
                           uint32_t *place);
