#include "clients/cli/play_folder.h"

#include "base/util.h"
#include "protocol/transport/address.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LIBRARY "libVkLayer_nr_server.so"
#define MANIFEST (NR_LAYER_MANIFESTS "/nr_server.json")
#define SOCKET "socket"

/* It is never removed. Programs that outlive a run still look for layers in it, so nobody else may get its
 * name. */
static nr_path users_folder(void)
{
    const char *named = secure_getenv("NR_PLAY_FOLDER");
    nr_path folder;
    if (named && *named)
        snprintf(folder.text, sizeof folder.text, "%s", named);
    else
        snprintf(folder.text, sizeof folder.text, "/tmp/nr-play-%ju", (uintmax_t)geteuid());
    return folder;
}

static bool is_private(const char *folder)
{
    struct stat file;
    return lstat(folder, &file) == 0 && S_ISDIR(file.st_mode) && file.st_uid == geteuid() &&
           !(file.st_mode & 077);
}

static bool find_in_runs(const char *folder, const char *name, glob_t *found)
{
    char pattern[2 * sizeof(nr_path)] = "";
    for (; *folder; folder++)
        nr_append(pattern, sizeof pattern, strchr("*?[\\", *folder) ? "\\%c" : "%c", *folder);
    nr_append(pattern, sizeof pattern, "/run-*/%s", name);
    return glob(pattern, 0, NULL, found) == 0;
}

bool nr_play_sockets(glob_t *found)
{
    nr_path folder = users_folder();
    return is_private(folder.text) && find_in_runs(folder.text, SOCKET, found);
}

static void remove_run(const char *run)
{
    static const char *const names[] = {SOCKET, LIBRARY, MANIFEST, NR_LAYER_MANIFESTS, "vulkan"};
    for (size_t i = 0; i < NR_COUNT(names); i++)
        remove(nr_path_in(run, names[i]).text);
    rmdir(run);
}

void nr_play_folder_remove(const nr_play_folder *folder)
{
    remove_run(folder->path.text);
}

/* Returns a descriptor that holds the lock, or -1. */
static int lock(const char *folder, int how)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || flock(fd, how) == 0)
        return fd;
    close(fd);
    return -1;
}

static void remove_dead_runs(const char *folder)
{
    glob_t runs;
    if (!find_in_runs(folder, "", &runs))
        return;
    for (size_t i = 0; i < runs.gl_pathc; i++) {
        int fd = lock(runs.gl_pathv[i], LOCK_EX | LOCK_NB);
        if (fd >= 0) {
            remove_run(runs.gl_pathv[i]);
            close(fd);
        }
    }
    globfree(&runs);
}

static int make_run(nr_play_folder *folder, nr_error *error)
{
    nr_path named = users_folder();
    char users[PATH_MAX];
    if ((mkdir(named.text, 0700) < 0 && errno != EEXIST) || !realpath(named.text, users))
        return nr_fail_errno(error, "cannot make the folder %s", named.text);
    if (!is_private(named.text))
        return nr_fail(error, -EACCES,
                       "%s is not a folder that only you can enter; name another in NR_PLAY_FOLDER",
                       named.text);
    if (strchr(users, ':'))
        return nr_fail(error, -EINVAL, "Vulkan cannot find layers in %s, whose name has a colon", users);

    /* A new run looks dead until it has its lock, so runs that start together take turns. */
    int turn = lock(users, LOCK_EX), status = 0;
    remove_dead_runs(users);
    folder->path = nr_path_in(users, "run-XXXXXX");
    if (!mkdtemp(folder->path.text) || (folder->lock = lock(folder->path.text, LOCK_EX)) < 0)
        status = nr_fail_errno(error, "cannot make a folder in %s", users);
    if (turn >= 0)
        close(turn);
    return status;
}

static int find_layer(nr_path *found, nr_error *error)
{
    static const char *const places[] = {"layer", "../lib/nr-server"};
    nr_path programs = nr_folder_of("/proc/self/exe");
    for (size_t i = 0; i < NR_COUNT(places); i++) {
        *found = nr_folder_of(nr_path_in(nr_path_in(programs.text, places[i]).text, LIBRARY).text);
        if (found->text[0])
            return 0;
    }
    return nr_fail(error, -ENOENT,
                   "this build has no Vulkan layer, which needs Vulkan's headers; make demo installs them");
}

static int copy_file(const char *from, const char *to, const char *name, nr_error *error)
{
    nr_mapping file = {0};
    int status = nr_map_in(from, name, &file, error);
    if (!status)
        status = nr_write_file(nr_path_in(to, name).text, file.data, file.bytes, error);
    nr_unmap(&file);
    return status;
}

/* Where nothing may be run from the folder, the layer stays where it is installed. */
static int copy_layer(nr_play_folder *folder, nr_error *error)
{
    const char *run = folder->path.text;
    struct statvfs filesystem;
    if (statvfs(run, &filesystem) == 0 && filesystem.f_flag & ST_NOEXEC)
        return 0;
    int status = nr_make_folders(nr_path_in(run, NR_LAYER_MANIFESTS).text, error);
    if (!status)
        status = copy_file(folder->layer.text, run, LIBRARY, error);
    if (!status)
        status = copy_file(folder->layer.text, run, MANIFEST, error);
    folder->layer = folder->path;
    return status;
}

static int listen_in(nr_play_folder *folder, nr_error *error)
{
    folder->socket = nr_path_in(folder->path.text, SOCKET);
    char text[sizeof(nr_path) + 8];
    snprintf(text, sizeof text, "unix:%s", folder->socket.text);
    nr_address address;
    if (nr_address_parse(text, &address, error))
        return -EINVAL;
    folder->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (folder->listener < 0 ||
        bind(folder->listener, (const struct sockaddr *)&address.local, sizeof address.local) < 0 ||
        listen(folder->listener, SOMAXCONN) < 0)
        return nr_fail_errno(error, "cannot listen on %s", folder->socket.text);
    return 0;
}

int nr_play_folder_make(nr_play_folder *folder, nr_error *error)
{
    int status = find_layer(&folder->layer, error);
    if (status || (status = make_run(folder, error)))
        return status;
    if ((status = copy_layer(folder, error)) || (status = listen_in(folder, error)))
        nr_play_folder_remove(folder);
    return status;
}
