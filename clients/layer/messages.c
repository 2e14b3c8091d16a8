#include "clients/layer/messages.h"

#include "base/error.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

typedef union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} control;

int nr_play_connect(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return -ENAMETOOLONG;
    memcpy(address.sun_path, path, strlen(path));
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return nr_negative_errno();
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    int status = nr_negative_errno();
    close(fd);
    return status;
}

bool nr_play_send_bytes(int socket, const void *data, size_t bytes, int descriptor)
{
    control attached = {.bytes = {0}};
    attached.header = (struct cmsghdr){CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&attached.header), &descriptor, sizeof descriptor);
    struct msghdr packet = {.msg_iov = &(struct iovec){(void *)data, bytes},
                            .msg_iovlen = 1,
                            .msg_control = &attached,
                            .msg_controllen = descriptor < 0 ? 0 : sizeof attached};
    return TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL)) == (ssize_t)bytes;
}

bool nr_play_send(int socket, nr_play_type type, nr_play_message message, int descriptor)
{
    message.header = (nr_play_header){NR_PLAY_VERSION, type};
    return nr_play_send_bytes(socket, &message, sizeof message, descriptor);
}

ssize_t nr_play_receive_bytes(int socket, void *data, size_t room, int *descriptor)
{
    /* The kernel closes the descriptors that there is no room for. */
    control attached = {.bytes = {0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){data, room},
                            .msg_iovlen = 1,
                            .msg_control = &attached,
                            .msg_controllen = descriptor ? CMSG_LEN(sizeof *descriptor) : 0};
    ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &packet, MSG_CMSG_CLOEXEC | MSG_TRUNC));
    if (descriptor)
        *descriptor = -1;
    if (descriptor && attached.header.cmsg_type == SCM_RIGHTS)
        memcpy(descriptor, CMSG_DATA(&attached.header), sizeof *descriptor);
    return length;
}

bool nr_play_receive(int socket, nr_play_message *message, int *descriptor)
{
    return nr_play_receive_bytes(socket, message, sizeof *message, descriptor) == sizeof *message &&
           message->header.version == NR_PLAY_VERSION;
}
