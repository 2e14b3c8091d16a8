#include "clients/video/work_folder.h"

#include "base/digest.h"
#include "base/util.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESULT "result"

static pthread_mutex_t closing = PTHREAD_MUTEX_INITIALIZER;
static const nr_work_folder *current;
static sem_t signalled;
static atomic_int caught;

nr_path nr_work_result_path(const nr_work_folder *folder)
{
    return nr_path_in(folder->path.text, RESULT);
}

nr_path nr_work_checkpoint_path(const nr_work_folder *folder)
{
    return nr_path_in(folder->path.text, "checkpoint");
}

nr_path nr_work_journal_path(const nr_work_folder *folder, size_t video)
{
    nr_path path = nr_path_in(folder->path.text, "journal-");
    nr_append(path.text, sizeof path.text, "%zu", video);
    return path;
}

nr_path nr_work_frame_path(const nr_work_folder *folder, int32_t frame)
{
    nr_path path = nr_path_in(folder->path.text, "frame_");
    nr_append(path.text, sizeof path.text, "%d", frame);
    return path;
}

nr_path nr_work_frames_pattern(const nr_work_folder *folder)
{
    return nr_path_in(folder->path.text, "frame_#");
}

/* The checkpoint goes first, so that it never outlives what it vouches for. */
void nr_work_folder_clear(const nr_work_folder *folder)
{
    unlink(nr_work_checkpoint_path(folder).text);
    DIR *listing = opendir(folder->path.text);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (strcmp(entry->d_name, RESULT) != 0)
            unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
}

/* Returns whether it has kept a checkpoint. After a signal, another thread may still be adding files. */
static bool tidy(const nr_work_folder *folder)
{
    enum { TRIES = 8 };
    bool has_checkpoint = access(nr_work_checkpoint_path(folder).text, F_OK) == 0;
    for (int i = 0; i < TRIES; i++) {
        if (!has_checkpoint)
            nr_work_folder_clear(folder);
        unlink(nr_work_result_path(folder).text);
        if (has_checkpoint || rmdir(folder->path.text) == 0)
            break;
    }
    return has_checkpoint;
}

static void note_signal(int number)
{
    caught = number;
    sem_post(&signalled);
}

/* A handler may not list a folder, so this thread does. The handler is gone by then. */
static void *tidy_and_die(void *unused)
{
    while (sem_wait(&signalled) < 0)
        continue;
    pthread_mutex_lock(&closing);
    if (current && tidy(current))
        nr_say("stopped; the same command goes on with %s", current->result);
    raise(caught);
    return unused;
}

static void catch_signals(void)
{
    const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    pthread_t thread;
    if (sem_init(&signalled, 0, 0) < 0 || pthread_create(&thread, NULL, tidy_and_die, NULL))
        return;
    pthread_detach(thread);
    for (size_t i = 0; i < NR_COUNT(endings); i++) {
        struct sigaction old;
        if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(endings[i],
                      &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART},
                      NULL);
    }
}

/* The digest tells long names apart, which have to be cut. */
static nr_path path_beside(const char *result)
{
    const char *slash = strrchr(result, '/'), *name = slash ? slash + 1 : result;
    nr_path path;
    snprintf(path.text, sizeof path.text, "%.*s.nr-%.200s.%.8s", (int)(name - result), result, name,
             nr_sha256_of(name, strlen(name)).hex);
    return path;
}

static bool holds_any(const nr_work_folder *folder, const nr_file_set *files)
{
    DIR *listing = opendir(folder->path.text);
    bool holds_one = false;
    for (const struct dirent *entry; listing && !holds_one && (entry = readdir(listing));)
        holds_one = entry->d_name[0] != '.' &&
                    nr_file_set_has(files, nr_path_in(folder->path.text, entry->d_name).text);
    if (listing)
        closedir(listing);
    return holds_one;
}

/* Some file systems have no locks, or show another owner for every file, the folder's parent included. */
static int check_is_ours(const nr_work_folder *folder, const char *result, const nr_file_set *inputs,
                         bool is_new, nr_error *error)
{
    struct stat own, parent;
    if (fstat(folder->lock, &own) < 0 || fstatat(folder->lock, "..", &parent, 0) < 0)
        return nr_fail_errno(error, "cannot write %s", result);
    if (!is_new && own.st_uid != geteuid() && own.st_uid != parent.st_uid)
        return nr_fail(error, -EACCES, "another user has begun %s, in %s", result, folder->path.text);
    if ((flock(folder->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) ||
        access(folder->path.text, F_OK) < 0)
        return nr_fail(error, -EEXIST, "another run is writing %s", result);
    return holds_any(folder, inputs)
               ? nr_fail(error, -EINVAL, "an input lies in %s, where %s is made", folder->path.text, result)
               : 0;
}

int nr_work_folder_open(nr_work_folder *folder, const char *result, const nr_file_set *inputs,
                        nr_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_signals);
    pthread_mutex_lock(&closing);
    *folder = (nr_work_folder){.path = path_beside(result), .lock = -1};
    bool is_new = mkdir(folder->path.text, 0700) == 0;
    if (is_new || errno == EEXIST)
        folder->lock = open(folder->path.text, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    int status = folder->lock < 0 ? nr_fail_errno(error, "cannot write %s", result)
                                  : check_is_ours(folder, result, inputs, is_new, error);
    if (!status) {
        folder->result = result;
        current = folder;
        unlink(nr_work_result_path(folder).text);
    } else if (folder->lock >= 0) {
        close(folder->lock);
    }
    pthread_mutex_unlock(&closing);
    return status;
}

void nr_work_folder_close(nr_work_folder *folder)
{
    /* Ctrl-C ends a private server too, and that is no failure to report. */
    while (caught)
        pause();
    if (!folder->result)
        return;
    pthread_mutex_lock(&closing);
    tidy(folder);
    close(folder->lock);
    folder->result = NULL;
    current = NULL;
    pthread_mutex_unlock(&closing);
}

int nr_check_name_is_free(const char *path, nr_error *error)
{
    struct stat found;
    return lstat(path, &found) == 0 ? nr_fail(error, -EEXIST, "%s exists; --overwrite replaces it", path) : 0;
}

static bool finish_file(const char *made, const char *like)
{
    int fd = open(made, O_RDONLY | O_CLOEXEC);
    nr_take_permissions(fd, like);
    bool synced = fd >= 0 && fsync(fd) == 0;
    return fd >= 0 && close(fd) == 0 && synced;
}

static bool rename_unless_taken(const char *made, const char *path)
{
    if (renameat2(AT_FDCWD, made, AT_FDCWD, path, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    /* NFS and some others cannot do both at once. */
    bool taken = nr_check_name_is_free(path, NULL) != 0;
    errno = EEXIST;
    return !taken && rename(made, path) == 0;
}

int nr_publish(const char *made, const char *path, const char *like, bool overwrite, nr_error *error)
{
    if (finish_file(made, access(path, F_OK) == 0 ? path : like) &&
        (overwrite ? rename(made, path) == 0 : rename_unless_taken(made, path)))
        return 0;
    return errno == EEXIST && nr_check_name_is_free(path, error)
               ? -EEXIST
               : nr_fail_errno(error, "cannot write %s", path);
}
