#include "clients/web/access.h"

#include "base/util.h"
#include "clients/web/store.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <unistd.h>

enum { USUAL_PORT = 7651 };

static nr_loopback loopback_at(uint16_t port)
{
    return (nr_loopback){.v4 = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}}};
}

bool nr_read_loopback(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    (void)option;
    const char *colon = strrchr(text, ':');
    uint32_t port;
    if (!colon || !nr_is_loopback_host(text) ||
        !nr_read_count(&(nr_option){.high = UINT16_MAX}, colon + 1, &port, NULL))
        return nr_fail(
            wanted, false,
            "a loopback address and a port, as in 127.0.0.1:%d (other machines come through an SSH "
            "tunnel)",
            USUAL_PORT);
    nr_loopback *address = field;
    char host[INET_ADDRSTRLEN] = "";
    nr_append(host, sizeof host, "%.*s", (int)(colon - text), text);
    *address = loopback_at((uint16_t)port);
    if (*host == '[')
        address->v6 = (struct sockaddr_in6){AF_INET6, htons((uint16_t)port), .sin6_addr = in6addr_loopback};
    else if (strcasecmp(host, "localhost") != 0)
        inet_pton(AF_INET, host, &address->v4.sin_addr);
    return true;
}

static uint16_t port_of(const nr_loopback *address)
{
    return ntohs(address->any.sa_family == AF_INET6 ? address->v6.sin6_port : address->v4.sin_port);
}

static int listen_at(nr_access *access, nr_loopback address, nr_error *error)
{
    bool is_v6 = address.any.sa_family == AF_INET6;
    socklen_t size = is_v6 ? sizeof address.v6 : sizeof address.v4;
    char host[INET_ADDRSTRLEN] = "[::1]";
    if (!is_v6)
        inet_ntop(AF_INET, &address.v4.sin_addr, host, sizeof host);
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, &address.any, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &address.any, &size) < 0) {
        int status =
            nr_fail_errno(error, "cannot listen on %s:%u (port 0 picks a free one)", host, port_of(&address));
        if (fd >= 0)
            close(fd);
        return status;
    }
    access->listener = fd;
    access->address = address;
    snprintf(access->origin, sizeof access->origin, "http://%s:%u", host, port_of(&address));
    return 0;
}

int nr_access_open(nr_access *access, nr_loopback address, nr_error *error)
{
    int status = nr_random_text(access->token.text, sizeof access->token.text, error);
    if (status || (status = nr_random_text(access->launch_key.text, sizeof access->launch_key.text, error)))
        return status;
    if (address.any.sa_family)
        return listen_at(access, address, error);
    status = listen_at(access, loopback_at(USUAL_PORT), error);
    return status == -EADDRINUSE ? listen_at(access, loopback_at(0), error) : status;
}

/* The host keeps a site out that has pointed its own name at this machine. Its port may be a tunnel's. */
int nr_access_check_site(const char *host, const char *origin, nr_error *error)
{
    if (!host || !nr_is_loopback_host(host))
        return nr_fail(error, -EPERM,
                       "this server answers only to 127.0.0.1 and localhost; use one of those");
    const size_t scheme = strlen("http://");
    if (origin && (strncmp(origin, "http://", scheme) != 0 || strcasecmp(origin + scheme, host) != 0))
        return nr_fail(error, -EPERM, "this server answers only to its own page, and not to other sites");
    return 0;
}

bool nr_is_secret(const nr_secret *secret, const char *text, size_t length)
{
    return text && length == sizeof secret->text - 1 && CRYPTO_memcmp(secret->text, text, length) == 0;
}

/* As /proc/net/tcp writes it. */
static void append_endpoint(char *text, size_t size, const nr_loopback *address)
{
    bool is_v6 = address->any.sa_family == AF_INET6;
    nr_append(text, size, " ");
    for (int i = 0; i < (is_v6 ? 4 : 1); i++)
        nr_append(text, size, "%08X",
                  is_v6 ? address->v6.sin6_addr.s6_addr32[i] : address->v4.sin_addr.s_addr);
    nr_append(text, size, ":%04X", port_of(address));
}

bool nr_access_is_own_user(const nr_access *access, const struct sockaddr *peer)
{
    nr_loopback from = {0};
    bool is_v6 = peer->sa_family == AF_INET6, is_own = false;
    memcpy(&from, peer, is_v6 ? sizeof from.v6 : sizeof from.v4);
    char wanted[128] = "", line[512], owner[16];
    append_endpoint(wanted, sizeof wanted, &from);
    append_endpoint(wanted, sizeof wanted, &access->address);
    /* The state "established". A socket that has been closed is listed as root's. */
    nr_append(wanted, sizeof wanted, " 01 ");
    FILE *table = fopen(is_v6 ? "/proc/net/tcp6" : "/proc/net/tcp", "re");
    while (table && !is_own && fgets(line, sizeof line, table)) {
        const char *found = strstr(line, wanted);
        is_own = found && sscanf(found + strlen(wanted), "%*s %*s %*s %15s", owner) == 1 &&
                 strtoul(owner, NULL, 10) == geteuid();
    }
    if (table)
        fclose(table);
    return is_own;
}
