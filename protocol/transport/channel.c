#include "protocol/transport/channel.h"

#include "base/util.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum { DISCARD_BYTES = 16384 };

typedef union one_descriptor {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} one_descriptor;

static int domain_of(int fd)
{
    int domain = AF_UNSPEC;
    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
    return domain;
}

int nr_channel_open(nr_channel *channel, int in, int out, nr_tls *tls)
{
    *channel = (nr_channel){.in = in,
                            .out = out,
                            .is_local = domain_of(in) == AF_UNIX,
                            .writes_to_socket = domain_of(out) != AF_UNSPEC,
                            .received = -1};
    /* With the usual 200 KiB, the two ends of a large frame spend their time waiting for each other. */
    if (channel->is_local)
        setsockopt(out, SOL_SOCKET, SO_SNDBUF, &(int){NR_LOCAL_BUFFER_BYTES}, sizeof(int));
    if (!tls)
        return 0;
    const int on = 1;
    setsockopt(in, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    /* A peer that has vanished is noticed after two minutes of silence, rather than two hours. */
    setsockopt(in, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    setsockopt(in, IPPROTO_TCP, TCP_KEEPIDLE, &(int){60}, sizeof(int));
    setsockopt(in, IPPROTO_TCP, TCP_KEEPINTVL, &(int){10}, sizeof(int));
    setsockopt(in, IPPROTO_TCP, TCP_KEEPCNT, &(int){6}, sizeof(int));
    channel->ssl = nr_tls_wrap(tls, in);
    return channel->ssl ? 0 : -ENOMEM;
}

void nr_channel_drop_received(nr_channel *channel)
{
    if (channel->received >= 0)
        close(channel->received);
    channel->received = -1;
}

void nr_channel_close(nr_channel *channel)
{
    if (channel->ssl && SSL_is_init_finished(channel->ssl))
        SSL_shutdown(channel->ssl);
    if (channel->ssl)
        ERR_clear_error();
    SSL_free(channel->ssl);
    nr_channel_drop_received(channel);
    if (channel->out != channel->in)
        close(channel->out);
    close(channel->in);
}

static ssize_t system_result(ssize_t count, nr_error *error)
{
    if (count >= 0)
        return count;
    if (errno == EAGAIN || errno == EINTR)
        return -EAGAIN;
    return nr_fail(error, -EPIPE, "the connection is broken: %s", strerror(errno));
}

/* `crossed` tells whether OpenSSL waits for the opposite of what was asked of it. */
static ssize_t tls_result(const nr_channel *channel, int count, int opposite, bool *crossed, nr_error *error)
{
    int cause = SSL_get_error(channel->ssl, count);
    *crossed = cause == opposite;
    if (count > 0)
        return count;
    if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE)
        return -EAGAIN;
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    if (cause == SSL_ERROR_SSL && SSL_get_peer_finished(channel->ssl, &(char){0}, 1) == 0)
        return nr_fail(error, -EKEYREJECTED,
                       "the TLS handshake failed (%s); both ends need the same key file",
                       reason ? reason : "no reason given");
    if (cause == SSL_ERROR_ZERO_RETURN && opposite == SSL_ERROR_WANT_WRITE)
        return 0;
    return nr_fail(error, -EPIPE, "the connection is broken%s%s", reason ? ": " : "", reason ? reason : "");
}

static ssize_t read_with_descriptor(nr_channel *channel, void *buffer, size_t bytes)
{
    one_descriptor control;
    struct msghdr message = {.msg_iov = &(struct iovec){buffer, bytes},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen =
                                 CMSG_LEN(sizeof(int))}; /* the kernel closes any further ones */
    ssize_t count = recvmsg(channel->in, &message, MSG_CMSG_CLOEXEC);
    if (count > 0 && message.msg_controllen >= CMSG_LEN(sizeof(int)) &&
        control.header.cmsg_level == SOL_SOCKET && control.header.cmsg_type == SCM_RIGHTS) {
        nr_channel_drop_received(channel);
        memcpy(&channel->received, CMSG_DATA(&control.header), sizeof(int));
    }
    return count;
}

static ssize_t read_some(nr_channel *channel, void *buffer, size_t bytes, nr_error *error)
{
    if (!channel->ssl)
        return system_result(channel->is_local ? read_with_descriptor(channel, buffer, bytes)
                                               : read(channel->in, buffer, bytes),
                             error);
    ERR_clear_error();
    int count = SSL_read(channel->ssl, buffer, (int)NR_MIN(bytes, (size_t)INT32_MAX));
    return tls_result(channel, count, SSL_ERROR_WANT_WRITE, &channel->receive_needs_write, error);
}

ssize_t nr_channel_receive(nr_channel *channel, nr_reader *reader, nr_error *error)
{
    uint8_t discarded[DISCARD_BYTES];
    size_t wanted;
    uint8_t *place = nr_reader_space(reader, &wanted);
    ssize_t count = 0;
    if (wanted > 0) {
        count = read_some(channel, place ? place : discarded,
                          place ? wanted : NR_MIN(wanted, sizeof discarded), error);
        if (count <= 0)
            return count ? count : nr_fail(error, -ESHUTDOWN, "the connection was closed");
    }
    int status = nr_reader_advance(reader, (size_t)count, error);
    return status ? status : count;
}

static ssize_t write_some(nr_channel *channel, struct iovec *parts, int count, int descriptor,
                          nr_error *error)
{
    if (channel->ssl) {
        ERR_clear_error();
        int written =
            SSL_write(channel->ssl, parts->iov_base, (int)NR_MIN(parts->iov_len, (size_t)INT32_MAX));
        return tls_result(channel, written, SSL_ERROR_WANT_READ, &channel->send_needs_read, error);
    }
    if (!channel->writes_to_socket)
        return system_result(writev(channel->out, parts, count), error);

    struct msghdr message = {.msg_iov = parts, .msg_iovlen = (size_t)count};
    one_descriptor control = {.bytes = {0}};
    if (descriptor >= 0) {
        control.header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    return system_result(sendmsg(channel->out, &message, MSG_NOSIGNAL), error);
}

int nr_channel_send(nr_channel *channel, nr_outgoing *message, nr_error *error)
{
    while (message->sent < message->head_bytes + message->payload_bytes) {
        struct iovec parts[2];
        int count = 0;
        size_t of_head = NR_MIN(message->sent, message->head_bytes), of_payload = message->sent - of_head;
        if (of_head < message->head_bytes)
            parts[count++] = (struct iovec){message->head + of_head, message->head_bytes - of_head};
        if (of_payload < message->payload_bytes || count == 0)
            parts[count++] =
                (struct iovec){(void *)(message->payload + of_payload), message->payload_bytes - of_payload};
        ssize_t written = write_some(channel, parts, count, message->sent ? -1 : message->descriptor, error);
        if (written < 0)
            return (int)written;
        message->sent += (size_t)written;
    }
    return 0;
}

bool nr_channel_is_delivering(const nr_channel *channel)
{
    int unacknowledged = 0;
    struct tcp_info state;
    return channel->ssl && ioctl(channel->out, SIOCOUTQ, &unacknowledged) == 0 && unacknowledged > 0 &&
           getsockopt(channel->out, IPPROTO_TCP, TCP_INFO, &state, &(socklen_t){sizeof state}) == 0 &&
           state.tcpi_state != TCP_CLOSE;
}

bool nr_channel_is_deserted(nr_channel *channel)
{
    struct pollfd state = {.fd = channel->out, .events = channel->ssl ? POLLRDHUP : 0};
    poll(&state, 1, 0);
    /* On TCP a dead peer looks like one that has finished sending, until something is sent to it. A live one
     * takes a key update without a word, and a dead one's system resets the connection. */
    if (state.revents == POLLRDHUP) {
        if (SSL_key_update(channel->ssl, SSL_KEY_UPDATE_NOT_REQUESTED))
            SSL_do_handshake(channel->ssl);
        ERR_clear_error();
    }
    return state.revents & ~POLLRDHUP;
}
