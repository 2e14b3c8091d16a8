/* A pool of threads that share out numbered tasks. The calling thread works too. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct nr_pool nr_pool;

/* `worker` is below the number of threads, and no two tasks run with the same one at once. */
typedef void nr_task(void *context, size_t index, uint32_t worker);

/* The cores that this process may run on. */
uint32_t nr_usable_cores(void);

int nr_pool_create(uint32_t threads, nr_pool **pool, nr_error *error);
void nr_pool_destroy(nr_pool *pool);

/* Runs tasks 0 to count - 1 and waits for them. Once the pool is cancelled, tasks not yet begun are skipped.
 */
void nr_pool_run(nr_pool *pool, size_t count, nr_task *task, void *context);

void nr_pool_cancel(nr_pool *pool);

/* Returns 0, or -ECANCELED. */
int nr_pool_status(const nr_pool *pool, nr_error *error);
