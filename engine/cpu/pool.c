#include "engine/cpu/pool.h"

#include "base/util.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* A frame is hundreds of short rounds, and waking a sleeper costs about as much as one of its tasks. */
#define SPIN_SECONDS 200e-6

/* The kernels keep up to 100 KiB on the stack, and some C libraries give a thread little more. */
enum { STACK_BYTES = 2 << 20 };

struct nr_pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_uint round;    /* counts the calls of nr_pool_run */
    atomic_uint finished; /* the last round that every helper has left */
    atomic_uint working;
    atomic_uint named;
    atomic_size_t next;
    atomic_bool cancelled;

    size_t count;
    nr_task *task; /* NULL tells the helpers to end */
    void *context;

    uint32_t helper_count;
    pthread_t helpers[];
};

uint32_t nr_usable_cores(void)
{
    cpu_set_t set;
    long cores =
        sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : sysconf(_SC_NPROCESSORS_ONLN);
    return (uint32_t)NR_MAX(cores, 1);
}

static void await(nr_pool *pool, atomic_uint *counter, unsigned value)
{
    for (double start = nr_now(); *counter != value && nr_now() - start < SPIN_SECONDS;)
        sched_yield();
    if (*counter == value)
        return;
    pthread_mutex_lock(&pool->lock);
    while (*counter != value)
        pthread_cond_wait(&pool->changed, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

static void announce(nr_pool *pool, atomic_uint *counter, unsigned value)
{
    pthread_mutex_lock(&pool->lock);
    *counter = value;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

static void take_tasks(nr_pool *pool, uint32_t worker)
{
    for (size_t index; !pool->cancelled && (index = pool->next++) < pool->count;)
        pool->task(pool->context, index, worker);
}

static void *help(void *argument)
{
    nr_pool *pool = argument;
    uint32_t worker = ++pool->named;
    for (unsigned round = 1;; round++) {
        await(pool, &pool->round, round);
        if (!pool->task)
            return NULL;
        take_tasks(pool, worker);
        if (--pool->working == 0)
            announce(pool, &pool->finished, round);
    }
}

/* Helpers block every signal, which leaves signals to the program's own threads. */
static int start_helpers(nr_pool *pool, uint32_t count)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);

    int status = 0;
    while (pool->helper_count < count &&
           (status = pthread_create(&pool->helpers[pool->helper_count], &attributes, help, pool)) == 0)
        pool->helper_count++;

    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return status;
}

int nr_pool_create(uint32_t threads, nr_pool **result, nr_error *error)
{
    nr_pool *pool = calloc(1, sizeof *pool + threads * sizeof(pthread_t));
    if (!pool)
        return nr_fail_memory(error, "the thread pool");
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    int status = start_helpers(pool, threads - 1);
    if (status) {
        nr_pool_destroy(pool);
        return nr_fail(error, -status, "cannot start %u threads: %s", threads, strerror(status));
    }
    *result = pool;
    return 0;
}

void nr_pool_destroy(nr_pool *pool)
{
    if (!pool)
        return;
    pool->task = NULL;
    announce(pool, &pool->round, pool->round + 1);
    for (uint32_t i = 0; i < pool->helper_count; i++)
        pthread_join(pool->helpers[i], NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void nr_pool_run(nr_pool *pool, size_t count, nr_task *task, void *context)
{
    pool->count = count;
    pool->task = task;
    pool->context = context;
    pool->next = 0;
    if (pool->helper_count == 0 || count <= 1) {
        take_tasks(pool, 0);
        return;
    }
    unsigned round = pool->round + 1;
    pool->working = pool->helper_count;
    announce(pool, &pool->round, round);
    take_tasks(pool, 0);
    await(pool, &pool->finished, round);
}

void nr_pool_cancel(nr_pool *pool)
{
    pool->cancelled = true;
}

int nr_pool_status(const nr_pool *pool, nr_error *error)
{
    return pool->cancelled ? nr_fail(error, -ECANCELED, "the device's work was cancelled") : 0;
}
