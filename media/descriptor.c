#include "media/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

ssize_t nr_read_descriptor(void *source, void *buffer, size_t bytes)
{
    const nr_descriptor_source *from = source;
    for (;;) {
        struct pollfd waits[] = {{.fd = from->fd, .events = POLLIN}, {.fd = from->stop, .events = POLLIN}};
        int ready = poll(waits, 2, -1);
        if (waits[1].revents)
            return -ECANCELED;
        ssize_t count = ready < 0 ? -1 : read(from->fd, buffer, bytes);
        if (count >= 0)
            return count;
        if (errno != EINTR && errno != EAGAIN)
            return -errno;
    }
}

int nr_write_all(int fd, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count = write(fd, (const uint8_t *)data + done, bytes - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return -errno;
    }
    return 0;
}

void nr_enlarge_pipe(int fd)
{
    fcntl(fd, F_SETPIPE_SZ, 1 << 20);
}
