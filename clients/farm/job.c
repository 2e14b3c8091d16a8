#include "clients/farm/job.h"

#include "base/util.h"

#include <ctype.h>
#include <stdlib.h>

enum { MOST_SECONDS = 10000000 };

/* Returns what follows the number, or NULL. */
static const char *scan_frame(const char *text, int32_t *frame)
{
    char *rest;
    long number = strtol(text, &rest, 10);
    *frame = (int32_t)number;
    return isdigit((unsigned char)text[*text == '-']) && number >= -NR_LAST_FRAME && number <= NR_LAST_FRAME
               ? rest
               : NULL;
}

static bool read_frame(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    (void)option;
    const char *rest = scan_frame(text, field);
    return (rest && !*rest) ||
           nr_fail(wanted, false, "a whole number from -%d to %d", NR_LAST_FRAME, NR_LAST_FRAME);
}

static bool read_frames(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    (void)option;
    nr_frames *frames = field;
    const char *rest = scan_frame(text, &frames->first);
    frames->last = frames->first;
    if (rest && *rest == '-')
        rest = scan_frame(rest + 1, &frames->last);
    return (rest && !*rest && frames->first <= frames->last) ||
           nr_fail(wanted, false, "one frame or a rising range, as in 1-250 or -8-20, within %d of 0",
                   NR_LAST_FRAME);
}

#define AT(field) offsetof(nr_farm_job, field)

const nr_option nr_range_options[] = {
    {"IN", NULL, nr_read_text, AT(input_pattern),
     .help = "the files to read, with #### or %04d for the frame's number"},
    {"OUT", NULL, nr_read_text, AT(output_pattern),
     .help = "the files to write, numbered likewise, and of the same format"},
    {"--frames", "A-B", read_frames, AT(frames),
     .help = "the frames to render (default: all that are there)"},
    {"--lead-in", "N", nr_read_count, AT(lead_in),
     .help = "render this many earlier frames first without writing them, to hide the join between chunks",
     .high = NR_LAST_FRAME},
    {"--chain", NULL, nr_read_switch, AT(chain),
     .help = "go on from the state that the chunk before has saved, so that there is no join"},
    {"--first-frame", "N", read_frame, AT(first_frame),
     .help = "the number of the whole sequence's first frame (default: the lowest that is there)"},
    {"--json", NULL, nr_read_switch, AT(json), .help = "print progress as JSON lines"},
    {0},
};

const nr_option nr_file_options[] = {
    {"--overwrite", NULL, nr_read_switch, AT(overwrite),
     .help = "replace results that were made from other inputs or settings"},
    {"--keep-lossy", NULL, nr_read_switch, AT(lossy),
     .help = "keep OpenEXR's lossy DWA or B44 compression, rather than write ZIP"},
    {"--input-rate", "FPS", nr_read_rate, AT(stream.input_rate),
     .help = "the input's frames a second, which --fps needs"},
    {"--wait-for-frames", "SECONDS", nr_read_number, AT(patience),
     .help = "wait this long for each input that the renderer has not finished (default 0)",
     .high = MOST_SECONDS},
    {"--retry-for", "SECONDS", nr_read_number, AT(retry_seconds),
     .help = "keep trying this long when the server is lost (default 30)", .high = MOST_SECONDS},
    {"--checkpoint", "SECONDS", nr_read_number, AT(checkpoint_seconds),
     .help = "the time between saved states, from which a later run goes on (default 30)",
     .high = MOST_SECONDS},
    {0},
};

const nr_option nr_pass_options[] = {
    {"--colour-pass", "NAME", nr_read_text, AT(pass_names[NR_COLOUR]),
     .help = "the layer to render, or its channels, as in R,G,B (default: Combined, or plain RGB)"},
    {"--color-pass", "NAME", nr_read_text, AT(pass_names[NR_COLOUR])},
    {"--motion-pass", "NAME", nr_read_text, AT(pass_names[NR_MOTION]),
     .help = "the layer of motion vectors (default Vector, with Blender's --motion-scale of 1,-1)"},
    {"--depth-pass", "NAME", nr_read_text, AT(pass_names[NR_DEPTH]),
     .help = "the layer of depth, for --depth-mode closest-depth (default: Depth, or Z)"},
    {"--mask-pass", "NAME", nr_read_text, AT(pass_names[NR_MASK]),
     .help = "a layer that says where to apply the effect"},
    {"--confidence-pass", "NAME", nr_read_text, AT(pass_names[NR_CONFIDENCE]),
     .help = "a layer that says how far to trust earlier frames"},
    {0},
};

nr_farm_job nr_default_farm_job(void)
{
    nr_farm_job job = {.frames = {NR_UNSET, NR_UNSET},
                       .first_frame = NR_UNSET,
                       .lead_in = NR_UNSET,
                       .retry_seconds = 30,
                       .checkpoint_seconds = 30,
                       .stream = nr_default_stream_options()};
    job.stream.first_index = UINT32_MAX;
    job.stream.reprojection.scale[0] = NAN;
    return job;
}

static int check_patterns(nr_farm_job *job, nr_error *error)
{
    job->sources[NR_COLOUR] = nr_sequence_of(job->input_pattern);
    job->output = nr_sequence_of(job->output_pattern);
    const nr_sequence *const both[] = {&job->sources[NR_COLOUR], &job->output};
    for (size_t i = 0; i < NR_COUNT(both); i++)
        if (!both[i]->number || !nr_codec_for(both[i]->name) ||
            !(nr_codec_for(both[i]->name)->holds & NR_HOLDS_RECORD))
            return nr_fail(error, -EINVAL,
                           "%s needs #### or %%04d in its name, and .exr, .png, .tif, .jpg, .webp, .avif or "
                           ".heic after it",
                           both[i]->pattern);
    const nr_image_codec *codec = nr_codec_for(job->input_pattern);
    if (codec != nr_codec_for(job->output_pattern))
        return nr_fail(error, -EINVAL, "%s must be %s, as the input is", job->output_pattern, codec->name);
    return 0;
}

/* Guides in pictures are read here, and only the files of planes by what pipe mode uses. */
static int sort_guides(nr_farm_job *job, nr_error *error)
{
    nr_stream_options *files = &job->plane_files;
    *files = job->stream;
    for (nr_guide kind = 0; kind < NR_GUIDE_COUNT; kind++) {
        const nr_guide_options *given = &job->stream.guides[kind];
        bool is_picture = given->path && nr_codec_for(given->path);
        if (given->path && !is_picture && job->pass_names[kind])
            return nr_fail(error, -EINVAL, "%s is a file of planes, and has no passes", given->path);
        if (is_picture && given->size.width)
            return nr_fail(error, -EINVAL, "%s gives its own size", given->path);
        if (is_picture) {
            job->sources[kind] = nr_sequence_of(given->path);
            files->guides[kind] = (nr_guide_options){0};
        }
    }
    if (!files->guides[NR_DEPTH].path)
        files->reprojection.depth_mode = NR_DEPTH_UNUSED;

    float *scale = files->reprojection.scale;
    bool has_scale = !isnan(scale[0]);
    job->pass_motion_scale[0] = has_scale ? scale[0] : 1;
    job->pass_motion_scale[1] = has_scale ? scale[1] : -1;
    if (!has_scale || !files->guides[NR_MOTION].path)
        scale[0] = scale[1] = 1;
    return nr_stream_options_check(files, error);
}

/* A result vouches for each frame, so none may be left out. */
static int open_cadence(nr_farm_job *job, nr_error *error)
{
    const nr_cadence_options wanted = nr_stream_cadence(&job->stream);
    if (nr_cadence_open(&job->cadence, &wanted, (nr_clock){job->stream.input_rate}, error))
        return -EINVAL;
    if (job->cadence.frames < job->cadence.ticks)
        return nr_fail(error, -EINVAL, "--fps is below --input-rate; only nr-client video leaves frames out");
    job->makes_frames = nr_changes_cadence(&wanted);
    job->no_render = nr_stream_settings_of(&job->stream, false).no_render;
    if (job->no_render && job->pass_names[NR_MASK])
        return nr_fail(error, -EINVAL, "--mask-pass is for rendering, so it cannot go with --no-render");
    /* What is made before a frame needs at least the frame before that. With no rendering, it depends on few
     * enough to make every join exact. */
    job->chain &= !job->no_render;
    if (job->no_render)
        job->lead_in = NR_FRAMES_BEFORE_MADE;
    else if (job->makes_frames && (job->lead_in == 0 || (job->lead_in == NR_UNSET && !job->chain)))
        job->lead_in = 1;
    return 0;
}

int nr_farm_job_check(nr_farm_job *job, nr_error *error)
{
    const nr_stream_options *stream = &job->stream;
    if (stream->raw || stream->size.width)
        return nr_fail(error, -EINVAL, "--raw and --size are for nr-client stream");
    if (job->pass_names[NR_MOTION] && stream->motion_given && !stream->guides[NR_MOTION].path)
        return nr_fail(error, -EINVAL, "--motion-pass does not go with --motion auto or zero");
    if (stream->mask_search.kind && (stream->guides[NR_MASK].path || job->pass_names[NR_MASK]))
        return nr_fail(error, -EINVAL, "--mask-from does not go with --mask or --mask-pass");
    if (job->patience > 0 && job->frames.first == NR_UNSET)
        return nr_fail(error, -EINVAL, "--wait-for-frames needs --frames, to know when to stop");
    if (job->first_frame != NR_UNSET && job->first_frame > job->frames.first)
        return nr_fail(error, -EINVAL, "--frames begins before --first-frame");
    if (check_patterns(job, error) || sort_guides(job, error) || open_cadence(job, error))
        return -EINVAL;
    nr_warn_of_idle_model(stream, job->choice.engine[NR_ENGINE_INTERPOLATION_MODEL]);
    return nr_server_choice_check(&job->choice, error);
}

int nr_farm_job_find_frames(nr_farm_job *job, nr_error *error)
{
    nr_frames found = job->frames;
    for (int kind = 0; kind < NR_PASS_KINDS; kind++)
        nr_sequence_learn_sign(&job->sources[kind]);
    job->output.sign_is_digit = job->sources[NR_COLOUR].sign_is_digit;
    if (job->frames.first == NR_UNSET || job->first_frame == NR_UNSET) {
        int status = nr_sequence_scan(&job->sources[NR_COLOUR], &found, error);
        if (status && job->patience == 0)
            return status;
    }
    if (job->first_frame == NR_UNSET)
        job->first_frame = NR_MIN(found.first, job->frames.first);
    if (job->frames.first == NR_UNSET)
        job->frames = (nr_frames){job->first_frame, NR_MAX(found.last, job->first_frame)};
    if (nr_cadence_count(&job->cadence, job->frames.last - job->first_frame) >
        (uint64_t)(NR_LAST_FRAME - job->first_frame) + 1)
        return nr_fail(error, -EINVAL, "the results would have numbers above %d", NR_LAST_FRAME);
    return 0;
}

int32_t nr_first_mask_source(const nr_farm_job *job, int32_t frame)
{
    return NR_MAX(frame - (int32_t)nr_mask_earlier_frames(job->finder), NR_MIN(job->first_frame, frame));
}

int nr_farm_job_check_sources(const nr_farm_job *job, nr_frames frames, nr_error *error)
{
    frames.first = nr_first_mask_source(job, frames.first);
    int status = 0;
    for (int kind = NR_COLOUR; !status && job->patience == 0 && kind >= 0; kind--)
        status = job->sources[kind].number ? nr_sequence_check_whole(&job->sources[kind], frames, error) : 0;
    if (status == -ENOENT)
        nr_append(error->message, sizeof error->message, "; see --frames and --wait-for-frames");
    return status;
}

uint32_t nr_index_of(const nr_farm_job *job, int32_t frame)
{
    uint32_t first = job->stream.first_index;
    return first == UINT32_MAX ? (uint32_t)frame : first + (uint32_t)(frame - job->first_frame);
}

nr_step nr_step_of(const nr_farm_job *job, int32_t frame)
{
    return nr_cadence_step(&job->cadence, frame - job->first_frame - 1, frame - job->first_frame);
}

int32_t nr_last_result_of(const nr_farm_job *job, int32_t frame)
{
    return job->makes_frames
               ? job->first_frame - 1 + (int32_t)nr_cadence_count(&job->cadence, frame - job->first_frame)
               : frame;
}

nr_frames nr_results_of(const nr_farm_job *job, nr_frames frames)
{
    return (nr_frames){nr_last_result_of(job, frames.first - 1) + 1, nr_last_result_of(job, frames.last)};
}

int nr_farm_end(int status, const nr_error *error)
{
    int exit_status = nr_program_end(status, error);
    bool may_pass = status == -ENOSPC || status == -EDQUOT || status == -ENOMEM || status == -ENODATA;
    return may_pass ? NR_EXIT_RETRY : exit_status;
}
