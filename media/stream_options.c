#include "media/stream_options.h"

#include "base/util.h"

#include <stdlib.h>

/* Reads a choice, or one of FFmpeg's other names for it. */
static bool read_colour_choice(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    static const char *const synonyms[][2] = {
        {"601", "bt601"},   {"smpte170m", "bt601"},   {"bt470bg", "bt601"}, {"709", "bt709"},
        {"2020", "bt2020"}, {"bt2020nc", "bt2020"},   {"tv", "limited"},    {"pc", "full"},
        {"sdr", "srgb"},    {"iec61966-2-1", "srgb"}, {"smpte2084", "pq"},  {"arib-std-b67", "hlg"},
        {"smpte432", "p3"}, {"display-p3", "p3"},     {"ap1", "acescg"},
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
    bool estimates = strcasecmp(text, "auto") == 0;
    options->settings.motion = estimates ? NR_MOTION_AUTO : NR_MOTION_ZERO;
    options->guides[NR_MOTION].path = NULL;
    options->motion_given = true;
    return estimates || strcasecmp(text, "zero") == 0 ||
           nr_read_text(option, text, &options->guides[NR_MOTION].path, wanted);
}

static bool read_on(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    bool on;
    *(int *)field = true;
    return nr_read_switch(option, text, &on, wanted);
}

#define AT(field) offsetof(nr_stream_options, field)
#define CONTROL .low = -NR_MAX_CONTROL, .high = NR_MAX_CONTROL

const nr_option nr_stream_option_table[] = {
    {"--raw", "rgb24|rgba|rgb48le|rgbf32le", nr_read_choice, AT(raw),
     .help = "headerless frames instead of Y4M", .low = NR_RAW_RGB24},
    {"--size", "WxH", nr_read_size, AT(size), .help = "of raw frames"},
    {"--premultiplied", NULL, nr_read_switch, AT(premultiplied),
     .help = "the colour has been multiplied by alpha"},
    {"--mask", "FILE", nr_read_text, AT(guides[NR_MASK].path),
     .help = "f32 intensity, tone and structure; for each frame, or one for all"},
    {"--mask-size", "WxH", nr_read_size, AT(guides[NR_MASK].size), .help = "default: the frame's"},
    {"--mask-rect", "X,Y,WxH", nr_read_rect, AT(guides[NR_MASK].rect), .help = "the part of it to use"},

    {"--motion-format", "pixel|uv", nr_read_choice, AT(reprojection.units), .help = "default pixel"},
    {"--motion-scale", "X,Y", nr_read_pair, AT(reprojection.scale), .help = "multiplies motion in pixels"},
    {"--motion-size", "WxH", nr_read_size, AT(guides[NR_MOTION].size), .help = "default: the frame's"},
    {"--motion-rect", "X,Y,WxH", nr_read_rect, AT(guides[NR_MOTION].rect), .help = "the part of it to use"},
    {"--jitter", "FILE", nr_read_text, AT(jitter),
     .help = "an f32 pair for each frame: the previous jitter minus its own"},
    {"--confidence", "FILE", nr_read_text, AT(guides[NR_CONFIDENCE].path),
     .help = "f32 trust in the history, 0 to 1; for each frame, or one for all"},
    {"--confidence-size", "WxH", nr_read_size, AT(guides[NR_CONFIDENCE].size),
     .help = "default: the frame's"},
    {"--depth", "FILE", nr_read_text, AT(guides[NR_DEPTH].path), .help = "f32 depth for each frame"},
    {"--depth-mode", "unused|closest-depth", nr_read_choice, AT(reprojection.depth_mode),
     .help = "closest-depth moves an edge with its foreground (default unused)"},
    {"--depth-inverted", NULL, nr_read_switch, AT(reprojection.depth_inverted), .help = "larger is closer"},
    {"--depth-size", "WxH", nr_read_size, AT(guides[NR_DEPTH].size), .help = "default: the frame's"},
    {0},
};

const nr_option nr_look_option_table[] = {
    {"--matrix", "bt601|bt709|bt2020", read_colour_choice, AT(matrix),
     .help = "of YUV that does not say: bt601 up to 576 lines, bt709 above"},
    {"--range", "limited|full", read_colour_choice, AT(range), .help = "of YUV that does not say: limited"},
    {"--transfer", "srgb|linear|pq|hlg", read_transfer, AT(transfer),
     .help = "srgb, the default, stands for any SDR curve"},
    {"--primaries", "bt709|bt2020|p3|acescg", read_colour_choice, AT(primaries),
     .help = "default bt2020 for pq and hlg, else bt709"},
    {"--paper-white", "NITS", nr_read_number, AT(settings.paper_white),
     .help = "default 203, which is 1 in linear light", .low = 1, .high = NR_MAX_NITS},

    {"--profile", "standard|natural|cinematic|neutral", nr_read_choice, AT(controls.profile),
     .help = "sets the next three controls, unless they are given"},
    {"--style-index", "N", nr_read_count, AT(controls.values.style), .help = "default 0",
     .high = NR_MAX_STYLE},
    {"--local-tone", "X", nr_read_number, AT(controls.values.tone), .help = "default 1", CONTROL},
    {"--local-structure", "X", nr_read_number, AT(controls.values.structure), .help = "default 1", CONTROL},
    {"--auto-mask", NULL, read_on, AT(controls.auto_mask), .help = "let the network treat skin apart"},
    {"--skin-structure", "X", nr_read_number, AT(controls.values.skin),
     .help = "with --auto-mask (default: the local structure)", CONTROL},
    {"--intensity", "X", nr_read_number, AT(controls.values.intensity),
     .help = "0 returns the input, and 1 (default) the full effect", CONTROL},
    {"--detail-strength", "X", nr_read_number, AT(settings.detail_strength),
     .help = "of the fine part of the change; default 1", .high = NR_MAX_STRENGTH},
    {"--colour-strength", "X", nr_read_number, AT(settings.colour_strength),
     .help = "of its broad part; default 1", .high = NR_MAX_STRENGTH},
    {"--color-strength", "X", nr_read_number, AT(settings.colour_strength), .high = NR_MAX_STRENGTH},
    {"--transfer-strength", "X", nr_read_number, AT(settings.transfer_strength),
     .help = "of the change to a linear or HDR picture; default 1", .high = NR_MAX_STRENGTH},

    {"--motion", "auto|zero|FILE", read_motion, 0,
     .help = "default auto; a file has f32 pairs, from each pixel to where it was"},
    {"--scene-cut", "X", nr_read_number, AT(settings.scene_cut),
     .help = "the change in luma that drops the history; default 0.3, and 0 is off", .high = 1},
    {"--warmup", "N", nr_read_count, AT(settings.warmup),
     .help = "extra renders of a shot's first frame; default 4, or 0 if live", .high = NR_MAX_WARMUP},
    {"--passes", "N", nr_read_count, AT(settings.passes), .help = "times through the network; default 1",
     .low = 1, .high = NR_MAX_PASSES},
    {"--processing-scale", "X", nr_read_number, AT(settings.scale),
     .help = "of the size that the network sees; default 1", .low = NR_LEAST_SCALE, .high = NR_MOST_SCALE},
    {"--black-bars", "keep|render", nr_read_choice, AT(settings.bars), .help = "default keep"},
    {"--view", "result|side-by-side|split|difference|flow|confidence", nr_read_choice, AT(settings.view),
     .help = "default result"},
    {"--first-index", "N", nr_read_count, AT(first_index),
     .help = "the first frame's index, which seeds its noise", .high = UINT32_MAX},
    {0},
};

const nr_option nr_message_option_table[] = {
    {"--quiet", NULL, nr_read_switch, AT(quiet), .help = "print warnings and errors only"},
    {0},
};

nr_stream_options nr_default_stream_options(void)
{
    nr_stream_options options = {.matrix = NR_NOT_GIVEN,
                                 .range = NR_NOT_GIVEN,
                                 .transfer = NR_NOT_GIVEN,
                                 .primaries = NR_NOT_GIVEN,
                                 .reprojection = nr_default_reprojection(),
                                 .controls = nr_no_control_changes(),
                                 .settings = nr_default_stream_settings(false)};
    options.settings.warmup = UINT32_MAX;
    return options;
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
    return 0;
}

nr_controls nr_stream_controls(const nr_stream_options *options)
{
    return nr_controls_changed(nr_profile_controls(NR_PROFILE_STANDARD), &options->controls);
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
    nr_stream_settings settings = options->settings;
    if (settings.warmup == UINT32_MAX)
        settings.warmup = nr_default_stream_settings(live).warmup;
    return settings;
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
