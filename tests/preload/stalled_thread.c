/* Stalls one thread, as a busy machine may, just after the STALLED_TURNth release of a lock that it only
 * tried. VapourSynth holds such a lock around each call of a filter that takes one thread at a time. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

typedef int mutex_function(pthread_mutex_t *);

static _Thread_local pthread_mutex_t *tried;
static atomic_long turns;

static int call_real(const char *name, pthread_mutex_t *mutex)
{
    return ((mutex_function *)dlsym(RTLD_NEXT, name))(mutex);
}

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    int failure = call_real("pthread_mutex_trylock", mutex);
    if (!failure)
        tried = mutex;
    return failure;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    int failure = call_real("pthread_mutex_unlock", mutex);
    const char *turn = getenv("STALLED_TURN");
    if (mutex != tried || !turn)
        return failure;
    tried = NULL;
    if (++turns == strtol(turn, NULL, 10))
        usleep(700000);
    return failure;
}
