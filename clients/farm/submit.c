/* nr-client submit: a job as an array of nr-client batch tasks. */
#include "base/util.h"
#include "clients/common/identity.h"
#include "clients/farm/slurm.h"
#include "clients/farm/store.h"
#include "clients/farm/watch.h"

#include <stdlib.h>

enum { USUAL_CHUNK = 100, USUAL_LEAD_IN = 16, USUAL_RETRIES = 5 };

typedef struct words {
    FILE *stream;
    char *text;
    size_t bytes;
} words;

typedef struct submission {
    nr_farm_job job;
    uint32_t chunk, retries;
    bool waits, is_dry, skips_cuts;
    const char *for_sbatch; /* the latest; all are in `directives` */
    words directives, options;

    nr_inputs inputs;
    nr_farm_plan plan;
    nr_scan scan;
    nr_script script;
    nr_report report;
} submission;

static bool read_sbatch_option(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    (void)option, (void)field;
    const char *const own[] = {"--array", "--job-name", "--comment", "--wrap", "--wait"};
    bool is_free = strncmp(text, "--", 2) == 0 && strcspn(text, "= \t\n") == strcspn(text, "=");
    for (size_t i = 0; i < NR_COUNT(own); i++)
        is_free &= strcspn(text, "=") != strlen(own[i]) || strncmp(text, own[i], strlen(own[i])) != 0;
    return is_free ||
           nr_fail(wanted, false, "one long option of sbatch that submit does not set, as in --qos=low");
}

#define AT(field) offsetof(submission, field)

static const nr_option options[] = {
    {"--chunk", "N", nr_read_count, AT(chunk), .help = "the most frames that one task renders (default 100)",
     .low = 1, .high = NR_LAST_FRAME},
    {"--no-cut-search", NULL, nr_read_switch, AT(skips_cuts),
     .help = "do not read every frame first to end chunks at scene cuts"},
    {"--retries", "N", nr_read_count, AT(retries),
     .help = "how often a task that may yet succeed is queued again (default 5)", .high = 1000},
    {"--wait", NULL, nr_read_switch, AT(waits),
     .help = "wait for the job and show its progress, and then check every frame"},
    {"--dry-run", NULL, nr_read_switch, AT(is_dry), .help = "print the script, and submit nothing"},
    {"--sbatch", "--OPTION[=VALUE]", read_sbatch_option, AT(for_sbatch),
     .help = "any other option of sbatch, such as --qos=low; may be repeated"},
    {"--partition", "NAME", nr_read_text, AT(for_sbatch), .help = "the partition to run in"},
    {"--gpus", "N", nr_read_text, AT(for_sbatch), .help = "the GPUs of each task"},
    {"--gres", "LIST", nr_read_text, AT(for_sbatch),
     .help = "the generic resources of each task, as in gpu:a100:1"},
    {"--cpus-per-task", "N", nr_read_text, AT(for_sbatch), .help = "the cores of each task"},
    {"--mem", "SIZE", nr_read_text, AT(for_sbatch), .help = "the memory of each task, as in 8G"},
    {"--time", "LIMIT", nr_read_text, AT(for_sbatch), .help = "the time limit of each task, as in 2:00:00"},
    {"--account", "NAME", nr_read_text, AT(for_sbatch), .help = "the account to charge"},
    {0},
};

static bool is_among(const nr_option *option, const nr_option *table)
{
    while (table->name && table != option)
        table++;
    return table == option;
}

static void pass_on(void *context, const nr_option *option, const char *text)
{
    submission *run = context;
    if (option->read == read_sbatch_option) {
        char name[64];
        const char *equals = strchr(text, '=');
        snprintf(name, sizeof name, "%.*s", (int)strcspn(text, "="), text);
        nr_put_directive(run->directives.stream, name, equals ? equals + 1 : NULL);
    } else if (is_among(option, options)) {
        if (option->offset == AT(for_sbatch))
            nr_put_directive(run->directives.stream, option->name, text);
    } else if (!is_among(option, nr_range_options) && !is_among(option, nr_message_options)) {
        fprintf(run->options.stream, " %s%s", option->name, text ? " " : "");
        if (text)
            nr_put_shell_word(run->options.stream, text);
    }
}

/* A daemon may be out of reach from here. Then all that can be checked is that the frames agree. */
static int open_scan(submission *run, nr_error *error)
{
    const nr_farm_job *job = &run->job;
    if (!nr_wants_private_server(&job->choice))
        return nr_scan_open(&run->scan, &run->inputs, nr_identity_of(job, NULL), error);
    nr_server_choice here = {.engine = {[NR_ENGINE_BACKEND] = "cpu", [NR_ENGINE_THREADS] = "1"}};
    const int deciding[] = {NR_ENGINE_MODEL, NR_ENGINE_INTERPOLATION_MODEL, NR_ENGINE_NETWORK,
                            NR_ENGINE_PRECISION};
    for (size_t i = 0; i < NR_COUNT(deciding); i++)
        here.engine[deciding[i]] = job->choice.engine[deciding[i]];
    const nr_stream_settings bare = nr_identifying_settings(&job->stream);
    nrc_session *session = NULL;
    int status = nr_open_session(&here, (nrc_options)NRC_OPTIONS_INIT, &(nr_format){NR_RGB, NR_U8, 8},
                                 (nr_size){1, 1}, &bare, &session, error);
    if (!status)
        status = nr_scan_open(&run->scan, &run->inputs, nr_identity_of(job, nrc_describe(session)), error);
    nr_close_session(session);
    return status;
}

/* Returns how many frames are needed. */
static int scan_tasks(submission *run, nr_error *error)
{
    int total = 0;
    run->scan.has_traced = false;
    for (nr_task *task = run->plan.tasks; task < run->plan.tasks + run->plan.count; task++) {
        int needed = nr_scan_chunk(&run->scan, &task->chunk, error);
        if (needed < 0)
            return needed;
        task->is_needed = needed > 0;
        total += needed;
    }
    return total;
}

static int make_plan(submission *run, nr_error *error)
{
    nr_farm_job *job = &run->job;
    int status = nr_farm_job_find_frames(job, error);
    if (status || (status = nr_mask_finder_open(&job->finder, &job->stream.mask_search, error)) ||
        (status = nr_farm_job_check_sources(job, job->frames, error)))
        return status;
    /* Only files of planes need the frames' size here, and a job that waits may have no frame yet. */
    bool has_planes = job->plane_files.jitter != NULL;
    for (int kind = 0; kind < NR_GUIDE_COUNT; kind++)
        has_planes |= job->plane_files.guides[kind].path != NULL;
    run->inputs = (nr_inputs){job, .guides.options = &job->plane_files};
    if ((has_planes || job->patience == 0) &&
        (status = nr_inputs_open(&run->inputs, job, job->frames.first, error)))
        return status;
    bool searches = !run->skips_cuts && !job->no_render && job->patience == 0 &&
                    nr_stream_settings_of(&job->stream, false).scene_cut > 0;
    return nr_farm_plan_make(&run->plan, job, (int32_t)run->chunk, searches ? &run->inputs : NULL, error);
}

static int make_script(submission *run, nr_error *error)
{
    nr_script_parts parts = {run->directives.text, run->options.text, run->retries};
    return nr_script_make(&run->script, &run->job, &run->plan, parts, error);
}

static void say_what_was_submitted(const submission *run, int needed)
{
    size_t tasks = 0;
    for (size_t i = 0; i < run->plan.count; i++)
        tasks += run->plan.tasks[i].is_needed;
    nr_say("%d frames are queued as %s, in %zu of %zu tasks; their logs go to %s", needed, run->script.name,
           tasks, run->plan.count, nr_store_folder(&run->job.output).text);
}

static int check_finished(submission *run, nr_error *error)
{
    int needed = scan_tasks(run, error);
    if (needed <= 0)
        return needed;
    nr_frame_list missing = {0};
    for (int32_t frame = run->job.frames.first; frame <= run->job.frames.last; frame++)
        if (nr_scan_needs(&run->scan, frame))
            nr_frame_list_add(&missing, (nr_frames){frame, frame});
    return nr_fail(error, -ENOENT,
                   "the job has ended without frame%s %s; see the logs in %s, and submit again",
                   needed > 1 ? "s" : "", missing.text, nr_store_folder(&run->job.output).text);
}

/* The queue is read before the frames, so that a task that ends in between is not taken for a failed one. */
static int submit(submission *run, nr_error *error)
{
    const nr_farm_job *job = &run->job;
    time_t started = time(NULL);
    int status = run->is_dry ? 0 : nr_store_make(&job->output, error);
    if (status || (status = make_script(run, error)) ||
        (!run->is_dry && (status = nr_slurm_find(&run->script, &run->plan, error)) < 0))
        return status;
    int needed = scan_tasks(run, error);
    if (needed < 0)
        return needed;
    if (needed && ((status = nr_scan_neighbours(&run->scan, error)) || (status = make_script(run, error))))
        return status;
    if (needed && run->is_dry)
        return fputs(run->script.text, stdout) < 0 ? nr_fail_errno(error, "cannot write the output") : 0;
    if (needed && (status = nr_slurm_submit(&run->script, &run->plan, error)))
        return status;
    if (needed && !job->stream.quiet)
        say_what_was_submitted(run, needed);
    if (needed && !run->waits)
        return 0;

    run->report.progress = nr_progress_start(!job->stream.quiet && !job->json, (uint64_t)needed);
    if (needed &&
        ((status = nr_watch_job(&run->scan, &run->script, &run->plan, started, &run->report, error)) ||
         (status = check_finished(run, error))))
        return status;
    nr_progress_finish(&run->report.progress);
    run->report.progress.enabled = false;
    if (!job->stream.quiet)
        nr_say("frames %d-%d are all there, and match the job", job->frames.first, job->frames.last);
    return 0;
}

static int read_arguments(submission *run, int argc, char **argv, nr_error *error)
{
    nr_farm_job *job = &run->job;
    nr_command_line line = {
        "Usage: nr-client submit IN_####.exr OUT_####.exr [OPTIONS]\n"
        "Runs nr-client batch on Slurm, in chunks. Each begins at a scene cut, or with a lead-in of 16\n"
        "frames. With --chain it waits for the chunk before instead, and the bytes are a single run's.\n"
        "Submitting again does only what is missing.",
        "nr-client submit render/shot_####.exr final/shot_####.exr --partition render --gpus 1 --wait\n"
        "nr-client submit render/shot_####.exr final/shot_####.exr --chunk 50 --chain\n"
        "nr-client submit render/shot_####.exr final/shot_####.exr --dry-run",
        {{"Frames", nr_range_options, job}, {"Slurm", options, run}, NR_FARM_OPTION_GROUPS(job)},
        pass_on,
        run};
    run->directives.stream = open_memstream(&run->directives.text, &run->directives.bytes);
    run->options.stream = open_memstream(&run->options.text, &run->options.bytes);
    int status = run->directives.stream && run->options.stream ? nr_options_parse(&line, argc, argv, error)
                                                               : nr_fail_memory(error, "the options");
    if (run->directives.stream)
        fclose(run->directives.stream);
    if (run->options.stream)
        fclose(run->options.stream);
    if (status)
        return status;
    if (job->chain && job->lead_in != NR_UNSET)
        return nr_fail(error, -EINVAL, "give --chain or --lead-in, not both");
    if (job->lead_in == NR_UNSET)
        job->lead_in = USUAL_LEAD_IN;
    return nr_farm_job_check(job, error);
}

static int run_submission(submission *run)
{
    const nr_farm_job *job = &run->job;
    nr_error error;
    int status = make_plan(run, &error);
    run->report =
        (nr_report){job->input_pattern, job->output_pattern, job->json, nr_progress_start(false, 0)};
    if (!status && !(status = open_scan(run, &error)))
        status = submit(run, &error);
    if (status || (run->waits && !run->is_dry))
        nr_report_end(&run->report, status ? &error : NULL);
    return nr_farm_end(status, &error);
}

int nr_command_submit(int argc, char **argv)
{
    submission run = {nr_default_farm_job(), USUAL_CHUNK, USUAL_RETRIES};
    nr_error error;
    int status = read_arguments(&run, argc, argv, &error);
    int exit_status = status ? nr_program_end_usage(status, &error) : run_submission(&run);
    free(run.script.text);
    nr_scan_close(&run.scan);
    free(run.plan.tasks);
    nr_inputs_close(&run.inputs);
    nr_mask_finder_close(run.job.finder);
    free(run.options.text);
    free(run.directives.text);
    return exit_status;
}
