#include "clients/video/temporary_file.h"

#include "base/file.h"
#include "base/util.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static char temporary[PATH_MAX];
static volatile sig_atomic_t exists;

void nr_temporary_file_discard(void)
{
    if (exists)
        unlink(temporary);
    exists = false;
}

static void discard_and_die(int number)
{
    nr_temporary_file_discard();
    raise(number);
}

static void catch_signals(void)
{
    const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < NR_COUNT(endings); i++) {
        struct sigaction old;
        if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(endings[i],
                      &(struct sigaction){.sa_handler = discard_and_die, .sa_flags = SA_RESETHAND}, NULL);
    }
}

int nr_check_name_is_free(const char *path, nr_error *error)
{
    struct stat found;
    return lstat(path, &found) == 0 ? nr_fail(error, -EEXIST, "%s exists; --overwrite replaces it", path) : 0;
}

const char *nr_temporary_file_start(const char *path, nr_error *error)
{
    const char *slash = strrchr(path, '/');
    uint64_t unique = 0;
    bool is_named = getrandom(&unique, sizeof unique, 0) > 0;
    snprintf(temporary, sizeof temporary, "%.*s.nr-%" PRIx64 ".part", slash ? (int)(slash + 1 - path) : 0,
             path, unique);
    catch_signals();
    int fd = is_named ? nr_create_replacement(temporary, path) : -1;
    if (fd < 0) {
        nr_error_set_errno(error, "cannot write %s", path);
        return NULL;
    }
    exists = true;
    close(fd);
    return temporary;
}

static bool finish_file(const char *path)
{
    int fd = open(temporary, O_RDONLY | O_CLOEXEC);
    nr_take_permissions(fd, path);
    bool synced = fd >= 0 && fsync(fd) == 0;
    return fd >= 0 && close(fd) == 0 && synced;
}

static bool rename_unless_taken(const char *path)
{
    if (renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    /* NFS and some others cannot do both at once. */
    bool taken = nr_check_name_is_free(path, NULL) != 0;
    errno = EEXIST;
    return !taken && rename(temporary, path) == 0;
}

int nr_temporary_file_publish(const char *path, const char *wanted, bool overwrite, nr_error *error)
{
    if (!finish_file(access(path, F_OK) == 0 ? path : wanted))
        return nr_fail_errno(error, "cannot write %s", path);
    exists = false;
    if (overwrite ? rename(temporary, path) == 0 : rename_unless_taken(path))
        return 0;
    return nr_fail_errno(error, "the result is in %s, since it cannot be named %s", temporary, path);
}
