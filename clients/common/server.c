#include "clients/common/server.h"

#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

const nr_option nr_server_options[] = {
    {"--server", "unix:PATH|tcp:HOST:PORT", nr_read_text, offsetof(nrc_server, address),
     .help = "default: the user's daemon, or the system's"},
    {"--key-file", "FILE", nr_read_text, offsetof(nrc_server, key_file), .help = "the daemon's key, for TCP"},
    {0},
};

int nr_client_result(int status, nr_error *error)
{
    if (status)
        nr_error_set(error, "%s", nrc_error());
    return status == -EPIPE || status == -ENODEV || status == -ECANCELED ? -ECONNABORTED : status;
}

#define AT(place) offsetof(nr_server_choice, engine[NR_ENGINE_##place])

const nr_option nr_engine_choice_options[] = {
    {"--model", "PATH|NAME", nr_read_text, AT(MODEL), .help = "with --server, one of the daemon's names"},
    {"--device", "NAME", nr_read_text, AT(DEVICE), .help = "likewise"},
    {"--network", "large|small", nr_read_text, AT(NETWORK),
     .help = "these five are as for nr-server, and do not go with --server"},
    {"--backend", "NAME", nr_read_text, AT(BACKEND), .help = ""},
    {"--threads", "N", nr_read_text, AT(THREADS), .help = ""},
    {"--precision", "fast|exact", nr_read_text, AT(PRECISION), .help = ""},
    {"--kernels", "NAME", nr_read_text, AT(KERNELS), .help = ""},
    {0},
};

int nr_server_choice_check(const nr_server_choice *choice, nr_error *error)
{
    for (int i = NR_ENGINE_NETWORK; choice->server.address && i < NR_ENGINE_OPTIONS; i++)
        if (choice->engine[i])
            return nr_fail(error, -EINVAL,
                           "%s is the daemon's to set; choose with --model NAME and --device NAME",
                           nr_engine_choice_options[i].name);
    return 0;
}

nr_path nr_sibling_program(const char *name)
{
    char own[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", own, sizeof own);
    char *slash = length > 0 ? memrchr(own, '/', (size_t)length) : NULL;
    nr_path path;
    if (slash) {
        *slash = '\0';
        path = nr_path_in(own, name);
    }
    if (!slash || access(path.text, X_OK) != 0)
        snprintf(path.text, sizeof path.text, "%s", name);
    return path;
}

/* A socket rather than pipes, so that memory can be shared. Returns our end of it. */
static int start_private_server(nr_server_choice *choice, nr_error *error)
{
    nr_path program = nr_sibling_program("nr-server");
    const char *arguments[2 * NR_ENGINE_OPTIONS + 3] = {program.text, "--stdio"}, **next = arguments + 2;
    for (int i = 0; i < NR_ENGINE_OPTIONS; i++) {
        if (choice->engine[i]) {
            *next++ = nr_engine_choice_options[i].name;
            *next++ = choice->engine[i];
        }
    }
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return nr_fail_errno(error, "cannot start nr-server");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    int failure =
        posix_spawnp(&choice->private_server, arguments[0], &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (!failure)
        return ends[0];
    close(ends[0]);
    choice->private_server = 0;
    return nr_fail(error, -ENOENT, "cannot start %s: %s", arguments[0], strerror(failure));
}

bool nr_wants_private_server(const nr_server_choice *choice)
{
    for (int i = 0; i < NR_ENGINE_OPTIONS; i++)
        if (choice->engine[i])
            return !choice->server.address;
    return false;
}

int nr_open_session(nr_server_choice *choice, nrc_options *options, nrc_session **session, nr_error *error)
{
    if (choice->server.address) {
        options->model = choice->engine[NR_ENGINE_MODEL];
        options->device =
            choice->engine[NR_ENGINE_DEVICE] ? choice->engine[NR_ENGINE_DEVICE] : options->device;
    }
    if (*session)
        return nr_client_result(nrc_reopen(*session, options), error);
    /* One that refused an earlier session has ended. */
    nr_close_session(choice, NULL, true);

    if (!nr_wants_private_server(choice)) {
        options->server = choice->server;
        int status = nrc_open(options, session);
        if (choice->server.address || choice->needs_daemon || (status != -ECONNREFUSED && status != -EACCES))
            return nr_client_result(status, error);
    }

    int fd = start_private_server(choice, error);
    if (fd < 0)
        return fd;
    char address[16];
    snprintf(address, sizeof address, "fd:%d", fd);
    nrc_options own = *options;
    own.server = (nrc_server){.address = address, .timeout_ms = -1};
    int status = nr_client_result(nrc_open(&own, session), error);
    close(fd);
    return status;
}

void nr_announce_session(const nr_server_choice *choice, const nrc_session *session, nr_size size)
{
    const nrc_info *info = nrc_describe(session);
    nr_say("%ux%u frames on %s, through %s", size.width, size.height, info->description,
           choice->private_server ? "a private server" : "the daemon");
    if (info->builtin)
        nr_say(NR_BUILTIN_NOTICE);
}

int nr_close_session(nr_server_choice *choice, nrc_session *session, bool failed)
{
    /* It holds nothing of value, and would only finish unwanted frames and complain that we had left. */
    bool opened = session != NULL;
    if (choice->private_server && opened && failed)
        kill(choice->private_server, SIGKILL);
    nrc_close(session);

    int outcome = 0;
    if (choice->private_server)
        while (waitpid(choice->private_server, &outcome, 0) < 0 && errno == EINTR)
            continue;
    choice->private_server = 0;
    return !opened && WIFEXITED(outcome) ? WEXITSTATUS(outcome) : 0;
}
