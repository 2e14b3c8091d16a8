#include "clients/cli/server.h"

#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MODEL, DEVICE, FIRST_PRIVATE_OPTION };

#define AT(place) offsetof(nr_server_choice, engine[place])

const nr_option nr_engine_choice_options[] = {
    {"--model", "PATH|NAME", nr_read_text, AT(MODEL), .help = "with --server, one of the daemon's names"},
    {"--device", "NAME", nr_read_text, AT(DEVICE), .help = "likewise"},
    {"--network", "large|small", nr_read_text, AT(2),
     .help = "these five are as for nr-server, and do not go with --server"},
    {"--backend", "NAME", nr_read_text, AT(3), .help = ""},
    {"--threads", "N", nr_read_text, AT(4), .help = ""},
    {"--precision", "fast|exact", nr_read_text, AT(5), .help = ""},
    {"--kernels", "NAME", nr_read_text, AT(6), .help = ""},
    {0},
};

int nr_server_choice_check(const nr_server_choice *choice, nr_error *error)
{
    for (int i = FIRST_PRIVATE_OPTION; choice->server.address && i < NR_ENGINE_OPTIONS; i++)
        if (choice->engine[i])
            return nr_fail(error, -EINVAL,
                           "%s is the daemon's to set; choose with --model NAME and --device NAME",
                           nr_engine_choice_options[i].name);
    return 0;
}

/* The nr-server beside this program, or else the one on the PATH. */
static const char *server_program(char path[PATH_MAX])
{
    static const char name[] = "nr-server";
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - sizeof name);
    char *slash = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;
    if (slash)
        memcpy(slash + 1, name, sizeof name);
    return slash && access(path, X_OK) == 0 ? path : name;
}

/* A socket rather than pipes, so that memory can be shared. Returns our end of it. */
static int start_private_server(nr_server_choice *choice, nr_error *error)
{
    char path[PATH_MAX];
    const char *arguments[2 * NR_ENGINE_OPTIONS + 3] = {server_program(path), "--stdio"},
                                                  **next = arguments + 2;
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

int nr_open_session(nr_server_choice *choice, nrc_options *options, nrc_session **session, nr_error *error)
{
    bool wants_own_engine = false;
    for (int i = 0; i < NR_ENGINE_OPTIONS; i++)
        wants_own_engine |= choice->engine[i] != NULL;

    if (choice->server.address || !wants_own_engine) {
        options->server = choice->server;
        options->model = choice->engine[MODEL];
        options->device = choice->engine[DEVICE];
        int status = nrc_open(options, session);
        if (choice->server.address || (status != -ECONNREFUSED && status != -EACCES))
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
    return !opened && WIFEXITED(outcome) ? WEXITSTATUS(outcome) : 0;
}
