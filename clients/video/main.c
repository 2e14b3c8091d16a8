/* nr-client video. It is a program of its own, so that the other commands need not load FFmpeg. */
#include "clients/video/folder.h"

#include <libavutil/parseutils.h>

typedef struct arguments {
    const char *input, *output, *extension;
    int64_t duration;
    nr_video_job job;
} arguments;

static bool read_time(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    (void)option;
    return (av_parse_time(field, text, true) >= 0 && *(int64_t *)field >= 0) ||
           nr_fail(wanted, false, "seconds or [H:]M:S, as in 90.5 or 1:30.5");
}

static bool read_encoder_option(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    const char *equals = strchr(text, '=');
    char *key = equals && equals > text ? av_strndup(text, (size_t)(equals - text)) : NULL;
    return (key && av_dict_set(field, key, equals + 1, AV_DICT_DONT_STRDUP_KEY) >= 0) ||
           nr_fail(wanted, false, "%s, as in crf=20", option->value);
}

#define AT(field) offsetof(arguments, field)

static const nr_option options[] = {
    {"IN", NULL, nr_read_text, AT(input),
     .help = "a video or a still that FFmpeg reads, or a folder of them"},
    {"OUT", NULL, nr_read_text, AT(output),
     .help = "the file to write, whose extension chooses the format; or for a folder, a folder"},
    {"--overwrite", NULL, nr_read_switch, AT(job.names.overwrite),
     .help = "replace results that exist already"},
    {"--extension", "EXT", nr_read_text, AT(extension),
     .help = "the format of a folder's results, such as png (default: each file's own)"},
    {"--start", "TIME", read_time, AT(job.span.start), .help = "begin at this time, such as 90.5 or 1:30.5"},
    {"--end", "TIME", read_time, AT(job.span.end),
     .help = "stop at this time, counted from the file's start"},
    {"--duration", "TIME", read_time, AT(duration), .help = "stop after this long, instead of at --end"},
    {"--encoder", "NAME", nr_read_text, AT(job.output.encoding.encoder),
     .help = "the video encoder, by FFmpeg's name, such as libx265 or ffv1"},
    {"--encoder-option", "KEY=VALUE", read_encoder_option, AT(job.output.encoding.options),
     .help = "an option of the encoder, such as crf=20; may be repeated"},
    {"--pixel-format", "NAME", nr_read_text, AT(job.output.encoding.pixel_format),
     .help = "the result's pixels, by FFmpeg's name (default: the input's, or the nearest that the encoder "
             "takes)"},
    {"--drop-unfit", NULL, nr_read_switch, AT(job.output.drop_unfit),
     .help = "leave out sound and subtitles that the format cannot hold"},
    {"--json", NULL, nr_read_switch, AT(job.json), .help = "print progress as JSON lines"},
    {0},
};

static int check(arguments *given, nr_error *error)
{
    nr_video_job *job = &given->job;
    if (given->duration >= 0 && job->span.end != INT64_MAX)
        return nr_fail(error, -EINVAL, "give --end or --duration, not both");
    if (given->duration >= 0)
        job->span.end = av_sat_add64(job->span.start, given->duration);
    if (job->span.end <= job->span.start)
        return nr_fail(error, -EINVAL, "the range is empty: it must end after it starts");
    if (given->extension && !nr_is_folder(given->input))
        return nr_fail(error, -EINVAL, "--extension is for a folder; for one file, OUT gives it");
    if (job->stream.raw || job->stream.size.width)
        return nr_fail(error, -EINVAL, "--raw and --size are for nr-client stream");
    if (nr_server_choice_check(&job->choice, error) || nr_encoding_check(&job->output.encoding, error))
        return -EINVAL;
    return nr_stream_options_check(&job->stream, error);
}

static int run(arguments *given, nr_error *error)
{
    nr_video_job *job = &given->job;
    int status = nr_file_set_add_options(&job->names.inputs, &job->stream, &job->choice, error);
    if (status || (status = nr_file_set_add(&job->names.inputs, given->input, error)))
        return status;
    return nr_is_folder(given->input)
               ? nr_transcode_folder(job, given->input, given->output, given->extension, error)
               : nr_transcode(job, given->input, given->output, error);
}

int main(int argc, char **argv)
{
    nr_program_start("nr-client");
    arguments given = {.duration = -1, .job = {.stream = nr_default_stream_options(), .span = NR_WHOLE_SPAN}};
    nr_video_job *job = &given.job;
    nr_command_line line = {
        "Usage: nr-client video IN OUT [OPTIONS]\n"
        "Renders a video, a still or a folder of them, and keeps the sound, subtitles and tags.\n"
        "--mask also takes a picture or a video.\n" NR_SERVER_USAGE,
        "nr-client video in.mp4 out.mp4\n"
        "nr-client video in.mp4 preview.mp4 --model nvngx_dlssnr.dll --duration 2 --view split\n"
        "nr-client video photos rendered --extension png",
        {{"Files", options, &given},
         NR_SERVER_OPTION_GROUPS(&job->choice),
         {"Colour", nr_yuv_options, &job->stream},
         NR_RENDER_OPTION_GROUPS(&job->stream, NULL),
         {NULL, nr_raw_options, &job->stream}}};
    nr_error error;
    int status = nr_options_parse(&line, argc, argv, &error);
    if (status || (status = check(&given, &error))) {
        av_dict_free(&job->output.encoding.options);
        return nr_program_end_usage(status, &error);
    }
    status = run(&given, &error);
    nr_output_names_free(&job->names);
    av_dict_free(&job->output.encoding.options);
    nr_close_session(job->session);
    return nr_program_end(status, &error);
}
