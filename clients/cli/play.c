/* nr-client play: becomes the command, with the Vulkan layer on. So the game keeps this process's id, signals
 * and exit status. A detached process holds the sessions, and whatever happens to that, the game goes on. */
#include "base/util.h"
#include "clients/cli/commands.h"
#include "clients/cli/play_folder.h"
#include "clients/cli/play_game.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* As a shell's. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

enum { LONGEST_DEADLINE_MS = 60000, TRIAL_SIDE = 64, DAEMON_TIMEOUT_MS = 10000 };

typedef struct arguments {
    nr_server_choice choice;
    nr_stream_options stream;
    uint32_t deadline_ms;
    bool behind, off, opengl, through_host;
    char **command;
} arguments;

#define AT(field) offsetof(arguments, field)

static const nr_option options[] = {
    {"--behind", NULL, nr_read_switch, AT(behind),
     .help = "show each result one frame later, so that the game draws while the server renders"},
    {"--deadline", "MS", nr_read_count, AT(deadline_ms), .low = 1, .high = LONGEST_DEADLINE_MS,
     .help = "how long the game waits for a result, before it shows its own frame (default 100)"},
    {"--off", NULL, nr_read_switch, AT(off), .help = "start with the effect off, for nr-client adjust"},
    {"--opengl", NULL, nr_read_switch, AT(opengl), .help = "run OpenGL on Vulkan, with Mesa's Zink"},
    {"--through-host", NULL, nr_read_switch, AT(through_host),
     .help = "hand frames over in the host's memory, even to a server on the game's GPU"},
    {0},
};

/* A setting's reader knows its flag by its place in the whole table. */
static bool read_look(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    const nr_option *original = nr_setting_options();
    while (strcmp(original->name, option->name) != 0)
        original++;
    return original->read(original, text, field, wanted);
}

const nr_option *nr_play_look_options(void)
{
    static nr_option kept[NR_MAX_SETTINGS];
    size_t count = 0;
    for (const nr_option *each = nr_setting_options(); each->name; each++) {
        if (strcmp(each->name, "--interpolate") == 0 || strcmp(each->name, "--no-render") == 0)
            continue;
        kept[count] = *each;
        kept[count++].read = read_look;
    }
    return kept;
}

static int parse(arguments *given, int argc, char **argv, nr_error *error)
{
    nr_command_line line = {
        "Usage: nr-client play [OPTIONS] -- COMMAND [ARGUMENTS]\n"
        "Runs a game or any other Vulkan program, and renders each frame that it presents.\n"
        "nr-client adjust changes the effect while it runs. Anti-cheat systems may object.\n" NR_SERVER_USAGE,
        "nr-client play --model nvngx_dlssnr.dll -- vkcube\n"
        "nr-client play --behind --processing-scale 0.5 -- %command%    # in Steam's launch options",
        {{"Options", options, given},
         NR_SERVER_OPTION_GROUPS(&given->choice),
         {"Look", nr_play_look_options(), &given->stream.changes},
         {"Messages", nr_message_options, &given->stream}}};
    int ours = 1;
    while (ours < argc && strcmp(argv[ours], "--") != 0)
        ours++;
    int status = nr_options_parse(&line, ours, argv, error);
    if (status < 0 && ours == argc)
        nr_append(error->message, sizeof error->message, ". The command goes after --");
    if (!status && ours + 1 >= argc)
        status = nr_fail(error, -EINVAL, "the command is missing, as in: nr-client play -- vkcube");
    if (status)
        return status;
    given->command = argv + ours + 1;
    return nr_server_choice_check(&given->choice, error);
}

/* The detached process */

/* A wrong model or key is told before the game starts, but a daemon that is away may yet come. */
static int try_server(nr_game *game, const nr_stream_options *stream)
{
    nrc_session *session = NULL;
    nr_error error;
    int status =
        nr_open_session(&game->choice, (nrc_options)NRC_OPTIONS_INIT, &(nr_format){NR_RGBA, NR_U8, .bits = 8},
                        (nr_size){TRIAL_SIDE, TRIAL_SIDE}, &game->settings, &session, &error);
    if (nr_is_transient(status)) {
        nr_tell_failure(game, &error);
        return NR_EXIT_DONE;
    }
    if (status)
        return nr_program_end(status, &error);
    const nrc_info *info = nrc_describe(session);
    if (!game->quiet)
        nr_say("rendering on %s, through %s", info->description,
               info->private_server ? "a private server" : "the daemon");
    if (info->builtin)
        nr_announce_builtin(stream);
    nrc_close(session);
    return NR_EXIT_DONE;
}

/* It sends its verdict on the first lifeline. It never runs exit's handlers, since threads may be at work. */
static _Noreturn void serve(const arguments *given, pid_t pid, const nr_play_folder *folder,
                            const int lifelines[2])
{
    /* The game may survive a Ctrl-C, and whoever reads its output waits for the end of that. */
    setsid();
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);

    nr_game game = {pid,
                    given->command[0],
                    given->choice,
                    given->stream.quiet,
                    PTHREAD_MUTEX_INITIALIZER,
                    .is_on = !given->off,
                    .controls = nr_stream_controls(&given->stream),
                    .settings = nr_stream_settings_of(&given->stream, true)};
    game.choice.server.timeout_ms = DAEMON_TIMEOUT_MS;
    uint8_t verdict = (uint8_t)try_server(&game, &given->stream);
    if (write(lifelines[0], &verdict, 1) == 1 && verdict == NR_EXIT_DONE)
        nr_serve_game(&game, folder->listener, lifelines);
    nr_play_folder_remove(folder);
    _exit(verdict);
}

/* It lives as long as this process, or as any that inherits a socket from it, since a launcher may end before
 * its game begins. It is no child, which the game would not expect. Returns an exit status. */
static int start_serving(const arguments *given, const nr_play_folder *folder)
{
    int ends[2];
    pid_t pid = getpid(), child = -1;
    int process = (int)syscall(SYS_pidfd_open, pid, 0);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 && (child = fork()) == 0) {
        close(ends[0]);
        if (fork() == 0)
            serve(given, pid, folder, (const int[]){ends[1], process});
        _exit(0);
    }
    uint8_t verdict;
    if (child > 0) {
        close(ends[1]);
        waitpid(child, NULL, 0);
        if (read(ends[0], &verdict, 1) == 1 && fcntl(ends[0], F_SETFD, 0) == 0)
            return verdict;
    }
    nr_say("cannot start the process that serves the game");
    nr_play_folder_remove(folder);
    return NR_EXIT_FAILED;
}

/* The command */

/* With no `otherwise`, a list that is not set stays so. */
static int put_first(const char *name, const char *folder, const char *otherwise)
{
    const char *rest = getenv(name);
    rest = rest && *rest ? rest : otherwise;
    char *list;
    if (!rest)
        return 0;
    if (asprintf(&list, "%s:%s", folder, rest) < 0)
        return -1;
    int status = setenv(name, list, true);
    free(list);
    return status;
}

/* Steam's container drops VK_LAYER_PATH, but takes the implicit layers of XDG_DATA_DIRS in. Where
 * VK_IMPLICIT_LAYER_PATH is set, the loader looks nowhere else. */
static bool set_variables(const arguments *given, const nr_play_folder *folder)
{
    char deadline[16];
    snprintf(deadline, sizeof deadline, "%u", given->deadline_ms);
    const char *const variables[][2] = {{"NR_PLAY", "1"},
                                        {NR_PLAY_SOCKET, folder->socket.text},
                                        {NR_PLAY_DEADLINE, deadline},
                                        {NR_PLAY_BEHIND, given->behind ? "1" : "0"},
                                        {NR_PLAY_THROUGH_HOST, given->through_host ? "1" : "0"},
                                        {"MESA_LOADER_DRIVER_OVERRIDE", given->opengl ? "zink" : NULL},
                                        {"GALLIUM_DRIVER", given->opengl ? "zink" : NULL},
                                        {"__GLX_VENDOR_LIBRARY_NAME", given->opengl ? "mesa" : NULL}};
    for (size_t i = 0; i < NR_COUNT(variables); i++)
        if (variables[i][1] && setenv(variables[i][0], variables[i][1], true) < 0)
            return false;
    return !put_first("XDG_DATA_DIRS", folder->layer.text, "/usr/local/share:/usr/share") &&
           !put_first("VK_IMPLICIT_LAYER_PATH", nr_path_in(folder->layer.text, NR_LAYER_MANIFESTS).text,
                      NULL);
}

int nr_command_play(int argc, char **argv)
{
    arguments given = {.stream = nr_default_stream_options(), .deadline_ms = NR_USUAL_DEADLINE_MS};
    nr_error error;
    int status = parse(&given, argc, argv, &error);
    if (status)
        return nr_program_end_usage(status, &error);
    nr_play_folder folder;
    if ((status = nr_play_folder_make(&folder, &error)))
        return nr_program_end(status, &error);
    if ((status = start_serving(&given, &folder)))
        return status;

    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    if (set_variables(&given, &folder))
        execvp(given.command[0], given.command);
    status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    nr_say("cannot start %s: %s", given.command[0], strerror(errno));
    return status;
}
