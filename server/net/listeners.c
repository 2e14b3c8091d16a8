#include "server/net/listeners.h"

#include "base/util.h"
#include "server/net/connection.h"
#include "server/net/deadlines.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

static void name_socket(nr_listener *listener)
{
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        char terminated[sizeof(struct sockaddr_storage)];
    } address = {.terminated = {0}};
    socklen_t length = sizeof address - 1;
    getsockname(listener->fd, &address.any, &length);
    char host[128] = "?", port[8] = "?";
    listener->is_tcp = address.any.sa_family != AF_UNIX;
    if (listener->is_tcp) {
        getnameinfo(&address.any, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
        snprintf(listener->name, sizeof listener->name, strchr(host, ':') ? "tcp:[%s]:%s" : "tcp:%s:%s", host,
                 port);
    } else {
        snprintf(listener->name, sizeof listener->name, "unix:%.108s", address.local.sun_path);
    }
}

/* Takes a listening socket over, even on failure. */
static int adopt(nr_listeners *listeners, int fd, const struct stat *file, nr_error *error)
{
    nr_listener *listener = &listeners->all[listeners->count];
    if (listeners->count == NR_COUNT(listeners->all) ||
        uv_poll_init(listeners->net->loop, &listener->handle, fd) < 0) {
        close(fd);
        return nr_fail(error, -EINVAL, "cannot listen on more sockets");
    }
    listeners->count++;
    listener->handle.data = listener;
    listener->owner = listeners;
    listener->fd = fd;
    if (file)
        listener->file = *file;
    name_socket(listener);
    return 0;
}

static int need_key(nr_listeners *listeners, nr_error *error)
{
    if (!listeners->key_file[0])
        return nr_fail(error, -EINVAL,
                       "TCP needs a key that clients share; " NR_KEY_ADVICE ", and give --key-file nr.key");
    return listeners->tls ? 0 : nr_tls_open(listeners->key_file, true, &listeners->tls, error);
}

/* Removes a socket that nothing listens on. Anything else at the path is left alone. */
static int clear_if_stale(const struct sockaddr_un *address, nr_error *error)
{
    struct stat file;
    if (lstat(address->sun_path, &file) < 0)
        return 0;
    if (!S_ISSOCK(file.st_mode))
        return nr_fail(error, -EEXIST, "%s exists and is not a socket", address->sun_path);
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return nr_fail_errno(error, "cannot make a socket");
    bool stale =
        connect(probe, (const struct sockaddr *)address, sizeof *address) < 0 && errno == ECONNREFUSED;
    close(probe);
    if (!stale)
        return nr_fail(error, -EADDRINUSE, "another daemon is listening on %s", address->sun_path);
    unlink(address->sun_path);
    return 0;
}

/* Between bind and listen a socket looks stale, so daemons that start together take turns. Anyone may lock a
 * folder, so this does not wait for long. */
static int lock_folder(struct sockaddr_un address)
{
    int fd = open(dirname(address.sun_path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int tries = 0; fd >= 0 && tries < 200 && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
         tries++)
        usleep(5000);
    return fd;
}

/* Returns the socket, or -1 with errno set. */
static int listen_at(const struct sockaddr *address, socklen_t length)
{
    const int on = 1;
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(fd, address, length) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static int listen_locally(nr_listeners *listeners, const nr_address *address, nr_error *error)
{
    int lock = lock_folder(address->local), status = clear_if_stale(&address->local, error);
    if (!status) {
        mode_t previous = umask(0117); /* for the owner and the group only */
        int fd = listen_at((const struct sockaddr *)&address->local, sizeof address->local);
        umask(previous);
        struct stat file = {0};
        if (fd >= 0)
            lstat(address->local.sun_path, &file);
        status = fd < 0 ? nr_fail_errno(error, "cannot listen on %s", address->text)
                        : adopt(listeners, fd, &file, error);
    }
    if (lock >= 0)
        close(lock);
    return status;
}

static int listen_on_tcp(nr_listeners *listeners, const nr_address *address, nr_error *error)
{
    struct addrinfo *found = NULL;
    int status = need_key(listeners, error);
    if (!status)
        status = nr_address_resolve(address, &found, error);
    size_t before = listeners->count;
    for (const struct addrinfo *each = found; each && !status; each = each->ai_next) {
        int fd = listen_at(each->ai_addr, each->ai_addrlen);
        /* A name may have an address of a family that this machine lacks. */
        bool lacking = fd < 0 && (errno == EADDRNOTAVAIL || errno == EAFNOSUPPORT);
        if (fd >= 0)
            status = adopt(listeners, fd, NULL, error);
        else if (!lacking || (!each->ai_next && listeners->count == before))
            status = nr_fail_errno(error, "cannot listen on %s", address->text);
    }
    if (found)
        freeaddrinfo(found);
    return status;
}

static int adopt_from_systemd(nr_listeners *listeners, nr_error *error)
{
    int status = 0;
    for (int fd = SD_LISTEN_FDS_START, end = fd + sd_listen_fds(true); fd < end && !status; fd++) {
        if (sd_is_socket(fd, AF_UNSPEC, SOCK_STREAM, true) <= 0)
            return nr_fail(error, -EINVAL,
                           "systemd passed something other than a ListenStream socket with Accept=no");
        status = sd_is_socket(fd, AF_UNIX, 0, -1) > 0 ? 0 : need_key(listeners, error);
        if (!status)
            status = adopt(listeners, fd, NULL, error);
    }
    return status;
}

static bool is_listening_on(const nr_listeners *listeners, const nr_address *address)
{
    for (size_t i = 0; i < listeners->count; i++)
        if (strcmp(listeners->all[i].name, address->text) == 0)
            return true;
    return false;
}

int nr_listeners_open(nr_listeners *listeners, const nr_address_list *list, nr_error *error)
{
    int status = adopt_from_systemd(listeners, error);
    for (const nr_address *address = list->addresses; address < list->addresses + list->count && !status;
         address++)
        if (!is_listening_on(listeners, address))
            status = (address->is_tcp ? listen_on_tcp : listen_locally)(listeners, address, error);
    if (status || listeners->count)
        return status;

    nr_address usual;
    if (!nr_user_address(&usual))
        nr_address_parse(NR_SYSTEM_ADDRESS, &usual, NULL);
    return listen_locally(listeners, &usual, error);
}

static void on_client(uv_poll_t *handle, int status, int events)
{
    (void)status;
    (void)events;
    nr_listener *listener = handle->data;
    int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        /* The client stays in the backlog, which would wake the loop without end. */
        if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS)
            uv_poll_stop(handle);
        return;
    }
    nr_listeners *listeners = listener->owner;
    nr_limit_handshakes(listeners->net);
    nr_connection_open(listeners->net, fd, fd, listener->is_tcp ? listeners->tls : NULL, NR_ACCEPTED);
}

void nr_listeners_accept(nr_listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++)
        if (!uv_is_active((uv_handle_t *)&listeners->all[i].handle))
            uv_poll_start(&listeners->all[i].handle, UV_READABLE, on_client);
}

void nr_listeners_close(nr_listeners *listeners)
{
    for (; listeners->count > 0; listeners->count--) {
        nr_listener *listener = &listeners->all[listeners->count - 1];
        const char *path = listener->name + strlen("unix:");
        struct stat now;
        if (listener->file.st_ino && lstat(path, &now) == 0 && now.st_ino == listener->file.st_ino &&
            now.st_dev == listener->file.st_dev)
            unlink(path);
        uv_close((uv_handle_t *)&listener->handle, NULL);
        close(listener->fd);
    }
}
