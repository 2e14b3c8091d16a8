#include "clients/web/runner.h"

#include "base/manifest.h"
#include "base/util.h"
#include "clients/lib/private_server.h"
#include "clients/web/model.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* A service manager signals every process at once, and this program must hear of it before it blames the job.
 */
enum { STOP_GRACE_MS = 200 };

/* The child's way to this program's private server. With a server of its own it would load the model a second
 * time, and previews could not go ahead of it. */
typedef struct server_door {
    int listener;
    char folder[sizeof((struct sockaddr_un){0}.sun_path) - sizeof "/socket"];
    struct sockaddr_un place;
    char address[sizeof "unix:" + sizeof((struct sockaddr_un){0}.sun_path)];
} server_door;

typedef struct job_run {
    const nr_runner *runner;
    const nr_job *job;
    nr_job_progress *progress;
    nr_path input;
    nr_job_result result, partial;
    server_door door;
    pid_t child;
    int output; /* the child's stdout and stderr */
    char line[4 * PATH_MAX];
    size_t line_bytes;
    nr_error last_complaint;
} job_run;

static int open_door(server_door *door, nr_error *error)
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    bool suits = runtime && *runtime == '/' && strlen(runtime) < 64 && access(runtime, W_OK) == 0;
    snprintf(door->folder, sizeof door->folder, "%s/nr-web-XXXXXX", suits ? runtime : P_tmpdir);
    if (!mkdtemp(door->folder)) {
        door->folder[0] = '\0';
        return nr_fail_errno(error, "cannot make a folder for the job's socket");
    }
    door->place.sun_family = AF_UNIX;
    snprintf(door->place.sun_path, sizeof door->place.sun_path, "%s/socket", door->folder);
    snprintf(door->address, sizeof door->address, "unix:%s", door->place.sun_path);
    door->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (door->listener < 0 || bind(door->listener, (struct sockaddr *)&door->place, sizeof door->place) < 0 ||
        listen(door->listener, SOMAXCONN) < 0)
        return nr_fail_errno(error, "cannot listen on %s", door->place.sun_path);
    return 0;
}

static void close_door(server_door *door)
{
    if (door->listener >= 0)
        close(door->listener);
    if (door->folder[0]) {
        unlink(door->place.sun_path);
        rmdir(door->folder);
    }
}

/* If this fails, the child finds its connection closed, and says so. */
static void let_in(const job_run *run)
{
    int connection = accept4(run->door.listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection < 0)
        return;
    nr_server_choice engine = *run->runner->choice;
    engine.server = (nrc_server){0};
    nr_words arguments = {0};
    nr_words_add_choice(&arguments, &engine);
    nr_private_serve(connection, arguments.each, &(bool){0}, NULL);
    close(connection);
}

/* posix_spawn() cannot tie a child's life to its parent's. */
static _Noreturn void become_child(const nr_words *words, int output, pid_t parent)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(output, STDERR_FILENO) >= 0)
        execvp(words->each[0], (char **)words->each);
    _exit(127);
}

static int start_child(job_run *run, nr_error *error)
{
    const nr_path program = nr_find_program("nr-client-video");
    nr_words words = {0};
    /* With --overwrite it still goes on from a checkpoint, and begins anew only if the model has changed. */
    nr_words_add(&words, program.text, run->input.text, run->result.path.text, "--json", "--quiet",
                 "--overwrite", "--checkpoint", "10", NULL);
    nr_words_add_options(&words, &run->job->options);
    if (run->door.listener >= 0)
        nr_words_add(&words, "--server", run->door.address, NULL);
    else
        nr_words_add_choice(&words, run->runner->choice);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return nr_fail_errno(error, "cannot start the job");
    pid_t parent = getpid();
    if ((run->child = fork()) == 0)
        become_child(&words, ends[1], parent);
    int status = run->child < 0 ? nr_fail_errno(error, "cannot start the job") : 0;
    close(ends[1]);
    run->output = ends[0];
    return status;
}

static nr_error in_users_terms(const job_run *run, const char *text)
{
    nr_error message;
    nr_error_set(&message, "%s", text);
    nr_rename_in(&message, run->input.text, run->job->name.text);
    nr_rename_in(&message, run->result.path.text, run->result.name.text);
    nr_rename_in(&message, run->partial.path.text, run->partial.name.text);
    return message;
}

static void take_event(const job_run *run, const cJSON *event)
{
    nr_job_progress *progress = run->progress;
    progress->seconds = nr_record_number(event, "seconds", 1e15);
    progress->frames = nr_record_number(event, "frames", 1e15);
    if (strcmp(nr_member_text(event, "event"), "progress") == 0) {
        progress->expected_frames = nr_record_number(event, "expected_frames", 1e15);
        progress->fps = nr_record_number(event, "fps", 1e15);
        progress->seconds_left = nr_record_number(event, "seconds_left", 1e15);
    }
    progress->message = in_users_terms(run, nr_member_text(event, "message"));
    run->runner->report(run->runner->context, progress);
}

static const char *after(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static void take_line(job_run *run, const char *line)
{
    cJSON *event = nr_parse_json_object(line, strlen(line));
    const char *said = after(line, "nr-client: "), *warning = said ? after(said, "warning: ") : NULL;
    nr_error *warnings = &run->progress->warnings;
    if (event)
        take_event(run, event);
    else if (warning)
        nr_append(warnings->message, sizeof warnings->message, "%s%s", *warnings->message ? "\n" : "",
                  in_users_terms(run, warning).message);
    else if (said)
        run->last_complaint = in_users_terms(run, said);
    cJSON_Delete(event);
}

/* Returns false at the end. */
static bool read_output(job_run *run)
{
    char bytes[4096];
    ssize_t count = read(run->output, bytes, sizeof bytes);
    for (ssize_t i = 0; i < count; i++) {
        if (bytes[i] == '\n') {
            run->line[run->line_bytes] = '\0';
            run->line_bytes = 0;
            take_line(run, run->line);
        } else if (run->line_bytes + 1 < sizeof run->line) {
            run->line[run->line_bytes++] = bytes[i];
        }
    }
    return count > 0;
}

static int explain_end(const job_run *run, int end)
{
    nr_error *error = &run->progress->message;
    if (WIFSIGNALED(end))
        return nr_fail(error, -EIO,
                       "nr-client video was ended by a signal (%s); a retry goes on where it stopped",
                       strsignal(WTERMSIG(end)));
    if (!error->message[0])
        *error = run->last_complaint;
    if (!error->message[0])
        return nr_fail(error, -EIO, "nr-client-video did not run; install it beside nr-client-web");
    if (WEXITSTATUS(end) == NR_EXIT_RETRY)
        nr_append(error->message, sizeof error->message, "; a retry goes on where it stopped");
    return -EIO;
}

static int follow_child(job_run *run)
{
    struct pollfd watched[] = {
        {run->runner->stop, POLLIN}, {run->door.listener, POLLIN}, {run->output, POLLIN}};
    for (bool is_open = true; is_open;) {
        if (poll(watched, NR_COUNT(watched), -1) < 0)
            continue;
        if (watched[0].revents) {
            kill(run->child, SIGKILL);
            break;
        }
        if (watched[1].revents)
            let_in(run);
        is_open = !watched[2].revents || read_output(run);
    }
    int end = 0;
    while (waitpid(run->child, &end, 0) < 0 && errno == EINTR)
        continue;
    if (WIFEXITED(end) && WEXITSTATUS(end) == NR_EXIT_DONE)
        return 0;
    return poll(watched, 1, STOP_GRACE_MS) > 0 ? -ECANCELED : explain_end(run, end);
}

int nr_run_job(const nr_runner *runner, const nr_job *job, nr_job_progress *progress)
{
    const nr_store *store = runner->store;
    job_run run = {runner,
                   job,
                   progress,
                   nr_entry_input(store, NR_JOBS, job->id, &job->name),
                   nr_job_result_of(job, store, false),
                   nr_job_result_of(job, store, true),
                   .door.listener = -1,
                   .output = -1};
    unlink(run.partial.path.text);
    nrc_session *session;
    int status = nr_web_model_probe(runner->choice, &session, &progress->message);
    if (!status && nrc_describe(session)->private_server)
        status = open_door(&run.door, &progress->message);
    nrc_close(session);
    if (!status && !(status = start_child(&run, &progress->message)))
        status = follow_child(&run);
    if (run.output >= 0)
        close(run.output);
    close_door(&run.door);
    return status;
}
