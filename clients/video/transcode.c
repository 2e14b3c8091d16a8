#include "clients/video/transcode.h"

#include "base/util.h"
#include "clients/video/identity.h"
#include "clients/video/publish.h"
#include "clients/video/render.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct transcoder {
    nr_video_job *job;
    nr_report *report;
    bool is_typed, skips_decoding;

    nr_reader *readers; /* one for each video stream, in the order of their rendering: the main one last */
    size_t count;
    nr_target target;
    nr_work_folder folder;
    nr_output output;
    nr_picture_sessions sessions;
    cJSON *identity, *checkpoint_identity;
    nr_video_checkpoint checkpoint;
    const char *damaged_mask;
} transcoder;

static nr_reader *main_reader(const transcoder *run)
{
    return &run->readers[run->count - 1];
}

static bool holds_several_videos(const nr_target *target)
{
    return !target->is_stills &&
           (nr_is_mp4(target->muxer) ||
            av_match_name(target->muxer->name, "matroska,webm,mpegts,mpeg,avi,nut,asf,ogv"));
}

static int start_reader(const transcoder *run, nr_reader *reader, nr_error *error)
{
    int status = nr_reader_start(reader, error);
    return status ? status
                  : nr_timing_open(&reader->timing, reader, nr_stream_cadence(&run->job->stream), error);
}

/* The readers grow downwards from the main one. */
static int open_other_videos(transcoder *run, nr_error *error)
{
    const nr_media *main = &main_reader(run)->media;
    int status = 0;
    for (unsigned i = main->file ? main->file->nb_streams : 0; !status && i-- > 0;) {
        if (main->file->streams[i] == main->stream || !nr_is_video_stream(main->file, main->file->streams[i]))
            continue;
        if (nr_is_animated_avif(main->file)) {
            status =
                run->job->output.drop_unfit
                    ? 0
                    : nr_fail(
                          error, -EINVAL,
                          "the alpha of an animated AVIF cannot be read; give --drop-unfit to do without it");
            continue;
        }
        if (!holds_several_videos(&run->target) || run->count == NR_MOST_VIDEOS ||
            !nr_can_read_again(run->job, main->path)) {
            char what[64];
            snprintf(what, sizeof what, "the further video of stream %u", i);
            status = nr_refuse_loss(&run->target, what, "a .mkv", error);
            continue;
        }
        nr_reader_options options = run->job->reader;
        options.stream = (int)i;
        run->count++;
        if (!(status = nr_reader_open(--run->readers, main->path, &options, error)))
            status = start_reader(run, run->readers, error);
    }
    return status;
}

static int open_input(transcoder *run, nr_error *error)
{
    nr_reader *reader = main_reader(run);
    int status = nr_reader_open(reader, run->report->input, &run->job->reader, error);
    if (status)
        return status;
    run->target = nr_target_for(run->report->output, run->is_typed, &run->job->output, reader);
    if ((status = start_reader(run, reader, error)) || (status = nr_target_fit(&run->target, reader, error)))
        return status;
    return open_other_videos(run, error);
}

static int go_to_checkpoint(transcoder *run, nr_error *error)
{
    nr_video_checkpoint *checkpoint = &run->checkpoint;
    int status = nr_read_file(nr_work_checkpoint_path(&run->folder).text, &checkpoint->file, error);
    if (!status && !(status = nr_checkpoint_parse(checkpoint, run->checkpoint_identity, error)))
        status = nr_output_go_to(&run->output, &checkpoint->position, error);
    if (status != -ENOENT && status != -EEXIST && status != -EBADMSG)
        return status;
    if (status != -ENOENT && !run->job->names.overwrite) {
        nr_error why = *error;
        return nr_fail(error, -EEXIST,
                       "the unfinished %s %s; results are never mixed, so choose another name, or begin anew "
                       "with --overwrite",
                       run->report->output, why.message);
    }
    checkpoint->position = (nr_position){0};
    nr_work_folder_clear(&run->folder);
    return nr_output_go_to(&run->output, &checkpoint->position, error);
}

static int prepare(transcoder *run, nr_error *error)
{
    nr_video_job *job = run->job;
    const char *input = run->report->input;
    int status = open_input(run, error);
    if (status || (status = nr_prepare_place(&run->target, &job->names, input, error)) ||
        (status = nr_work_folder_open(&run->folder, run->report->output, &job->names.inputs, error)) ||
        (status =
             nr_output_open(&run->output, &run->target, &run->folder, run->readers, run->count, error)) ||
        (status = nr_render_connect(&run->sessions, run->readers, error)))
        return status;
    run->identity = nr_video_identity(job, input);
    if (!(run->checkpoint_identity = cJSON_Duplicate(run->identity, true)))
        return nr_fail_memory(error, "the settings");
    nr_output_describe(&run->output, run->checkpoint_identity);
    if ((status = go_to_checkpoint(run, error)))
        return status;
    /* A sequence that is finished may have been given some of its names. */
    return run->checkpoint.position.video < run->count
               ? nr_check_sequence_names(&run->target, &job->names, error)
               : 0;
}

static void start_progress(const transcoder *run)
{
    const nr_video_job *job = run->job;
    nr_progress *progress = &run->report->progress;
    uint64_t expected = 0, kept = run->checkpoint.position.frames_written;
    for (size_t i = 0; i < run->count; i++)
        expected += nr_timing_expected_frames(&run->readers[i]);
    if (kept && !job->stream.quiet && run->skips_decoding)
        nr_say("going on with %s after %" PRIu64 " finished frames", run->report->output, kept);
    const char *label = progress->label;
    *progress = nr_progress_start(!job->stream.quiet && !job->json, expected);
    progress->done = progress->kept = kept;
    progress->label = label;
}

/* FFmpeg's encoders of animations cannot begin again in the middle of one. Its packets for Y4M point into the
 * memory of the process that made them. */
static bool can_resume(const transcoder *run)
{
    const nr_target *target = &run->target;
    return (main_reader(run)->has_several || run->count > 1) &&
           nr_can_read_again(run->job, run->report->input) &&
           (target->is_stills ? target->is_document || target->sequence.number
                              : !av_match_name(target->muxer->name, "gif,apng,yuv4mpegpipe"));
}

static int render(transcoder *run, nr_error *error)
{
    nr_position *position = &run->checkpoint.position;
    nr_render each = {&run->sessions,
                      NULL,
                      &run->output,
                      run->report,
                      can_resume(run) ? run->checkpoint_identity : NULL,
                      run->skips_decoding,
                      position,
                      run->checkpoint.state,
                      &run->damaged_mask};
    int status = 0;
    while (!status && position->video < run->count) {
        each.reader = &run->readers[position->video];
        if ((status = nr_render_video(&each, error)) ||
            (status = nr_output_flush(&run->output, position, false, error)))
            break;
        position->video++;
        position->frames_read = position->frames_as_fields = 0;
        position->entry = (nr_entry_point){0};
    }
    return status ? status : nr_output_finish(&run->output, position, error);
}

static int transcode(transcoder *run, nr_error *error)
{
    int status = prepare(run, error);
    if (status)
        return status;
    start_progress(run);
    const nr_position *position = &run->checkpoint.position;
    if ((status = render(run, error)))
        return status;
    if (run->target.sequence.number &&
        (status = nr_checkpoint_write(nr_work_checkpoint_path(&run->folder).text, run->report->output,
                                      run->checkpoint_identity, position, (nr_mapping){0}, error)))
        return status;
    const char *damaged = position->damaged ? run->report->input : run->damaged_mask;
    nr_path published;
    if ((status = nr_publish_result(&run->target, &run->folder, &run->job->names,
                                    damaged ? NULL : run->identity, &published, error)) ||
        !damaged)
        return status;
    return nr_fail(error, -EINVAL, "%s is damaged or cut short; the %" PRIu64 " readable frames are in %s",
                   damaged, position->frames_written, published.text);
}

static int attempt(nr_video_job *job, nr_report *report, bool is_typed, bool skips_decoding, nr_error *error)
{
    nr_reader *room = calloc(NR_MOST_VIDEOS, sizeof *room);
    if (!room)
        return nr_fail_memory(error, "the input");
    transcoder run = {job, report, is_typed, skips_decoding, room + NR_MOST_VIDEOS - 1, 1, .sessions = {job}};
    int status = transcode(&run, error);
    nr_output_close(&run.output);
    nr_work_folder_close(&run.folder);
    for (size_t i = 0; i < run.count; i++)
        nr_reader_close(&run.readers[i]);
    free(room);
    free(run.checkpoint.file.data);
    cJSON_Delete(run.identity);
    cJSON_Delete(run.checkpoint_identity);
    return status;
}

int nr_transcode(nr_video_job *job, nr_report *report, bool is_typed, nr_error *error)
{
    int status = attempt(job, report, is_typed, true, error);
    /* Not every stream decodes from a key frame as it does from its start. */
    if (status == -ESTALE && (status = attempt(job, report, is_typed, false, error)) == -ESTALE)
        nr_error_set(error, "%s has fewer frames than the unfinished %s; begin anew with another name",
                     report->input, report->output);
    nr_report_end(report, status ? error : NULL);
    return status;
}
