/* nr-client video. It is a program of its own, so that the other commands need not load FFmpeg. */
#include "clients/video/output/encoder_choice.h"
#include "clients/video/run.h"

#include <libavutil/parseutils.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct arguments {
    const char **names; /* the inputs, and then the output */
    size_t count;
    nr_file_list list;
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

static bool read_name(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    (void)option, (void)wanted;
    arguments *given = field;
    given->names[given->count++] = text;
    return true;
}

#define AT(field) offsetof(arguments, field)

static const nr_option file_options[] = {
    {"IN", NULL, read_name,
     .help = "a video, a still, a sequence such as in_####.png, or a folder; or several"},
    {"OUT", NULL, read_name,
     .help = "the file to write, whose extension chooses the format, or a sequence; for a folder or several "
             "inputs, a folder"},
    {"--overwrite", NULL, nr_read_switch, AT(job.names.overwrite),
     .help = "replace results that exist already, and unfinished ones of other settings"},
    {"--recursive", NULL, nr_read_switch, AT(list.is_recursive),
     .help = "take the folders within a folder too"},
    {"--extension", "EXT", nr_read_text, AT(list.extension),
     .help = "the format of a folder's results, such as png (default: each file's own)"},
    {"--checkpoint", "SECONDS", nr_read_number, AT(job.checkpoint_seconds),
     .help = "the most work that a stopped run loses; the same command goes on (default 60)", .high = 1e7},
    {"--json", NULL, nr_read_switch, AT(job.json), .help = "print progress as JSON lines"},
    {0},
};

static const nr_option input_options[] = {
    {"--start", "TIME", read_time, AT(job.reader.span.start),
     .help = "begin at this time, such as 90.5 or 1:30.5"},
    {"--end", "TIME", read_time, AT(job.reader.span.end),
     .help = "stop at this time, counted from the file's start"},
    {"--duration", "TIME", read_time, AT(duration), .help = "stop after this long, instead of at --end"},
    {"--filter", "GRAPH", nr_read_text, AT(job.reader.filter),
     .help = "FFmpeg's filters, to run before the network, such as bwdif or crop=1280:720"},
    {"--input-rate", "FPS", nr_read_rate, AT(job.stream.input_rate),
     .help = "the frames a second of a sequence or of pages (default 25)"},
    {"--colour-pass", "NAME", nr_read_text, AT(job.reader.stills.colour_pass),
     .help = "the layer of an OpenEXR file to render (default: Combined, or plain RGB)"},
    {"--color-pass", "NAME", nr_read_text, AT(job.reader.stills.colour_pass)},
    {0},
};

static const nr_option output_options[] = {
    {"--quality", "low|medium|high|lossless", nr_read_choice, AT(job.output.quality),
     .help = "how much the encoder keeps (default high, at which no loss is seen)", .low = NR_QUALITY_LOW},
    {"--encoder", "NAME", nr_read_text, AT(job.output.encoder),
     .help = "the video encoder, by FFmpeg's name, such as libx265; or prores, or prores- and one of proxy, "
             "lt, 422, hq, 4444 and 4444xq"},
    {"--encoder-option", "KEY=VALUE", read_encoder_option, AT(job.output.encoder_options),
     .help = "an option of the encoder, such as crf=20; may be repeated"},
    {"--pixel-format", "NAME", nr_read_text, AT(job.output.pixel_format),
     .help = "the result's pixels, by FFmpeg's name (default: the input's, or the nearest that the encoder "
             "and players take)"},
    {"--drop-unfit", NULL, nr_read_switch, AT(job.output.drop_unfit),
     .help =
         "leave out the alpha, pages, sound or subtitles that the format cannot hold, rather than refuse"},
    {0},
};

static bool writes_folder(const arguments *given)
{
    const char *output = given->list.output;
    return given->count > 2 || nr_is_folder(given->names[0]) || nr_is_folder(output) ||
           (*output && output[strlen(output) - 1] == '/');
}

static int check_names(arguments *given, nr_error *error)
{
    const char *output = given->list.output = given->names[given->count - 1];
    if (given->list.extension && !writes_folder(given))
        return nr_fail(error, -EINVAL, "--extension is for a folder; for one file, OUT gives it");
    /* As when a shell has spelt out *.mp4, and no folder follows. */
    if (given->count > 2 && !nr_is_folder(output) && (nr_is_media(output) || access(output, F_OK) == 0))
        return nr_fail(error, -EINVAL, "after several inputs comes a folder, and %s is none", output);
    for (size_t i = 0; i < given->count; i++) {
        if (!*given->names[i])
            return nr_fail(error, -EINVAL, "a name is empty");
        if (i + 1 < given->count && writes_folder(given) && nr_has_number_place(given->names[i]) &&
            nr_names_sequence(given->names[i]))
            return nr_fail(error, -EINVAL,
                           "%s is a sequence; give it alone, and name a video or a sequence for it",
                           given->names[i]);
    }
    return 0;
}

static int check(arguments *given, nr_error *error)
{
    nr_video_job *job = &given->job;
    nr_span *span = &job->reader.span;
    if (given->duration >= 0 && span->end != INT64_MAX)
        return nr_fail(error, -EINVAL, "give --end or --duration, not both");
    if (given->duration >= 0)
        span->end = av_sat_add64(span->start, given->duration);
    if (span->end <= span->start)
        return nr_fail(error, -EINVAL, "the range is empty: it must end after it starts");
    const nr_ratio rate = job->stream.input_rate;
    if (rate.numerator)
        job->reader.stills.rate = (AVRational){(int)rate.numerator, (int)rate.denominator};
    if (job->stream.raw || job->stream.size.width)
        return nr_fail(error, -EINVAL, "--raw and --size are for nr-client stream");
    if (check_names(given, error) || nr_server_choice_check(&job->choice, error) ||
        nr_check_encoder_names(&job->output, error) ||
        (job->reader.filter && nr_filter_check(job->reader.filter, error)))
        return -EINVAL;
    return nr_stream_options_check(&job->stream, error);
}

static int run(arguments *given, nr_error *error)
{
    nr_video_job *job = &given->job;
    const char *mask = job->stream.guides[NR_MASK].path;
    nr_warn_of_idle_model(&job->stream, job->choice.engine[NR_ENGINE_INTERPOLATION_MODEL]);
    int status = nr_file_set_add_options(&job->names.inputs, &job->stream, &job->choice, error);
    if (status || (mask && (status = nr_add_input(&job->names, mask, error))))
        return status;
    if ((status = nr_mask_finder_open(&job->finder, &job->stream.mask_search, error)))
        return status;
    if (!writes_folder(given))
        return nr_run_one(job, given->names[0], given->names[1], error);
    for (size_t i = 0; !status && i + 1 < given->count; i++)
        status = nr_file_list_add(&given->list, given->names[i], error);
    if (!status && !given->list.count)
        return nr_fail(error, -ENOENT, "%s holds no video or still", given->names[0]);
    return status ? status : nr_run_list(job, &given->list, error);
}

int main(int argc, char **argv)
{
    nr_program_start("nr-client");
    /* SVT-AV1 prints by itself. */
    setenv("SVT_LOG", "1", false);
    arguments given = {calloc((size_t)argc, sizeof(char *)), .duration = -1,
                       .job = {.stream = nr_default_stream_options(),
                               .reader = {NR_WHOLE_SPAN, .stills.rate = {25, 1}, .stream = NR_MAIN_STREAM},
                               .checkpoint_seconds = 60}};
    nr_video_job *job = &given.job;
    job->reader.stills.colour = &job->stream;
    nr_command_line line = {
        "Usage: nr-client video IN... OUT [OPTIONS]\n"
        "Renders videos, stills, sequences or folders, and keeps the sound, subtitles and tags.\n"
        "After any failure, the same command goes on where it stopped.\n"
        "--mask also takes a picture or a video.\n" NR_SERVER_USAGE,
        "nr-client video in.mp4 out.mp4 --interpolate 2\n"
        "nr-client video in.mp4 preview.mp4 --model nvngx_dlssnr.dll --duration 2 --view split\n"
        "nr-client video photos rendered --recursive --extension png",
        {{"Files", file_options, &given},
         {"Input", input_options, &given},
         {"Output", output_options, &given},
         NR_SERVER_OPTION_GROUPS(&job->choice),
         {"Colour", nr_yuv_options, &job->stream},
         NR_MASK_SEARCH_GROUP(&job->stream),
         NR_RENDER_OPTION_GROUPS(&job->stream, NULL),
         {NULL, nr_raw_options, &job->stream}},
        .takes_list = true};
    nr_error error;
    int usage =
        given.names ? nr_options_parse(&line, argc, argv, &error) : nr_fail_memory(&error, "the names");
    usage = usage ? usage : check(&given, &error);
    int status = usage ? 0 : run(&given, &error);
    nr_file_list_free(&given.list);
    nr_output_names_free(&job->names);
    av_dict_free(&job->output.encoder_options);
    nr_sessions_close(&job->sessions);
    nr_mask_finder_close(job->finder);
    free(given.names);
    return usage ? nr_program_end_usage(usage, &error) : nr_program_end(status, &error);
}
