#include "protocol/transport/address.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool parse_tcp(const char *text, nr_address *address)
{
    const char *colon = strrchr(text, ':');
    if (!colon || strlen(colon + 1) > 5 || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")] ||
        strtol(colon + 1, NULL, 10) > 65535)
        return false;
    bool bracketed = text[0] == '[' && colon[-1] == ']';
    int length = (int)(colon - text) - 2 * bracketed;
    address->is_tcp = true;
    snprintf(address->port, sizeof address->port, "%s", colon + 1);
    return length > 0 && snprintf(address->host, sizeof address->host, "%.*s", length, text + bracketed) <
                             (int)sizeof address->host;
}

int nr_address_parse(const char *text, nr_address *address, nr_error *error)
{
    *address = (nr_address){.local.sun_family = AF_UNIX};
    snprintf(address->text, sizeof address->text, "%s", text);
    if (strncmp(text, "unix:", 5) == 0 && text[5]) {
        size_t length = strlen(text + 5);
        if (length >= sizeof address->local.sun_path)
            return nr_fail(error, -EINVAL, "a socket's path may have %zu bytes, and %s has %zu",
                           sizeof address->local.sun_path - 1, text + 5, length);
        memcpy(address->local.sun_path, text + 5, length + 1);
        return 0;
    }
    if (strncmp(text, "tcp:", 4) == 0 && parse_tcp(text + 4, address))
        return 0;
    return nr_fail(error, -EINVAL, "'%s' is not an address of the form unix:PATH or tcp:HOST:PORT", text);
}

bool nr_user_address(nr_address *address)
{
    const char *folder = secure_getenv("XDG_RUNTIME_DIR");
    char text[NR_ADDRESS_BYTES];
    return folder && *folder && snprintf(text, sizeof text, "unix:%s/nr-server.sock", folder) > 0 &&
           nr_address_parse(text, address, NULL) == 0;
}

int nr_address_resolve(const nr_address *address, struct addrinfo **found, nr_error *error)
{
    int result =
        getaddrinfo(address->host, address->port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, found);
    if (result)
        return nr_fail(error, result == EAI_AGAIN ? -ECONNREFUSED : -ENOENT, "cannot find the host %s: %s",
                       address->host, gai_strerror(result));
    return 0;
}

static int connect_to(const struct sockaddr *to, socklen_t length, int timeout_ms)
{
    int fd = socket(to->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return nr_negative_errno();
    int failure = connect(fd, to, length) < 0 ? errno : 0;
    if (failure == EINPROGRESS) {
        int ready;
        while ((ready = poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, timeout_ms)) < 0 &&
               errno == EINTR)
            continue;
        failure = ETIMEDOUT;
        if (ready > 0)
            getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    }
    if (!failure)
        return fd;
    close(fd);
    return -failure;
}

int nr_address_connect(const nr_address *address, int timeout_ms, nr_error *error)
{
    int fd = -ECONNREFUSED;
    if (address->is_tcp) {
        struct addrinfo *found;
        int status = nr_address_resolve(address, &found, error);
        if (status)
            return status;
        for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next)
            fd = connect_to(each->ai_addr, each->ai_addrlen, timeout_ms);
        freeaddrinfo(found);
    } else {
        fd = connect_to((const struct sockaddr *)&address->local, sizeof address->local, timeout_ms);
    }
    if (fd == -EAGAIN)
        return nr_fail(error, -EBUSY, "the daemon at %s has too many clients waiting", address->text);
    if (fd == -EACCES || fd == -EPERM)
        return nr_fail(error, -EACCES, "only the owner and the group of %s may use it", address->text);
    return fd >= 0
               ? fd
               : nr_fail(error, -ECONNREFUSED, "no daemon answers at %s: %s", address->text, strerror(-fd));
}
