#include "media/stream_options.h"

#include "base/program.h"
#include "base/util.h"

#include <stdlib.h>

/* Reads a choice, or one of FFmpeg's other names for it. */
static bool read_colour_choice(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    static const char *const synonyms[][2] = {
        {"601", "bt601"},       {"smpte170m", "bt601"},   {"bt470bg", "bt601"}, {"709", "bt709"},
        {"2020", "bt2020"},     {"bt2020nc", "bt2020"},   {"tv", "limited"},    {"pc", "full"},
        {"sdr", "srgb"},        {"iec61966-2-1", "srgb"}, {"smpte2084", "pq"},  {"arib-std-b67", "hlg"},
        {"smpte432", "p3"},     {"display-p3", "p3"},     {"ap1", "acescg"},    {"ap0", "aces"},
        {"aces2065-1", "aces"},
    };
    for (size_t i = 0; i < NR_COUNT(synonyms); i++)
        if (strcasecmp(text, synonyms[i][0]) == 0)
            text = synonyms[i][1];
    return nr_read_choice(option, text, field, wanted);
}

/* The curves of BT.601, BT.709 and BT.2020 are all SDR. */
static bool read_transfer(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    static const char *const sdr[] = {"bt709", "bt601", "smpte170m", "bt1886", "bt2020-10", "bt2020-12"};
    for (size_t i = 0; i < NR_COUNT(sdr); i++)
        if (strcasecmp(text, sdr[i]) == 0)
            text = "srgb";
    return read_colour_choice(option, text, field, wanted);
}

static bool read_motion(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    nr_stream_options *options = field;
    const nr_setting *row = nr_setting_find("motion");
    options->guides[NR_MOTION].path = NULL;
    options->motion_given = true;
    if (nr_setting_read(row, text, &options->changes, NULL))
        return true;
    nr_change(&options->changes, row, NR_MOTION_ZERO);
    return nr_read_text(option, text, &options->guides[NR_MOTION].path, wanted);
}

static bool read_color_strength(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    (void)option;
    return nr_setting_read(nr_setting_find("colour_strength"), text, field, wanted);
}

#define AT(field) offsetof(nr_stream_options, field)

const nr_option nr_raw_options[] = {
    {"--raw", "rgb24|rgba|rgb48le|rgbf32le", nr_read_choice, AT(raw),
     .help = "read and write frames of this format with no header, instead of Y4M", .low = NR_RAW_RGB24},
    {"--size", "WxH", nr_read_size, AT(size), .help = "the size of the raw frames"},
    {"--input-rate", "FPS", nr_read_rate, AT(input_rate),
     .help = "the input's frames a second, which --fps needs (default: as the Y4M header says)"},
    {0},
};

const nr_option nr_yuv_options[] = {
    {"--matrix", "bt601|bt709|bt2020", read_colour_choice, AT(matrix),
     .help = "how YUV turns into RGB (default: as the input says, or else bt601 up to 576 lines and bt709 "
             "above)"},
    {"--range", "limited|full", read_colour_choice, AT(range),
     .help = "the range of YUV (default: as the input says, or else limited)"},
    {0},
};

const nr_option nr_colour_options[] = {
    {"--transfer", "srgb|linear|pq|hlg", read_transfer, AT(transfer),
     .help = "the input's curve; srgb stands for any SDR one (default: as the input says, or else srgb)"},
    {"--primaries", "bt709|bt2020|p3|acescg|aces", read_colour_choice, AT(primaries),
     .help = "the input's primaries (default: as the input says, or else bt2020 for pq and hlg, and bt709)"},
    {"--premultiplied", NULL, nr_read_switch, AT(premultiplied),
     .help = "the input's colour has been multiplied by its alpha"},
    {0},
};

const nr_option nr_rate_options[] = {
    {"--fps", "RATE", nr_read_rate, AT(output_rate),
     .help = "make frames for this constant rate, such as 60, 59.94 or 60000/1001"},
    {"--slow-motion", NULL, nr_read_switch, AT(slow_motion),
     .help = "let --interpolate make the video so many times longer, and keep its rate"},
    {0},
};

const nr_option nr_motion_options[] = {
    {"--motion", "auto|zero|FILE", read_motion, 0,
     .help =
         "estimate the motion between frames (the default), assume none, or read it from a file of f32 pairs "
         "that point from each pixel to where it was"},
    {"--first-index", "N", nr_read_count, AT(first_index),
     .help = "the first frame's index, which seeds the network's noise", .high = UINT32_MAX},
    {"--color-strength", "X", read_color_strength, AT(changes)},
    {0},
};

const nr_option nr_guide_file_options[] = {
    {"--mask", "FILE", nr_read_text, AT(guides[NR_MASK].path),
     .help = "where to apply the effect: three f32 values a pixel, which multiply the intensity, the tone "
             "and the "
             "structure; for each frame, or once for all"},
    {"--mask-size", "WxH", nr_read_size, AT(guides[NR_MASK].size),
     .help = "the mask's size, if it is not the frame's"},
    {"--mask-rect", "X,Y,WxH", nr_read_rect, AT(guides[NR_MASK].rect),
     .help = "use only this part of the mask"},

    {"--motion-format", "pixel|uv", nr_read_choice, AT(reprojection.units),
     .help = "whether the motion is in pixels (the default), or in fractions of the picture"},
    {"--motion-scale", "X,Y", nr_read_pair, AT(reprojection.scale),
     .help = "multiplies motion that is in pixels; -1 reverses an axis"},
    {"--motion-size", "WxH", nr_read_size, AT(guides[NR_MOTION].size),
     .help = "the motion's size, if it is not the frame's"},
    {"--motion-rect", "X,Y,WxH", nr_read_rect, AT(guides[NR_MOTION].rect),
     .help = "use only this part of the motion"},
    {"--jitter", "FILE", nr_read_text, AT(jitter),
     .help = "a renderer's camera jitter, as an f32 pair for each frame: the previous frame's minus its own"},
    {"--confidence", "FILE", nr_read_text, AT(guides[NR_CONFIDENCE].path),
     .help = "how far to trust earlier frames: an f32 from 0 to 1 a pixel; for each frame, or once for all"},
    {"--confidence-size", "WxH", nr_read_size, AT(guides[NR_CONFIDENCE].size),
     .help = "the confidence's size, if it is not the frame's"},
    {"--depth", "FILE", nr_read_text, AT(guides[NR_DEPTH].path),
     .help = "an f32 depth a pixel for each frame, for --depth-mode closest-depth"},
    {"--depth-mode", "unused|closest-depth", nr_read_choice, AT(reprojection.depth_mode),
     .help = "closest-depth moves an edge with its foreground (default unused)"},
    {"--depth-inverted", NULL, nr_read_switch, AT(reprojection.depth_inverted),
     .help = "a larger depth is closer"},
    {"--depth-size", "WxH", nr_read_size, AT(guides[NR_DEPTH].size),
     .help = "the depth's size, if it is not the frame's"},
    {0},
};

const nr_option nr_mask_search_options[] = {
    {"--mask-from", "none|people|faces|background", nr_read_choice, AT(mask_search.kind),
     .help = "find these in each frame, and apply the effect only there; make masks sets it up"},
    {"--mask-model", "PATH|NAME", nr_read_text, AT(mask_search.model),
     .help = "find them with this ONNX model: a file, a folder, or OWNER/MODEL on Hugging Face"},
    {"--mask-classes", "A,B", nr_read_text, AT(mask_search.classes),
     .help = "the labels or numbers of that model's classes that count (default: by their labels)"},
    {0},
};

const nr_option nr_message_options[] = {
    {"--quiet", NULL, nr_read_switch, AT(quiet), .help = "print warnings and errors only"},
    {0},
};

nr_stream_options nr_default_stream_options(void)
{
    return (nr_stream_options){.matrix = NR_NOT_GIVEN,
                               .range = NR_NOT_GIVEN,
                               .transfer = NR_NOT_GIVEN,
                               .primaries = NR_NOT_GIVEN,
                               .reprojection = nr_default_reprojection()};
}

/* The others also decide how the motion and the cuts are found. */
static bool is_only_for_rendering(const nr_setting *row)
{
    static const char *const keys[] = {"warmup",          "passes",     "detail_strength",
                                       "colour_strength", "view",       "transfer_strength",
                                       "mask_is_skin",    "strict_mask"};
    for (size_t i = 0; i < NR_COUNT(keys); i++)
        if (strcmp(row->key, keys[i]) == 0)
            return true;
    return row->scope == NR_PER_FRAME;
}

static int check_interpolation(const nr_stream_options *options, nr_error *error)
{
    const nr_cadence_options cadence = nr_stream_cadence(options);
    if (cadence.slow_motion && cadence.factor == 1)
        return nr_fail(error, -EINVAL, "--slow-motion needs to know how much slower, as in --interpolate 4");
    if (!nr_stream_settings_of(options, false).no_render)
        return 0;
    if (!nr_changes_cadence(&cadence))
        return nr_fail(error, -EINVAL, "--no-render leaves nothing to do without --interpolate or --fps");
    NR_FOR_SETTINGS (row)
        if (nr_is_given(&options->changes, row) && is_only_for_rendering(row))
            return nr_fail(error, -EINVAL, "--%s is for rendering, so it cannot go with --no-render",
                           nr_setting_spelt(row, '-').text);
    if (options->guides[NR_MASK].path)
        return nr_fail(error, -EINVAL, "--mask is for rendering, so it cannot go with --no-render");
    return 0;
}

static int check_mask_search(const nr_stream_options *options, nr_error *error)
{
    const nr_mask_search *search = &options->mask_search;
    if (search->classes && !search->model)
        return nr_fail(error, -EINVAL, "--mask-classes needs --mask-model");
    if (search->model && !search->kind)
        return nr_fail(error, -EINVAL, "--mask-model needs --mask-from, to know what to find");
    if (search->kind && options->guides[NR_MASK].path)
        return nr_fail(error, -EINVAL, "give --mask or --mask-from, not both");
    if (search->kind && nr_stream_settings_of(options, false).no_render)
        return nr_fail(error, -EINVAL, "--mask-from is for rendering, so it cannot go with --no-render");
    return 0;
}

int nr_stream_options_check(const nr_stream_options *options, nr_error *error)
{
    const nr_reprojection *how = &options->reprojection;
    if (options->raw && !options->size.width)
        return nr_fail(error, -EINVAL, "--raw needs the frames' size: --size WxH");
    if (!options->raw && options->size.width)
        return nr_fail(error, -EINVAL, "--size goes with --raw; a Y4M stream gives its own size");
    if (how->units == NR_MOTION_UV && (options->jitter || how->scale[0] != 1 || how->scale[1] != 1))
        return nr_fail(error, -EINVAL, "--motion-scale and --jitter apply to --motion-format pixel only");
    if (how->depth_mode == NR_DEPTH_CLOSEST && !options->guides[NR_DEPTH].path)
        return nr_fail(error, -EINVAL, "--depth-mode closest-depth needs --depth FILE");
    for (nr_guide guide = 0; guide < NR_GUIDE_COUNT; guide++) {
        const nr_guide_options *given = &options->guides[guide];
        if (!given->path && (given->size.width || given->rect.width))
            return nr_fail(error, -EINVAL, "the %s has a size or a rectangle, but no file",
                           nr_guide_name(guide));
    }
    return check_mask_search(options, error) ? -EINVAL : check_interpolation(options, error);
}

nr_controls nr_stream_controls(const nr_stream_options *options)
{
    return nr_controls_changed(nr_profile_controls(NR_PROFILE_STANDARD), &options->changes);
}

nr_format nr_stream_raw_format(const nr_stream_options *options)
{
    nr_sample_type type = options->raw == NR_RAW_RGBF32  ? NR_F32
                          : options->raw == NR_RAW_RGB48 ? NR_U16
                                                         : NR_U8;
    return (nr_format){.layout = options->raw == NR_RAW_RGBA ? NR_RGBA : NR_RGB,
                       .type = type,
                       .bits = 8 * (uint32_t)nr_sample_bytes(type)};
}

nr_stream_settings nr_stream_settings_of(const nr_stream_options *options, bool live)
{
    nr_stream_settings settings =
        nr_stream_settings_changed(nr_default_stream_settings(live), &options->changes);
    if (options->mask_search.kind != NR_FIND_NOTHING)
        settings.mask_is_skin = settings.strict_mask = true;
    return settings;
}

nr_cadence_options nr_stream_cadence(const nr_stream_options *options)
{
    return (nr_cadence_options){nr_stream_settings_of(options, false).interpolate, options->output_rate,
                                options->slow_motion};
}

void nr_stream_override_format(const nr_stream_options *options, nr_format *format)
{
    if (options->transfer != NR_NOT_GIVEN)
        format->transfer = (nr_transfer)options->transfer;
    if (options->primaries != NR_NOT_GIVEN)
        format->primaries = (nr_primaries)options->primaries;
    if (options->matrix != NR_NOT_GIVEN)
        format->matrix = (nr_matrix)options->matrix;
    if (options->range != NR_NOT_GIVEN)
        format->range = (nr_range)options->range;
}

void nr_warn_of_idle_model(const nr_stream_options *options, const char *model)
{
    const nr_cadence_options cadence = nr_stream_cadence(options);
    if (model && !nr_changes_cadence(&cadence))
        nr_say("warning: --interpolation-model has no effect without --interpolate or --fps");
}

void nr_announce_builtin(const nr_stream_options *options)
{
    if (nr_stream_settings_of(options, false).no_render)
        return;
    if (!options->quiet)
        nr_say("the built-in model removes noise; NVIDIA's look needs your own --model nvngx_dlssnr.dll");
    nr_controls controls = nr_stream_controls(options);
    NR_FOR_SETTINGS (row)
        if (nr_builtin_ignores(&options->changes, row, &controls))
            nr_say("warning: the built-in model ignores --%s", nr_setting_spelt(row, '-').text);
}
