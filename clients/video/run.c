#include "clients/video/run.h"

#include "base/text.h"
#include "base/util.h"
#include "clients/common/identity.h"
#include "clients/video/identity.h"
#include "clients/video/transcode.h"
#include "clients/video/work_folder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct summary {
    size_t rendered, skipped, failed;
    uint64_t frames;
    double started;
} summary;

typedef struct summary_text {
    char text[160];
} summary_text;

static summary_text text_of(const summary *all)
{
    summary_text line = {""};
    double seconds = nr_now() - all->started;
    long whole = (long)seconds;
    nr_append(line.text, sizeof line.text, "%" PRIu64 " frame%s in ", all->frames,
              all->frames == 1 ? "" : "s");
    if (seconds < 60)
        nr_append(line.text, sizeof line.text, "%.1f s", seconds);
    else
        nr_append(line.text, sizeof line.text, "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
    if (all->skipped)
        nr_append(line.text, sizeof line.text, "; %zu more %s finished already", all->skipped,
                  all->skipped == 1 ? "was" : "were");
    return line;
}

static nr_report report_for(const nr_video_job *job, const char *input, const char *output, size_t file,
                            size_t files)
{
    return (nr_report){input,          output,         job->json, nr_progress_start(false, 0),
                       (uint32_t)file, (uint32_t)files};
}

static int render(nr_video_job *job, nr_report *report, bool is_typed, summary *all, nr_error *error)
{
    /* The line of progress must fit a terminal. */
    const char *slash = strrchr(report->input, '/');
    char label[64];
    snprintf(label, sizeof label, "%.20s ", slash ? slash + 1 : report->input);
    nr_make_plain(label);
    report->progress.label = report->files == 1 ? label : NULL;
    if (report->files > 1 && !job->stream.quiet && !job->json)
        nr_say("%u of %u: %s", report->file, report->files, report->input);
    int status = nr_transcode(job, report, is_typed, error);
    report->progress.label = NULL;
    all->rendered += !status;
    all->frames += status ? 0 : report->progress.done;
    return status;
}

int nr_run_one(nr_video_job *job, const char *input, const char *output, nr_error *error)
{
    summary all = {.started = nr_now()};
    nr_report report = report_for(job, input, output, 1, 1);
    int status = nr_add_input(&job->names, input, error);
    if (status || (status = nr_output_check(&job->names, input, output, error))) {
        nr_report_end(&report, error);
        return status;
    }
    if (!(status = render(job, &report, true, &all, error)) && !job->stream.quiet)
        nr_say("wrote %s: %s", output, text_of(&all).text);
    return status;
}

static bool stops_all(int status)
{
    return status == -ECONNABORTED || status == -ECONNREFUSED || status == -ENOSPC || status == -EDQUOT;
}

/* Returns 1 if an earlier run has made this result, and refuses any other file of its name. */
static int check_is_finished(nr_video_job *job, const nr_listed_file *file, nr_error *error)
{
    if (job->names.overwrite || !nr_check_name_is_free(file->output, NULL))
        return 0;
    const nr_stream_settings bare = nr_identifying_settings(&job->stream);
    int status = job->sessions.each[0]
                     ? 0
                     : nr_sessions_open(&job->sessions, 0, &job->choice, (nrc_options)NRC_OPTIONS_INIT,
                                        &(nr_format){NR_RGB, NR_U8, 8}, (nr_size){1, 1}, &bare, error);
    if (status)
        return status;
    cJSON *identity = nr_video_identity(job, file->input);
    bool is_finished = nr_is_result(file->output, file->input, identity);
    cJSON_Delete(identity);
    return is_finished ? 1
                       : nr_fail(error, -EEXIST,
                                 "%s exists, and was not made from this input with these settings; "
                                 "--overwrite replaces it",
                                 file->output);
}

/* A file that is not to be rendered loses its output's name. */
static int plan(nr_video_job *job, nr_file_list *list, summary *all, nr_error *error)
{
    int status = 0;
    for (size_t i = 0; !status && i < list->count; i++)
        status = nr_add_input(&job->names, list->files[i].input, error);
    for (size_t i = 0; !status && i < list->count; i++) {
        nr_listed_file *file = &list->files[i];
        nr_report report = report_for(job, file->input, file->output, i + 1, list->count);
        int found = nr_output_claim(&job->names, file->input, file->output, error);
        if (!found && !(found = check_is_finished(job, file, error)))
            continue;
        if (found < 0 && found != -EEXIST && found != -EINVAL)
            return found;
        if (found > 0) {
            nr_report_skipped(&report);
            all->skipped++;
        } else {
            nr_report_end(&report, error);
            nr_say("%s", error->message);
            all->failed++;
        }
        file->output[0] = '\0';
    }
    return status;
}

static int render_listed(nr_video_job *job, const nr_file_list *list, size_t index, summary *all,
                         nr_error *error)
{
    const nr_listed_file *file = &list->files[index];
    nr_path folder;
    snprintf(folder.text, sizeof folder.text, "%.*s", (int)(strrchr(file->output, '/') - file->output),
             file->output);
    nr_report report = report_for(job, file->input, file->output, index + 1, list->count);
    int status = nr_make_folders(folder.text, error);
    if (status)
        nr_report_end(&report, error);
    if (!(status = status ? status : render(job, &report, false, all, error)) || stops_all(status))
        return status;
    nr_say("%s", error->message);
    all->failed++;
    return 0;
}

int nr_run_list(nr_video_job *job, nr_file_list *list, nr_error *error)
{
    summary all = {.started = nr_now()};
    int status = plan(job, list, &all, error);
    for (size_t i = 0; !status && i < list->count; i++)
        status = list->files[i].output[0] ? render_listed(job, list, i, &all, error) : 0;
    if (status)
        return status;
    if (all.failed)
        return nr_fail(error, -EINVAL, "%zu of %zu files failed; wrote %zu: %s", all.failed, list->count,
                       all.rendered, text_of(&all).text);
    if (!job->stream.quiet)
        nr_say("wrote %zu file%s: %s", all.rendered, all.rendered == 1 ? "" : "s", text_of(&all).text);
    return 0;
}
