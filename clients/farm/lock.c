/* Locks on the bytes of an empty file, which NFS shares between nodes, and which end with their process. */
#include "clients/farm/lock.h"

#include "clients/farm/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* One byte makes the rest a single step, each frame has one, and each identity shares the one at its hash. */
enum { MUTEX = 0, FRAMES = 1, FRAME_0 = FRAMES + NR_LAST_FRAME, IDENTITIES = 1 << 28, END = 2 * IDENTITIES };
_Static_assert(FRAME_0 + NR_LAST_FRAME < IDENTITIES, "each frame has its byte");

static int set(int fd, int command, short type, off_t first, off_t end)
{
    return fcntl(fd, command, &(struct flock){type, SEEK_SET, first, end - first});
}

static bool is_held_by_others(int fd, off_t first, off_t end)
{
    struct flock wanted = {F_WRLCK, SEEK_SET, first, end - first};
    return first < end && (fcntl(fd, F_OFD_GETLK, &wanted) < 0 || wanted.l_type != F_UNLCK);
}

static bool is_still_named(const nr_job_lock *lock)
{
    struct stat own, named;
    return fstat(lock->fd, &own) == 0 && stat(lock->path.text, &named) == 0 && own.st_ino == named.st_ino;
}

static void close_file(nr_job_lock *lock)
{
    close(lock->fd);
    lock->is_open = false;
}

/* The last job to end removes the file, perhaps while this one waits for it. */
static int open_with_mutex(nr_job_lock *lock, nr_error *error)
{
    for (;; close_file(lock)) {
        if ((lock->fd = open(lock->path.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666)) < 0)
            return nr_fail_errno(error, "cannot write %s", lock->path.text);
        lock->is_open = true;
        /* Whoever may write the results must be able to lock them. */
        fchmod(lock->fd, 0666);
        if (set(lock->fd, F_OFD_SETLKW, F_WRLCK, MUTEX, FRAMES) < 0)
            return nr_fail(error, -ENOLCK,
                           "%s cannot be locked (%s), so no other job may write these results",
                           lock->path.text, strerror(errno));
        if (is_still_named(lock))
            return 0;
    }
}

static int take_bytes(int fd, const nr_farm_job *job, const cJSON *identity, nr_error *error)
{
    char *text = cJSON_PrintUnformatted(identity), digits[8];
    if (!text)
        return nr_fail_memory(error, "the settings");
    snprintf(digits, sizeof digits, "%.7s", nr_sha256_of(text, strlen(text)).hex);
    cJSON_free(text);
    off_t own = IDENTITIES + strtol(digits, NULL, 16);
    if (!job->overwrite && (is_held_by_others(fd, IDENTITIES, own) || is_held_by_others(fd, own + 1, END)))
        return nr_fail(error, -EEXIST,
                       "a job with other settings or another model is writing %s; results are never "
                       "mixed, so choose another name",
                       job->output_pattern);
    if (set(fd, F_OFD_SETLK, F_WRLCK, FRAME_0 + job->frames.first, FRAME_0 + job->frames.last + 1) < 0)
        return nr_fail(error, -EBUSY, "another job is writing some of the frames %d-%d of %s",
                       job->frames.first, job->frames.last, job->output_pattern);
    return set(fd, F_OFD_SETLK, F_RDLCK, own, own + 1) < 0
               ? nr_fail_errno(error, "cannot lock %s", job->output_pattern)
               : 0;
}

int nr_job_lock_take(nr_job_lock *lock, const nr_farm_job *job, const cJSON *identity, nr_error *error)
{
    nr_job_lock_release(lock);
    lock->path = nr_path_in(nr_store_folder(&job->output).text, "lock");
    int status = nr_store_make(&job->output, error);
    if (status || (status = open_with_mutex(lock, error)))
        return status;
    status = take_bytes(lock->fd, job, identity, error);
    set(lock->fd, F_OFD_SETLK, F_UNLCK, MUTEX, FRAMES);
    return status;
}

void nr_job_lock_release(nr_job_lock *lock)
{
    if (!lock->is_open)
        return;
    bool has_locks = set(lock->fd, F_OFD_SETLKW, F_WRLCK, MUTEX, FRAMES) == 0;
    if (!has_locks || (is_still_named(lock) && !is_held_by_others(lock->fd, FRAMES, END)))
        unlink(lock->path.text);
    close_file(lock);
}
