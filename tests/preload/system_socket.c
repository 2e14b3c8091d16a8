/* Preloaded, it moves the system's daemon to system.sock in $XDG_RUNTIME_DIR, so that no test reaches a real
 * one. It refuses a socket with no permissions, as the kernel does for anyone but root. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* Under another name, since the C library declares it in more than one way. */
int moved_connect(int fd, const struct sockaddr *address, socklen_t length) __asm__("connect");

int moved_connect(int fd, const struct sockaddr *address, socklen_t length)
{
    if (address->sa_family != AF_UNIX)
        return (int)syscall(SYS_connect, fd, address, length);
    struct sockaddr_un local = {0};
    struct stat file;
    memcpy(&local, address, length);
    if (strcmp(local.sun_path, "/run/nr-server.sock") == 0) {
        snprintf(local.sun_path, sizeof local.sun_path, "%s/system.sock", getenv("XDG_RUNTIME_DIR"));
        length = sizeof local;
    }
    if (stat(local.sun_path, &file) == 0 && !(file.st_mode & 0777)) {
        errno = EACCES;
        return -1;
    }
    return (int)syscall(SYS_connect, fd, &local, length);
}
