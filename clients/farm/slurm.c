#include "clients/farm/slurm.h"

#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int spawn_and_wait(const char *const *arguments, int in, int out, nr_error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    pid_t child;
    int outcome = 0,
        failure = posix_spawnp(&child, arguments[0], &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return nr_fail(error, -ENOENT, "cannot start %s: %s; without Slurm, use nr-client batch",
                       arguments[0], strerror(failure));
    while (waitpid(child, &outcome, 0) < 0 && errno == EINTR)
        continue;
    return outcome ? nr_fail(error, -EIO, "%s failed", arguments[0]) : 0;
}

/* The command says itself what went wrong. The caller frees the output, on failure too. */
static int run(const char *const *arguments, const char *input, char **output, nr_error *error)
{
    int in = memfd_create("input", MFD_CLOEXEC), out = memfd_create("output", MFD_CLOEXEC);
    nr_mapping text = {0};
    int status = in < 0 || out < 0 || pwrite(in, input, strlen(input), 0) != (ssize_t)strlen(input)
                     ? nr_fail_errno(error, "cannot start %s", arguments[0])
                     : spawn_and_wait(arguments, in, out, error);
    if (!status && !(status = nr_read_descriptor_whole(out, arguments[0], &text, error)))
        text.data[text.bytes] = '\0';
    *output = (char *)text.data;
    if (in >= 0)
        close(in);
    if (out >= 0)
        close(out);
    return status;
}

static int read_queue(const char *lines, const nr_script *script, nr_farm_plan *plan, nr_error *error)
{
    int count = 0, length;
    unsigned long job;
    size_t task;
    char comment[sizeof script->comment];
    for (size_t i = 0; i < plan->count; i++)
        plan->tasks[i].slurm_job = 0;
    for (; sscanf(lines, "%lu %zu %23s%n", &job, &task, comment, &length) == 3; lines += length, count++) {
        if (task >= plan->count || strcmp(comment, script->comment) != 0)
            return nr_fail(error, -EEXIST,
                           "job %lu is writing these frames with other options; wait, or: scancel --name %s",
                           job, script->name);
        plan->tasks[task].slurm_job = job;
    }
    return count;
}

int nr_slurm_find(const nr_script *script, nr_farm_plan *plan, nr_error *error)
{
    /* Variables could otherwise hide some of the tasks. */
    unsetenv("SQUEUE_STATES");
    unsetenv("SQUEUE_PARTITION");
    const char *const arguments[] = {"squeue",     "--noheader", "--all",    "--array", "--name",
                                     script->name, "--format",   "%F %K %k", NULL};
    char *lines;
    int status = run(arguments, "", &lines, error);
    if (!status)
        status = read_queue(lines, script, plan, error);
    free(lines);
    return status;
}

static int sbatch(const nr_script *script, const char *array, const char *dependency, unsigned long *job,
                  nr_error *error)
{
    const char *const arguments[] = {"sbatch", "--parsable", "--job-name", script->name,
                                     array,    dependency,   NULL};
    char *answer;
    int status = run(arguments, script->text, &answer, error);
    if (!status && !(*job = strtoul(answer, NULL, 10)))
        status = nr_fail(error, -EIO, "sbatch did not name a job");
    free(answer);
    return status;
}

/* The tasks of one array cannot depend on one another, so each that waits is an array of its own. */
int nr_slurm_submit(const nr_script *script, nr_farm_plan *plan, nr_error *error)
{
    unsigned long first_job = 0;
    int status = 0;
    for (size_t i = 0; !status && i < plan->count; i++) {
        nr_task *task = &plan->tasks[i];
        if (!nr_task_is_wanted(task))
            continue;
        if (nr_task_waits(task)) {
            char array[32], dependency[80];
            snprintf(array, sizeof array, "--array=%zu", i);
            snprintf(dependency, sizeof dependency, "--dependency=afterok:%lu_%zu", task[-1].slurm_job,
                     i - 1);
            status = sbatch(script, array, dependency, &task->slurm_job, error);
        } else {
            status = first_job ? 0 : sbatch(script, NULL, NULL, &first_job, error);
            task->slurm_job = first_job;
        }
    }
    return status;
}
