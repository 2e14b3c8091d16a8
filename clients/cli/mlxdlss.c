/* nr-client mlxdlss: the command lines and the summaries of MLX-DLSS's two streams. See docs/mlxdlss.md. */
#include "base/settings_text.h"
#include "base/util.h"
#include "clients/cli/commands.h"
#include "clients/cli/mlxdlss_stream.h"
#include "media/pipe.h"

#include <float.h>

enum { NEWEST_VERSION = 4, MOST_OPTIONS = 48, LARGEST_RADIUS = 1000 };

static const char *const mode_names[] = {"temporal", "first-frame"};
static const char *const precision_names[] = {"float16", "float32"};

/* Each choice is the place of its word. */
typedef struct arguments {
    nr_mlx_job job;
    nr_server_choice choice;
    nr_setting_changes controls;
    int is_first_frame, renders_exactly, generates_exactly, matches_output, output_format, is_float, unused;
    float blend_scale;

    const char *version_4_option, *generation_option, *repeated; /* one that was given */
    const nr_option *heard[MOST_OPTIONS];
    size_t heard_count;
} arguments;

static bool read_control(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    const nr_setting *row = nr_setting_table;
    while (strcmp(nr_setting_spelt(row, '-').text, option->name + strlen("--")) != 0)
        row++;
    if (row->type != NR_FLAG)
        return nr_setting_read(row, text, field, wanted);
    int is_on = 0;
    bool suits = nr_read_choice(option, text, &is_on, wanted);
    nr_change(field, row, is_on);
    return suits;
}

#define AT(field) offsetof(arguments, field)
#define ANY_NUMBER .low = -FLT_MAX, .high = FLT_MAX
#define SIDE .low = 1, .high = NR_MAX_SIDE
#define FACTORS .low = 2, .high = NR_MAX_INTERPOLATION
#define BATCHES .low = 1, .high = INT32_MAX
#define FACTOR_HELP "make N - 1 frames for each pair (default 2)"
#define BATCH_HELP "write after each N pairs (default 4)"
#define PRECISION_HELP "float32 is exact precision, unless a daemon runs the model"

static const nr_option size_options[] = {
    {"--width", "W", nr_read_count, AT(job.input.size.width), .help = "the frames' width; required", SIDE},
    {"--height", "H", nr_read_count, AT(job.input.size.height), .help = "their height; required", SIDE},
    {0},
};

static const nr_option stream_options[] = {
    {"MODEL", NULL, nr_read_text, AT(choice.engine[NR_ENGINE_MODEL])},
    {"--protocol-version", "1|2|3|4", nr_read_choice, AT(job.input.version),
     .help = "the layout of the frames (default 1)", .low = 1},
    {"--mode", "temporal|first-frame", nr_read_choice, AT(is_first_frame),
     .help = "first-frame takes no guides, and keeps no history"},
    {"--precision", "float16|float32", nr_read_choice, AT(renders_exactly), .help = PRECISION_HELP},
    {"--profile", "standard|natural|cinematic|neutral", read_control, AT(controls),
     .help = "a preset, which the next six override"},
    {"--style-index", "N", read_control, AT(controls), .help = "the network's style"},
    {"--local-tone", "X", read_control, AT(controls), .help = "how much the lighting changes"},
    {"--local-structure", "X", read_control, AT(controls), .help = "how much the detail changes"},
    {"--skin-structure", "X", read_control, AT(controls), .help = "the same for skin, with the auto mask"},
    {"--auto-mask", "disabled|enabled", read_control, AT(controls), .help = "let the network find skin"},
    {"--intensity", "X", read_control, AT(controls), .help = "how much of the effect to keep"},
    {"--processing-scale", "X", nr_read_number, AT(job.processing_scale),
     .help = "resize what the network sees; first-frame only", .low = 0.25, .high = 4},
    {"--detail-strength", "X", nr_read_number, AT(job.strengths.detail),
     .help = "multiplies the fine part of the change; in temporal mode, this and the next two need version 4",
     ANY_NUMBER},
    {"--colour-strength", "X", nr_read_number, AT(job.strengths.colour), .help = "multiplies the broad part",
     ANY_NUMBER},
    {"--detail-radius", "X", nr_read_number, AT(job.detail_radius),
     .help = "the sigma that divides them (default 4)", ANY_NUMBER},
    {"--execution", "metal-fused|eager|block-compiled|int8-fast", nr_read_choice, AT(unused),
     .help = "accepted, and changes nothing"},
    {"--depth-inverted", "false|true", nr_read_choice, AT(unused),
     .help = "changes nothing, since depth is not used"},
    {"--network-geometry", "vendor-aligned|match-output", nr_read_choice, AT(matches_output),
     .help = "pad the picture as the vendor does, or only to a multiple of 4"},
    {"--blend-scale", "X", nr_read_number, AT(blend_scale),
     .help = "scales the history's share (default: the model's own)", .high = 16},
    {0},
};

static const nr_option version_4_options[] = {
    {"--output-width", "W", nr_read_count, AT(job.output.size.width), .help = "at most the frames' width",
     SIDE},
    {"--output-height", "H", nr_read_count, AT(job.output.size.height), .help = "at most their height", SIDE},
    {"--output-format", "f32|u8|u16", nr_read_choice, AT(output_format), .help = "the output's samples"},
    {"--framegen-weights", "FILE", nr_read_text, AT(choice.engine[NR_ENGINE_INTERPOLATION_MODEL]),
     .help = "make frames between the frames, with any interpolation model, or builtin"},
    {0},
};

static const nr_option chained_generation_options[] = {
    {"--framegen-factor", "N", nr_read_count, AT(job.output.generation.factor), .help = FACTOR_HELP, FACTORS},
    {"--framegen-batch", "N", nr_read_count, AT(job.output.generation.batch), .help = BATCH_HELP, BATCHES},
    {"--framegen-precision", "float16|float32", nr_read_choice, AT(generates_exactly),
     .help = PRECISION_HELP},
    {0},
};

static const nr_option generation_options[] = {
    {"--weights", "FILE", nr_read_text, AT(choice.engine[NR_ENGINE_INTERPOLATION_MODEL]),
     .help = "any interpolation model, or builtin; required"},
    {"--factor", "N", nr_read_count, AT(job.output.generation.factor), .help = FACTOR_HELP, FACTORS},
    {"--batch", "N", nr_read_count, AT(job.output.generation.batch), .help = BATCH_HELP, BATCHES},
    {"--format", "u8|f32", nr_read_choice, AT(is_float), .help = "the samples, in and out"},
    {"--precision", "float16|float32", nr_read_choice, AT(generates_exactly), .help = PRECISION_HELP},
    {0},
};

static const nr_option cut_options[] = {
    {"--scene-cut", "X", nr_read_number, AT(job.output.generation.scene_cut),
     .help = "how much two frames must differ to be repeated rather than blended (default 0.3); 0 blends "
             "all, as MLX-DLSS does",
     .high = 1},
    {0},
};

static void hear(void *context, const nr_option *option, const char *text)
{
    (void)text;
    arguments *given = context;
    for (size_t i = 0; i < given->heard_count; i++)
        if (given->heard[i] == option)
            given->repeated = option->name;
    if (given->heard_count < MOST_OPTIONS)
        given->heard[given->heard_count++] = option;
}

static arguments default_arguments(void)
{
    return (arguments){{.input.version = 1,
                        .output.generation = {2, 4, nr_default_stream_settings(false).scene_cut},
                        .processing_scale = 1,
                        .detail_radius = 4,
                        .strengths = {1, 1}},
                       .blend_scale = NR_NOT_GIVEN};
}

static int parse(nr_command_line line, arguments *given, int argc, char **argv, nr_error *error)
{
    line.listener = hear;
    line.context = given;
    int status = nr_options_parse(&line, argc, argv, error);
    if (status)
        return status;
    if (given->repeated)
        return nr_fail(error, -EINVAL, "%s is given twice", given->repeated);
    const nr_size size = given->job.input.size;
    if (!size.width || !size.height)
        return nr_fail(error, -EINVAL, "--width and --height are required");
    nr_size *output = &given->job.output.size;
    *output =
        (nr_size){output->width ? output->width : size.width, output->height ? output->height : size.height};
    given->job.input.output_size = *output;
    if (output->width > size.width || output->height > size.height)
        return nr_fail(error, -EINVAL,
                       "--output-width and --output-height cannot exceed --width and --height");
    return 0;
}

/* A daemon's precision is its own to set. */
static nr_server_choice with_precision(nr_server_choice choice, bool exact)
{
    if (exact && nr_wants_private_server(&choice))
        choice.engine[NR_ENGINE_PRECISION] = "exact";
    return choice;
}

/* Takes the summary over. Every failure has one exit status, as in MLX-DLSS. */
static int end(const char *command, int status, cJSON *summary, nr_error *error)
{
    char *text = status ? NULL : cJSON_PrintUnformatted(summary);
    cJSON_Delete(summary);
    if (text)
        fprintf(stderr, "%s\n", text);
    cJSON_free(text);
    if (status < 0)
        nr_error_prefix(error, "%s", command);
    return nr_program_end_usage(status, error);
}

/* stream */

static int check_stream(const arguments *given, nr_error *error)
{
    const nr_mlx_job *job = &given->job;
    const bool is_newest = job->input.version == NEWEST_VERSION;
    if (given->version_4_option && !is_newest)
        return nr_fail(error, -EINVAL, "%s needs --protocol-version 4", given->version_4_option);
    if (given->generation_option && !given->choice.engine[NR_ENGINE_INTERPOLATION_MODEL])
        return nr_fail(error, -EINVAL, "%s needs --protocol-version 4 and --framegen-weights",
                       given->generation_option);
    if (is_newest && given->is_first_frame)
        return nr_fail(error, -EINVAL, "--protocol-version 4 needs --mode temporal");
    if (!given->is_first_frame && job->processing_scale != 1)
        return nr_fail(error, -EINVAL,
                       "temporal mode runs at the native scale; --processing-scale needs --mode first-frame");
    if ((is_newest || given->is_first_frame) &&
        !(job->detail_radius > 0 && job->detail_radius <= LARGEST_RADIUS))
        return nr_fail(error, -EINVAL, "--detail-radius must be above 0 and at most %d", LARGEST_RADIUS);
    return 0;
}

static void plan_stream(arguments *given)
{
    nr_mlx_job *job = &given->job;
    job->input.temporal = !given->is_first_frame;
    job->output.given_type = NR_F32;
    job->output.type = (const nr_sample_type[]){NR_F32, NR_U8, NR_U16}[given->output_format];
    job->output.has_originals = true;
    if (!given->choice.engine[NR_ENGINE_INTERPOLATION_MODEL])
        job->output.generation.factor = 1;
    if (job->input.temporal && job->input.version < NEWEST_VERSION)
        job->strengths = (nr_mlx_strengths){1, 1};
    job->controls = nr_controls_changed(nr_profile_controls(NR_PROFILE_STANDARD), &given->controls);
    job->renderer = with_precision(given->choice, given->renders_exactly);
    job->generator = with_precision(given->choice, given->generates_exactly);
    job->settings = nr_bare_stream_settings();
    job->settings.padding = given->matches_output ? NR_PADDING_LEAST : NR_PADDING_VENDOR;
    job->settings.blend_scale = given->blend_scale;
}

static cJSON *shape_json(nr_size size)
{
    return cJSON_CreateIntArray((const int[]){(int)size.height, (int)size.width, 3}, 3);
}

static cJSON *stream_summary(const arguments *given)
{
    const nr_mlx_job *job = &given->job;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "frames", (double)job->input.frames);
    cJSON_AddBoolToObject(json, "gpu_framegen", job->output.generation.factor > 1);
    cJSON_AddStringToObject(json, "mode", mode_names[given->is_first_frame]);
    cJSON_AddNumberToObject(json, "output_frames", (double)job->output.written);
    nr_json_add(json, "output_shape", shape_json(job->output.size));
    cJSON_AddNumberToObject(json, "seconds", job->seconds);
    nr_json_add(json, "shape", shape_json(job->input.size));
    return json;
}

static int run_stream(int argc, char **argv)
{
    arguments given = default_arguments();
    const nr_command_line line = {
        "Usage: nr-client mlxdlss stream MODEL --width W --height H [OPTIONS]\n"
        "Renders frames in MLX-DLSS's layout from stdin to stdout. MODEL is any model, or builtin.",
        "nr-client mlxdlss stream NR.dlssmodel --width 640 --height 360 < in.bin > out.f32\n"
        "nr-client mlxdlss stream builtin --width 640 --height 360 --mode first-frame < in > out",
        {{"Options", size_options, &given},
         {"Options", stream_options, &given},
         {"Version 4", version_4_options, &given, &given.version_4_option},
         {"Version 4", chained_generation_options, &given, &given.generation_option},
         {"Version 4", cut_options, &given, &given.generation_option},
         {"Server", nr_server_options, &given.choice.server}}};
    nr_error error;
    nr_standard_input in;
    int status = parse(line, &given, argc, argv, &error);
    if (!status)
        status = check_stream(&given, &error);
    if (!status)
        status = nr_standard_streams_open(&in, &error);
    if (!status) {
        plan_stream(&given);
        given.job.input.bytes = &in.input;
        status = nr_mlx_run_stream(&given.job, &error);
    }
    return end(argv[0], status, stream_summary(&given), &error);
}

/* framegen-stream */

static void plan_generation(arguments *given)
{
    nr_mlx_job *job = &given->job;
    job->output.given_type = job->output.type = given->is_float ? NR_F32 : NR_U8;
    job->generator = with_precision(given->choice, given->generates_exactly);
    /* Nothing renders, so the settings' model need not be loaded. */
    if (nr_wants_private_server(&job->generator))
        job->generator.engine[NR_ENGINE_MODEL] = "builtin";
}

static cJSON *generation_summary(const arguments *given)
{
    const nr_mlx_job *job = &given->job;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "batch", job->output.generation.batch);
    cJSON_AddStringToObject(json, "format", given->is_float ? "f32" : "u8");
    cJSON_AddNumberToObject(json, "generatedFrames", (double)job->output.written);
    cJSON_AddNumberToObject(json, "inputFrames", (double)job->input.frames);
    cJSON_AddStringToObject(json, "precision", precision_names[given->generates_exactly]);
    cJSON_AddNumberToObject(json, "seconds", job->seconds);
    return json;
}

static int run_generation(int argc, char **argv)
{
    arguments given = default_arguments();
    const nr_command_line line = {
        "Usage: nr-client mlxdlss framegen-stream --weights FILE --width W --height H [OPTIONS]\n"
        "Reads bare RGB frames from stdin, and writes only the frames that it makes between them.",
        "nr-client mlxdlss framegen-stream --weights builtin --width 640 --height 360 < in.rgb > made.rgb\n"
        "nr-client mlxdlss framegen-stream --weights nvngx_dlssg.dll --width 640 --height 360 < in > made",
        {{"Options", size_options, &given},
         {"Options", generation_options, &given},
         {"Options", cut_options, &given},
         {"Server", nr_server_options, &given.choice.server}}};
    nr_error error;
    nr_standard_input in;
    int status = parse(line, &given, argc, argv, &error);
    if (!status && !given.choice.engine[NR_ENGINE_INTERPOLATION_MODEL])
        status = nr_fail(&error, -EINVAL, "--weights is required");
    if (!status)
        status = nr_standard_streams_open(&in, &error);
    if (!status) {
        plan_generation(&given);
        given.job.input.bytes = &in.input;
        status = nr_mlx_run_generation(&given.job, &error);
    }
    return end(argv[0], status, generation_summary(&given), &error);
}

int nr_command_mlxdlss(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "stream") == 0)
        return run_stream(argc - 1, argv + 1);
    if (argc > 1 && strcmp(argv[1], "framegen-stream") == 0)
        return run_generation(argc - 1, argv + 1);
    if (argc < 2 || (strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0)) {
        nr_say("of MLX-DLSS's commands there are stream and framegen-stream; for files, see nr-client video");
        return NR_EXIT_USAGE;
    }
    nr_print_usage(stdout,
                   "Usage: nr-client mlxdlss stream MODEL --width W --height H [OPTIONS]\n"
                   "       nr-client mlxdlss framegen-stream --weights FILE --width W --height H [OPTIONS]\n"
                   "Stands in for MLX-DLSS's two streams, also when run through a link named mlxdlss.\n"
                   "Each has its own --help. Every failure exits with status 2.",
                   "ln -s \"$(command -v nr-client)\" ~/.local/bin/mlxdlss\n"
                   "nr-client mlxdlss stream --help");
    return nr_program_end(0, NULL);
}
