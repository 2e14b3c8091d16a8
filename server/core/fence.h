/* A client's word that a frame's planes are ready. The loop waits for it, so that no device ever does. */
#pragma once

#include "server/core/core.h"

typedef struct nr_fence nr_fence;

/* Watches a copy of a sync file or an eventfd. `ended` is called when that is readable or `seconds` have
 * passed, and must close the fence. Returns NULL if it is readable already, or with the failure filled in. */
nr_fence *nr_fence_open(uv_loop_t *loop, int fd, double seconds, void (*ended)(void *context, bool signalled),
                        void *context, nr_failure *failure);

/* Accepts NULL. */
void nr_fence_close(nr_fence *fence);
