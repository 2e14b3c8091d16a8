#include "clients/lib/private_server.h"

#include "base/settings_file.h"
#include "base/util.h"
#include "protocol/transport/channel.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* server/net/control_socket.h describes the other end. */
typedef struct server {
    struct server *next;
    char *key;
    pid_t pid;
    int control; /* -1 once it is ending */
} server;

static server *servers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Finding the program */

/* Inside a player, /proc/self/exe is the player. */
static const char *own_file(void)
{
    Dl_info own, program;
    bool is_module = dladdr(&servers, &own) &&
                     dladdr((void *)getauxval(AT_PHDR), &program) && // NOLINT(performance-no-int-to-ptr)
                     own.dli_fbase != program.dli_fbase;
    return is_module ? own.dli_fname : "/proc/self/exe";
}

static char own_path[PATH_MAX];

/* At once, since the module's name may be relative to a working directory that changes. */
__attribute__((constructor)) static void find_own_path(void)
{
    if (!realpath(own_file(), own_path))
        own_path[0] = '\0';
}

nr_path nr_find_program(const char *name)
{
    /* From a program or the Python package, a plugin in the build folder, lib/, and a plugin's folder in
     * lib/. */
    static const char *const places[] = {".", "..", "../bin", "../../bin"};
    nr_path folder = nr_folder_of(own_path), path;
    struct stat own, found;
    for (size_t i = 0; i < NR_COUNT(places) && stat(own_path, &own) == 0; i++) {
        char real[PATH_MAX];
        if (!realpath(nr_path_in(folder.text, places[i]).text, real))
            continue;
        /* A plugin may have been copied to where others can put files beside it. */
        path = nr_path_in(real, name);
        if (stat(path.text, &found) == 0 && S_ISREG(found.st_mode) && access(path.text, X_OK) == 0 &&
            (found.st_uid == own.st_uid || found.st_uid == 0 || found.st_uid == geteuid()))
            return path;
    }
    snprintf(path.text, sizeof path.text, "%s", name);
    return path;
}

/* Starting it */

static void put_file_identity(FILE *to, const char *path)
{
    struct stat file;
    if (stat(path, &file) == 0)
        fprintf(to, " %ju %ju %jd.%ld", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino,
                (intmax_t)file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

/* A model or a settings file that has changed gets a new server. The caller frees the key. */
static char *key_of(const char *program, const char *const *arguments)
{
    char *key = NULL;
    size_t bytes;
    FILE *to = open_memstream(&key, &bytes);
    if (!to)
        return NULL;
    put_file_identity(to, nr_find_settings_file(program).text);
    for (; *arguments; arguments++) {
        fprintf(to, "\n%s", *arguments);
        if (strcmp(*arguments, "--model") == 0 || strcmp(*arguments, "--interpolation-model") == 0)
            put_file_identity(to, arguments[1]);
    }
    fclose(to);
    return key;
}

/* In a session of its own, since a Ctrl-C that the host survives must not end it. Returns an errno value. */
static int spawn(pid_t *pid, const char *program, const char *const *arguments, int control, int connection)
{
    const char *words[NR_MAX_SERVER_ARGUMENTS + 3] = {program, "--private"};
    for (size_t i = 0; i < NR_MAX_SERVER_ARGUMENTS && arguments[i]; i++)
        words[i + 2] = arguments[i];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, control, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, connection, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawnp(pid, program, &actions, &attributes, (char **)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static int start(const char *key, const char *program, const char *const *arguments, int connection,
                 nr_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return nr_fail_errno(error, "cannot start nr-server");
    server made = {servers, strdup(key), .control = ends[0]}, *kept = malloc(sizeof *kept);
    int failure = kept && made.key ? spawn(&made.pid, program, arguments, ends[1], connection) : ENOMEM;
    close(ends[1]);
    if (!failure) {
        *kept = made;
        servers = kept;
        return 0;
    }
    close(ends[0]);
    free(made.key);
    free(kept);
    return nr_fail(error, -ENOENT, "cannot start %s: %s; install it, or name it in NR_SERVER_PROGRAM",
                   program, strerror(failure));
}

/* Keeping it */

static bool hand_over(const server *to, int connection)
{
    nr_outgoing message;
    if (nr_outgoing_make(&message, nr_message_json("connection"), NULL, 0))
        return false;
    message.descriptor = connection;
    int status = nr_channel_send(&(nr_channel){.out = to->control, .writes_to_socket = true}, &message, NULL);
    nr_outgoing_clear(&message);
    return !status;
}

/* Forgets the servers that have ended, or with `all`, ends each and waits for it. */
static void reap(bool all)
{
    for (server **link = &servers, *each; (each = *link);) {
        if (each->control >= 0 && (all || poll(&(struct pollfd){.fd = each->control}, 1, 0) > 0)) {
            close(each->control);
            each->control = -1;
        }
        if (each->control >= 0 || waitpid(each->pid, NULL, all ? 0 : WNOHANG) == 0) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        free(each->key);
        free(each);
    }
}

int nr_private_serve(int connection, const char *const *arguments, bool *started, nr_error *error)
{
    const char *named = secure_getenv("NR_SERVER_PROGRAM");
    nr_path found = nr_find_program("nr-server");
    const char *program = named && *named ? named : found.text;
    char *key = key_of(program, arguments);
    if (!key)
        return nr_fail_memory(error, "a private server");

    pthread_mutex_lock(&lock);
    reap(false);
    const server *each = servers;
    while (each && !(each->control >= 0 && strcmp(each->key, key) == 0 && hand_over(each, connection)))
        each = each->next;
    *started = !each;
    int status = each ? 0 : start(key, program, arguments, connection, error);
    pthread_mutex_unlock(&lock);
    free(key);
    return status;
}

int nr_private_connect(const char *const *arguments, bool *started, nr_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return nr_fail_errno(error, "cannot start nr-server");
    int status = nr_private_serve(ends[1], arguments, started, error);
    close(ends[1]);
    if (status)
        close(ends[0]);
    return status ? status : ends[0];
}

void nr_private_stop_all(void)
{
    pthread_mutex_lock(&lock);
    reap(true);
    pthread_mutex_unlock(&lock);
}
