#include "clients/farm/script.h"

#include "clients/farm/store.h"
#include "clients/lib/private_server.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_plain(const char *word)
{
    return *word &&
           !word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_")];
}

void nr_put_shell_word(FILE *to, const char *word)
{
    if (is_plain(word)) {
        fputs(word, to);
        return;
    }
    fputc('\'', to);
    for (; *word; word++)
        *word == '\'' ? fputs("'\\''", to) : fputc(*word, to);
    fputc('\'', to);
}

void nr_put_directive(FILE *to, const char *name, const char *value)
{
    fprintf(to, "#SBATCH %s%s", name, value ? "=" : "");
    if (value && is_plain(value)) {
        fputs(value, to);
    } else if (value) {
        fputc('"', to);
        for (; *value; value++)
            fprintf(to, "%s%c", strchr("\"\\", *value) ? "\\" : "", *value == '\n' ? ' ' : *value);
        fputc('"', to);
    }
    fputc('\n', to);
}

bool nr_task_is_wanted(const nr_task *task)
{
    return task->is_needed && !task->slurm_job;
}

bool nr_task_waits(const nr_task *task)
{
    return task->follows && task[-1].is_needed;
}

static void put_tasks(FILE *to, const nr_farm_plan *plan)
{
    fputs("case $SLURM_ARRAY_TASK_ID in\n", to);
    for (size_t i = 0; i < plan->count; i++) {
        const nr_chunk *chunk = &plan->tasks[i].chunk;
        fprintf(to, "%zu) set -- --frames %d-%d --lead-in %d%s%s ;;\n", i, chunk->frames.first,
                chunk->frames.last, chunk->frames.first - chunk->origin,
                plan->tasks[i].follows ? " --chain" : "", chunk->after_cut ? " --after-cut" : "");
    }
    fputs("*) exit 2 ;;\nesac\n", to);
}

static void put_body(FILE *to, const nr_farm_job *job, const nr_farm_plan *plan, nr_script_parts parts,
                     const char *here)
{
    put_tasks(to, plan);
    fputs("cd ", to);
    nr_put_shell_word(to, here);
    fputs(" || exit\n", to);
    nr_put_shell_word(to, nr_find_program("nr-client").text);
    fprintf(to, " batch \"$@\" --first-frame %d%s -- ", job->first_frame, parts.options);
    nr_put_shell_word(to, job->input_pattern);
    fputc(' ', to);
    nr_put_shell_word(to, job->output_pattern);
    fprintf(
        to,
        "\nstatus=$?\n\n"
        "# 75 is worth a later try, and so is being killed. Slurm requeues by itself when a node fails.\n"
        "if { [ $status = 75 ] || [ $status = 137 ]; } && [ \"${SLURM_RESTART_COUNT:-0}\" -lt %u ]; then\n"
        "    scontrol requeue \"${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID\"\n"
        "fi\n"
        "exit $status\n",
        parts.retries);
}

static void put_array(FILE *to, const nr_farm_plan *plan)
{
    const char *before = "#SBATCH --array=";
    for (size_t first = 0, end; first < plan->count; first = end + 1) {
        for (end = first;
             end < plan->count && nr_task_is_wanted(&plan->tasks[end]) && !nr_task_waits(&plan->tasks[end]);)
            end++;
        if (end == first)
            continue;
        fprintf(to, end - first > 1 ? "%s%zu-%zu" : "%s%zu", before, first, end - 1);
        before = ",";
    }
    if (*before == ',')
        fputc('\n', to);
    for (size_t i = 0; i < plan->count; i++)
        if (nr_task_is_wanted(&plan->tasks[i]) && nr_task_waits(&plan->tasks[i]))
            fprintf(to, "# and then: sbatch --array=%zu --dependency=afterok:JOB_%zu\n", i, i - 1);
}

static void put_log(FILE *to, const char *folder)
{
    char pattern[2 * sizeof(nr_path) + 16], *end = pattern;
    for (; *folder; folder++)
        end += sprintf(end, *folder == '%' ? "%%%c" : "%c", *folder);
    sprintf(end, "/task-%%a.log");
    nr_put_directive(to, "--output", pattern);
}

/* The user's directives follow the defaults, so they override those, but not what finds the job again. */
static void put_head(FILE *to, const nr_script *script, const nr_farm_plan *plan, const char *folder,
                     const char *directives)
{
    fputs("#!/bin/sh\n", to);
    put_log(to, folder);
    fprintf(to, "#SBATCH --open-mode=append\n#SBATCH --requeue\n#SBATCH --kill-on-invalid-dep=yes\n%s",
            directives);
    nr_put_directive(to, "--job-name", script->name);
    nr_put_directive(to, "--comment", script->comment);
    put_array(to, plan);
    fputc('\n', to);
}

int nr_script_make(nr_script *script, const nr_farm_job *job, const nr_farm_plan *plan, nr_script_parts parts,
                   nr_error *error)
{
    char here[PATH_MAX], real[PATH_MAX], *body = NULL;
    if (!getcwd(here, sizeof here))
        return nr_fail_errno(error, "cannot tell which folder this is");
    nr_path store = nr_store_folder(&job->output);
    nr_path absolute = *store.text == '/' ? store : nr_path_in(here, store.text);
    const char *folder = realpath(store.text, real) ? real : absolute.text;
    snprintf(script->name, sizeof script->name, "nr-%.12s", nr_sha256_of(folder, strlen(folder)).hex);

    size_t bytes;
    FILE *to = open_memstream(&body, &bytes);
    if (to)
        put_body(to, job, plan, parts, here);
    bool made = to && fclose(to) == 0;
    if (made)
        snprintf(script->comment, sizeof script->comment, "%.12s", nr_sha256_of(body, bytes).hex);
    free(script->text);
    script->text = NULL;
    if ((to = made ? open_memstream(&script->text, &bytes) : NULL)) {
        put_head(to, script, plan, folder, parts.directives);
        fputs(body, to);
    }
    free(body);
    return to && fclose(to) == 0 ? 0 : nr_fail_memory(error, "the script");
}
