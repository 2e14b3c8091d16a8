/* nr-client batch: one chunk, through whatever goes wrong. */
#include "base/manifest.h"
#include "base/util.h"
#include "clients/common/identity.h"
#include "clients/farm/assigned_gpu.h"
#include "clients/farm/lock.h"
#include "clients/farm/resume.h"
#include "clients/farm/store.h"

#define FIRST_PAUSE 0.1
#define LONGEST_PAUSE 30

typedef struct batch {
    nr_farm_job job;
    nr_chunk chunk;
    nr_inputs inputs;
    nr_scan scan;
    nr_job_lock lock;
    nr_assigned_gpu assigned;
    nr_sessions sessions;
    nr_report report;
    bool is_scanned;
} batch;

static const nr_option options[] = {
    {"--after-cut", NULL, nr_read_switch, offsetof(nr_chunk, after_cut),
     .help = "the first frame rendered begins a shot; nr-client submit sets it"},
    {0},
};

static int connect_server(batch *run, nr_error *error)
{
    nr_server_choice *choice = &run->job.choice;
    nr_stream_settings settings = nr_identified_settings(&run->job.stream, run->job.cadence.interpolate);
    nrc_options wanted = NRC_OPTIONS_INIT;
    wanted.credits = NR_BATCH_CREDITS;
    int status = nr_use_assigned_gpu(&run->assigned, choice, &wanted, error);
    for (uint32_t view = 0; !status && view < run->inputs.views; view++)
        status = nr_sessions_open(&run->sessions, view, choice, wanted, &run->inputs.format, run->inputs.size,
                                  &settings, error);
    if (status)
        return status;
    const nrc_info *info = nrc_describe(run->sessions.each[0]);
    choice->needs_daemon = !info->private_server;
    const cJSON *identity = run->scan.identity;
    if (identity &&
        (strcmp(nr_member_text(identity, "model"), info->model_sha256) != 0 ||
         strcmp(nr_member_text(identity, "interpolation-model"), info->interpolation_model_sha256) != 0 ||
         strcmp(nr_member_text(identity, "precision"), info->precision) != 0))
        return nr_fail(error, -EEXIST,
                       "the server now has another model or precision; results are never mixed");
    return 0;
}

/* Returns how many frames are needed. Where none is, the results may be in a folder that cannot be written.
 */
static int lock_and_scan(batch *run, nr_error *error)
{
    const nr_farm_job *job = &run->job;
    nr_error why_unlocked;
    int locking = nr_job_lock_take(&run->lock, job, run->scan.identity, &why_unlocked);
    nr_resume_trust_chain(&run->scan, &run->chunk);
    int needed = locking == -EBUSY ? 1 : nr_scan_chunk(&run->scan, &run->chunk, error);
    if (needed > 0 && locking == -ENOLCK) {
        nr_say("warning: %s", why_unlocked.message);
    } else if (needed > 0 && locking) {
        *error = why_unlocked;
        return locking;
    }
    int status = needed > 0 ? nr_scan_neighbours(&run->scan, error) : 0;
    /* Under the lock, these can only be a dead job's. */
    if (!locking)
        nr_store_clear(&job->output, NR_TEMPORARY_FILES, job->frames.first, job->frames.last + 1);
    return status ? status : needed;
}

static int scan_results(batch *run, nr_error *error)
{
    const nr_farm_job *job = &run->job;
    nr_frames frames = job->frames;
    nr_scan_close(&run->scan);
    int status = nr_scan_open(&run->scan, &run->inputs,
                              nr_identity_of(job, nrc_describe(run->sessions.each[0])), error);
    int needed = status ? status : lock_and_scan(run, error);
    if (needed < 0)
        return needed;

    uint32_t count = nr_count_frames(frames);
    if (needed)
        nr_announce_session(run->sessions.each[0], run->inputs.size, &job->stream);
    if (!job->stream.quiet && (uint32_t)needed < count)
        nr_say("%u of %u frames are finished already", count - (uint32_t)needed, count);
    run->report.progress = nr_progress_start(!job->stream.quiet && !job->json, (uint64_t)needed);
    run->is_scanned = true;
    return 0;
}

static int attempt(batch *run, nr_error *error)
{
    nr_frames frames = run->job.frames;
    int status = connect_server(run, error);
    if (!status && !run->is_scanned)
        status = scan_results(run, error);
    for (int32_t frame = frames.first; !status && frame <= frames.last; frame++) {
        nr_frame_range range;
        if (nr_scan_needs(&run->scan, frame) &&
            !(status = nr_resume(&run->scan, &run->chunk, frame, &run->sessions, &range, error)))
            status = nr_render_range(&run->scan, &run->sessions, range, &run->report, error);
    }
    if (!status)
        nr_store_clear(&run->job.output, NR_CHECKPOINTS, frames.first, frames.last);
    return status;
}

/* The time allowed counts from the first failure since a frame was last written. */
static int persist(batch *run, nr_error *error)
{
    double deadline = 0, pause = 0;
    for (uint64_t done_before = UINT64_MAX;; done_before = run->report.progress.done) {
        int status = attempt(run, error);
        nr_sessions_close(&run->sessions);
        if (!nr_is_transient(status))
            return status;
        if (run->report.progress.done != done_before) {
            deadline = nr_now() + run->job.retry_seconds;
            pause = FIRST_PAUSE;
        }
        if (nr_now() >= deadline)
            return status;
        nr_say("warning: %s; trying again in %.1f s", error->message, pause);
        nr_sleep(pause);
        pause = NR_MAX(NR_MIN(NR_MIN(2 * pause, LONGEST_PAUSE), deadline - nr_now()), FIRST_PAUSE);
    }
}

static int prepare(batch *run, nr_error *error)
{
    nr_farm_job *job = &run->job;
    int status = nr_farm_job_find_frames(job, error);
    if (status || (status = nr_mask_finder_open(&job->finder, &job->stream.mask_search, error)))
        return status;
    int32_t lead_in = job->lead_in == NR_UNSET && !job->chain ? 0 : (int32_t)job->lead_in;
    run->chunk.frames = job->frames;
    run->chunk.origin = job->frames.first - NR_MIN(lead_in, job->frames.first - job->first_frame);
    status = nr_farm_job_check_sources(job, (nr_frames){run->chunk.origin, job->frames.last}, error);
    return status ? status : nr_inputs_open(&run->inputs, job, run->chunk.origin, error);
}

int nr_command_batch(int argc, char **argv)
{
    batch run = {nr_default_farm_job()};
    nr_farm_job *job = &run.job;
    nr_command_line line = {
        "Usage: nr-client batch IN_####.exr OUT_####.exr [OPTIONS]\n"
        "Renders a numbered sequence of OpenEXR files or other stills. Only the colour changes; all other\n"
        "layers are kept. After any failure, the same command goes on where it stopped.\n"
        "--motion, --depth, --mask and --confidence also take a sequence or a picture.\n" NR_SERVER_USAGE,
        "nr-client batch render/shot_####.exr final/shot_####.exr\n"
        "nr-client batch in_%04d.png out/%04d.png --model nvngx_dlssnr.dll\n"
        "nr-client batch shot_####.exr final/shot_####.exr --frames 101-200 --lead-in 16",
        {{"Frames", nr_range_options, job}, {"Frames", options, &run.chunk}, NR_FARM_OPTION_GROUPS(job)}};
    nr_error error;
    int status = nr_options_parse(&line, argc, argv, &error);
    if (status || (status = nr_farm_job_check(job, &error)))
        return nr_program_end_usage(status, &error);

    run.report = (nr_report){job->input_pattern, job->output_pattern, job->json, nr_progress_start(false, 0)};
    if (!(status = prepare(&run, &error)))
        status = persist(&run, &error);
    nr_report_end(&run.report, status ? &error : NULL);
    nr_job_lock_release(&run.lock);
    nr_scan_close(&run.scan);
    nr_inputs_close(&run.inputs);
    nr_mask_finder_close(job->finder);
    return nr_farm_end(status, &error);
}
