/* nr-client web. It is a program of its own, so that the other commands need not load its libraries. */
#include "base/util.h"
#include "clients/lib/private_server.h"
#include "clients/web/http.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PREVIEW_IDLE_SECONDS = 30 };

typedef struct arguments {
    nr_loopback address;
    const char *folder;
    bool no_browser;
    nr_web_limits limits;
    nr_server_choice choice;
} arguments;

#define AT(field) offsetof(arguments, field)

static const nr_option page_options[] = {
    {"--listen", "127.0.0.1:PORT", nr_read_loopback, AT(address),
     .help = "where to listen, on loopback only; port 0 picks a free one (default: 7651, if that is free)"},
    {"--folder", "DIR", nr_read_text, AT(folder),
     .help = "where files, jobs and results are kept (default ~/.local/share/nr-server/web)"},
    {"--no-browser", NULL, nr_read_switch, AT(no_browser), .help = "only print the address"},
    {0},
};

static const nr_option limit_options[] = {
    {"--max-upload", "MIB", nr_read_count, AT(limits.upload_mib),
     .help = "the largest file that is taken, in MiB (default 16384)", .low = 1, .high = 1 << 24},
    {"--max-files", "N", nr_read_count, AT(limits.files),
     .help = "how many files the page keeps for previews (default 100)", .low = 1, .high = 10000},
    {"--max-jobs", "N", nr_read_count, AT(limits.jobs),
     .help = "how many jobs the queue holds, finished ones included (default 200)", .low = 1, .high = 10000},
    {0},
};

static int open_store(nr_store *store, const char *given, nr_error *error)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (given)
        return nr_store_open(store, given, error);
    if (data && *data == '/')
        return nr_store_open(store, nr_path_in(data, "nr-server/web").text, error);
    if (home && *home)
        return nr_store_open(store, nr_path_in(home, ".local/share/nr-server/web").text, error);
    return nr_fail(error, -EINVAL, "HOME is not set, so give --folder");
}

/* A mistake on the command line is told there, rather than on the page. */
static int check_choice(const nr_server_choice *given, const nr_web_model *model, nr_error *error)
{
    nr_words words = {0};
    nr_words_add_choice(&words, given);
    nrc_session *session = NULL;
    /* A model that the page has chosen can only be removed there, so that must not keep the page from
     * opening. */
    bool is_pages_own = model->choice.engine[NR_ENGINE_MODEL] == model->chosen.text;
    int status = words.count && !is_pages_own ? nr_web_model_probe(given, &session, error) : 0;
    nrc_close(session);
    return status ? -EINVAL : 0;
}

/* In a session of its own, so that it outlasts a Ctrl-C. Returns its ID, or 0. */
static pid_t open_browser(const nr_access *access)
{
    char address[sizeof access->origin + sizeof(nr_secret) + 16];
    snprintf(address, sizeof address, "%s/?token=%s", access->origin, access->launch_key.text);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    pid_t pid = 0;
    int failure =
        posix_spawnp(&pid, "xdg-open", &actions, &attributes, (char *[]){"xdg-open", address, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        nr_say("there is no xdg-open to start a browser, so open the address yourself");
    return failure ? 0 : pid;
}

static void wait_for_signal(nr_web *web, const sigset_t *signals, pid_t browser)
{
    while (sigtimedwait(signals, NULL, &(struct timespec){.tv_sec = 1}) < 0) {
        nr_preview_rest(&web->preview, PREVIEW_IDLE_SECONDS);
        int end;
        if (browser && waitpid(browser, &end, WNOHANG) > 0) {
            browser = 0;
            if (end != 0)
                nr_say("no browser could be started, so open the address yourself");
        }
    }
}

/* Threads inherit the mask, so only wait_for_signal() hears them. nohup leaves SIGHUP ignored. */
static sigset_t block_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

static int serve(nr_web *web, const arguments *given, nr_error *error)
{
    int status = open_store(&web->store, given->folder, error);
    if (status || (status = nr_access_open(&web->access, given->address, error)))
        return status;
    nr_web_model_open(&web->model, &web->store, &given->choice);
    if ((status = check_choice(&given->choice, &web->model, error)))
        return status;
    nr_av_start();
    nr_preview_open(&web->preview, &web->store, &web->model);
    const sigset_t signals = block_signals();
    struct MHD_Daemon *daemon = NULL;
    if (!(status = nr_queue_open(&web->queue, &web->store, &web->model, web->limits.jobs, error)) &&
        !(status = nr_http_start(web, &daemon, error))) {
        printf("%s/?token=%s\n", web->access.origin, web->access.token.text);
        fflush(stdout);
        nr_say("the files and jobs are in %s; after Ctrl-C, jobs go on at the next start", web->store.folder);
        wait_for_signal(web, &signals, given->no_browser ? 0 : open_browser(&web->access));
    }
    /* A second signal ends it at once. */
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    nr_queue_stop(&web->queue);
    nr_preview_interrupt(&web->preview);
    nr_http_stop(daemon);
    nr_queue_close(&web->queue);
    nr_preview_rest(&web->preview, 0);
    return status;
}

int main(int argc, char **argv)
{
    nr_program_start("nr-client");
    arguments given = {.limits = {16384, 100, 200}};
    const nr_command_line line = {
        "Usage: nr-client web [OPTIONS]\n"
        "Serves a page on which to compare looks and to queue files, and opens it in the browser.\n"
        "It prints the page's address, whose token is all that keeps others out.\n" NR_SERVER_USAGE,
        "nr-client web\n"
        "nr-client web --model nvngx_dlssnr.dll --folder renders\n"
        "nr-client web --listen 127.0.0.1:7651 --no-browser",
        {{"Page", page_options, &given},
         {"Limits", limit_options, &given},
         NR_SERVER_OPTION_GROUPS(&given.choice)}};
    nr_error error;
    int usage = nr_options_parse(&line, argc, argv, &error);
    if (usage || (usage = nr_server_choice_check(&given.choice, &error)))
        return nr_program_end_usage(usage, &error);
    nr_web web = {given.limits};
    int status = serve(&web, &given, &error);
    nr_private_stop_all();
    return nr_program_end(status, &error);
}
