#include "protocol/names.h"

const char *const nr_layout_names[] = {"rgb", "rgba", "grey", "yuv", "yuva", NULL};
const char *const nr_sample_names[] = {"u8", "u16", "f16", "f32", NULL};
const char *const nr_siting_names[] = {"centre", "left", "top-left", NULL};
const char *const nr_matrix_names[] = {"bt601", "bt709", "bt2020", NULL};
const char *const nr_range_names[] = {"limited", "full", NULL};
const char *const nr_transfer_names[] = {"srgb", "linear", "pq", "hlg", NULL};
const char *const nr_primaries_names[] = {"bt709", "bt2020", "p3", "acescg", NULL};
const char *const nr_missing_motion_names[] = {"auto", "zero", NULL};
const char *const nr_bars_names[] = {"keep", "render", NULL};
const char *const nr_view_names[] = {"result", "side-by-side", "split", "difference",
                                     "flow",   "confidence",   NULL};
const char *const nr_profile_names[] = {"standard", "natural", "cinematic", "neutral", NULL};
const char *const nr_guide_keys[] = {"motion", "depth", "mask", "confidence", NULL};
const char *const nr_units_names[] = {"pixel", "uv", NULL};
const char *const nr_depth_mode_names[] = {"unused", "closest-depth", NULL};
const char *const nr_reset_names[] = {"none", "first-frame", "requested", "size", "index", "scene-cut", NULL};
const char *const nr_strength_keys[] = {"local_tone", "local_structure", "skin_structure", "intensity", NULL};

/* Three horizontal shifts for each vertical one. */
static const char *const subsampling_names[] = {"444", "422", "411", "440", "420", "410", NULL};

const char *nr_subsampling_name(const nr_format *format)
{
    return subsampling_names[3 * format->chroma_shift_y + format->chroma_shift_x];
}

nr_format nr_get_format(nr_fields *colour)
{
    nr_require(colour, "layout");
    nr_format format = {.layout = nr_get_choice(colour, "layout", NR_RGB, nr_layout_names)};
    format.type = nr_get_choice(colour, "sample", NR_U8, nr_sample_names);
    format.bits = (uint32_t)nr_get_count(colour, "bits", 8 * nr_sample_bytes(format.type), 8, 32);
    format.premultiplied = nr_get_flag(colour, "premultiplied", false);
    format.siting = nr_get_choice(colour, "siting", NR_SITING_LEFT, nr_siting_names);
    format.matrix = nr_get_choice(colour, "matrix", NR_BT709, nr_matrix_names);
    format.range = nr_get_choice(colour, "range", NR_RANGE_LIMITED, nr_range_names);
    format.transfer = nr_get_choice(colour, "transfer", NR_SDR, nr_transfer_names);
    format.primaries = nr_get_choice(colour, "primaries", NR_PRIMARIES_BT709, nr_primaries_names);
    uint32_t subsampling = (uint32_t)nr_get_choice(colour, "subsampling", 0, subsampling_names);
    format.chroma_shift_x = subsampling % 3;
    format.chroma_shift_y = subsampling / 3;
    if (!*colour->status)
        *colour->status = nr_format_check(&format, colour->error);
    return format;
}

static float get_strength(nr_fields *open, const char *key)
{
    return (float)nr_get_number(open, key, 1, 0, NR_MAX_STRENGTH);
}

nr_stream_settings nr_get_stream_settings(nr_fields *open, nr_size size, bool live)
{
    nr_stream_settings t = nr_default_stream_settings(live);
    t.motion = nr_get_choice(open, "motion", (int)t.motion, nr_missing_motion_names);
    t.scene_cut = (float)nr_get_number(open, "scene_cut", t.scene_cut, 0, 1);
    t.warmup = (uint32_t)nr_get_count(open, "warmup", t.warmup, 0, NR_MAX_WARMUP);
    t.passes = (uint32_t)nr_get_count(open, "passes", t.passes, 1, NR_MAX_PASSES);
    t.scale = (float)nr_get_number(open, "processing_scale", t.scale, NR_LEAST_SCALE, NR_MOST_SCALE);
    t.detail_strength = get_strength(open, "detail_strength");
    t.colour_strength = get_strength(open, "colour_strength");
    t.transfer_strength = get_strength(open, "transfer_strength");
    t.paper_white = (float)nr_get_number(open, "paper_white", t.paper_white, 1, NR_MAX_NITS);
    t.bars = nr_get_choice(open, "black_bars", (int)t.bars, nr_bars_names);
    t.view = nr_get_choice(open, "view", (int)t.view, nr_view_names);
    if (!*open->status)
        *open->status = nr_stream_settings_check(&t, size, open->error);
    return t;
}
