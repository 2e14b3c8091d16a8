#include "server/core/fence.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct nr_fence {
    uv_poll_t watch;
    uv_timer_t timer;
    int fd, open_handles;
    void (*ended)(void *context, bool signalled);
    void *context;
};

/* libuv aborts if epoll refuses a descriptor that it once took, which a client could arrange with others. */
static bool is_fence(int fd)
{
    char path[32], kind[32] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return readlink(path, kind, sizeof kind - 1) > 0 &&
           (strcmp(kind, "anon_inode:sync_file") == 0 || strcmp(kind, "anon_inode:[eventfd]") == 0);
}

static void on_readable(uv_poll_t *watch, int status, int events)
{
    (void)events;
    const nr_fence *fence = watch->data;
    fence->ended(fence->context, status == 0);
}

static void on_timeout(uv_timer_t *timer)
{
    const nr_fence *fence = timer->data;
    fence->ended(fence->context, false);
}

nr_fence *nr_fence_open(uv_loop_t *loop, int fd, double seconds, void (*ended)(void *context, bool signalled),
                        void *context, nr_failure *failure)
{
    if (!is_fence(fd)) {
        nr_set_failure(failure, -EINVAL, "a frame that waits must come with a sync file or an eventfd");
        return NULL;
    }
    if (poll(&(struct pollfd){fd, POLLIN}, 1, 0) == 1)
        return NULL;
    nr_fence *fence = malloc(sizeof *fence);
    if (!fence) {
        failure->status = nr_fail_memory(&failure->error, "the frame");
        return NULL;
    }
    *fence = (nr_fence){
        .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0), .open_handles = 2, .ended = ended, .context = context};
    if (fence->fd < 0 || uv_poll_init(loop, &fence->watch, fence->fd)) {
        nr_set_failure(failure, -EBUSY, "the daemon cannot watch another descriptor");
        if (fence->fd >= 0)
            close(fence->fd);
        free(fence);
        return NULL;
    }
    uv_timer_init(loop, &fence->timer);
    fence->watch.data = fence->timer.data = fence;
    uv_poll_start(&fence->watch, UV_READABLE, on_readable);
    uv_timer_start(&fence->timer, on_timeout, (uint64_t)(1e3 * seconds), 0);
    return fence;
}

static void on_closed(uv_handle_t *handle)
{
    nr_fence *fence = handle->data;
    if (--fence->open_handles > 0)
        return;
    close(fence->fd);
    free(fence);
}

void nr_fence_close(nr_fence *fence)
{
    if (!fence)
        return;
    uv_close((uv_handle_t *)&fence->watch, on_closed);
    uv_close((uv_handle_t *)&fence->timer, on_closed);
}
