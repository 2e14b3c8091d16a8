#include "clients/lib/connect.h"

#include "clients/lib/private_server.h"
#include "protocol/transport/address.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { USUAL_TIMEOUT_MS = 60000 };

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : otherwise;
}

bool nr_is_address(const nrc_server *server, const char *word)
{
    return server->address && strcmp(server->address, word) == 0;
}

bool nr_names_daemon(const nrc_server *server)
{
    return server->address && !nr_is_address(server, "auto") && !nr_is_address(server, "private");
}

nrc_server nr_resolve_server(const nrc_server *given)
{
    nrc_server server = *given;
    if (!server.address || nr_is_address(&server, "auto"))
        server.address = variable_or("NR_SERVER", server.address);
    if (!server.key_file)
        server.key_file = variable_or("NR_SERVER_KEY_FILE", NULL);
    if (!server.timeout_ms)
        server.timeout_ms = USUAL_TIMEOUT_MS;
    return server;
}

/* After su, XDG_RUNTIME_DIR is another user's folder. A socket that cannot be seen is not this user's daemon.
 */
static int connect_to_default(int timeout_ms)
{
    nr_address address;
    bool is_there = nr_user_address(&address) && lstat(address.local.sun_path, &(struct stat){0}) == 0;
    int fd = is_there ? nr_address_connect(&address, timeout_ms, &nr_client_error) : -ECONNREFUSED;
    if (fd != -ECONNREFUSED)
        return fd;
    nr_address_parse(NR_SYSTEM_ADDRESS, &address, NULL);
    return nr_address_connect(&address, timeout_ms, &nr_client_error);
}

static int borrow(const char *number)
{
    char *end;
    long given = strtol(number, &end, 10);
    int fd = fcntl(end == number || *end ? -1 : (int)given, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return nr_fail_errno(&nr_client_error, "cannot use descriptor %s", number);
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
    return fd;
}

static int connect_to(nr_link *link, const nrc_server *server)
{
    nr_error *error = &nr_client_error;
    if (nr_is_address(server, "private"))
        return nr_fail(error, -ECONNREFUSED, "the address is \"private\", so there is no daemon to ask");
    if (!nr_names_daemon(server))
        return connect_to_default(server->timeout_ms);
    if (strncmp(server->address, "fd:", 3) == 0)
        return borrow(server->address + 3);

    nr_address address;
    if (nr_address_parse(server->address, &address, error))
        return -EINVAL;
    if (address.is_tcp && !server->key_file)
        return nr_fail(error, -EINVAL, "TCP needs a copy of the daemon's key file");
    int status = address.is_tcp ? nr_tls_open(server->key_file, false, &link->tls, error) : 0;
    return status ? status : nr_address_connect(&address, server->timeout_ms, error);
}

int nr_connect_to_daemon(nr_link *link, const nrc_server *server)
{
    int fd = connect_to(link, server);
    return fd < 0 ? fd : nr_link_open(link, fd, server->timeout_ms);
}

/* Starting takes as long as the model and the device need, so there is no timeout. */
static int try_private(nr_link *link, const char *const *arguments, bool *started)
{
    int fd = nr_private_connect(arguments, started, &nr_client_error);
    return fd < 0 ? fd : nr_link_open(link, fd, -1);
}

int nr_connect_privately(nr_link *link, const char *const *arguments, bool *started)
{
    int status = try_private(link, arguments, started);
    /* It was just ending, or another thread's start of it has failed. */
    while (status == -EPIPE && !*started) {
        nr_link_close(link);
        status = try_private(link, arguments, started);
    }
    if (status == -EPIPE)
        return nr_fail(&nr_client_error, -ENOEXEC, "the private nr-server ended before it answered");
    return status;
}

int nrc_status(const nrc_server *server, char **json)
{
    nr_link link = {0};
    nrc_server resolved = nr_resolve_server(server);
    int status = nr_connect_to_daemon(&link, &resolved);
    if (!status)
        status = nr_link_exchange(&link, nr_message_json("status"), (nr_exchange){0});
    if (!status && !(*json = strdup(link.reader.text)))
        status = nr_fail_memory(&nr_client_error, "the status");
    nr_link_close(&link);
    return status;
}
