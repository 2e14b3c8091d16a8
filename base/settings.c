#include "base/settings.h"

#include "base/util.h"

#include <math.h>
#include <stdio.h>

#define AT(field) offsetof(nr_settings, field)
#define WORDS(...) .words = ((const char *const[]){__VA_ARGS__, NULL})
#define V1 .in_version_1 = true

/* Batch records keep this order, so add rows and never move them. */
const nr_setting nr_setting_table[] = {
    {"profile", NR_CHOICE, NR_PER_FRAME, AT(profile), WORDS("standard", "natural", "cinematic", "neutral"),
     .help = "a preset of the style, the local tone and the local structure"},
    {"style_index", NR_INTEGER, NR_PER_FRAME, AT(controls.style), .high = 255, .builtin = NR_USED_BY_GRADE,
     V1, .help = "the network's style; 1 (natural) and 2 (cinematic) also grade the colours"},
    {"local_tone", NR_FLOAT, NR_PER_FRAME, AT(controls.tone), .low = -16, .high = 16, .initial = 1,
     .builtin = NR_USED_BY_GRADE, V1, .help = "how much the lighting changes"},
    {"local_structure", NR_FLOAT, NR_PER_FRAME, AT(controls.structure), .low = -16, .high = 16, .initial = 1,
     V1,
     .help = "how much the detail changes; for the built-in model, how much noise it removes: 1 is what it "
             "finds, and 2 is twice that"},
    {"auto_mask", NR_FLAG, NR_PER_FRAME, AT(controls.auto_mask), .builtin = NR_IGNORED, V1,
     .help = "let the network find skin, and give it a strength of its own"},
    {"skin_structure", NR_FLOAT, NR_PER_FRAME, AT(controls.skin), .low = -16, .high = 16, .initial = -1,
     .builtin = NR_IGNORED, V1,
     .help = "with --auto-mask, the local structure of skin; below 0, the same as elsewhere"},
    {"intensity", NR_FLOAT, NR_PER_FRAME, AT(controls.intensity), .low = -16, .high = 16, .initial = 1, V1,
     .help = "how much of the effect to keep: 0 returns the input, and 1 or more is all of it"},

    {"motion", NR_CHOICE, NR_PER_STREAM, AT(stream.motion), WORDS("auto", "zero"), V1},
    {"scene_cut", NR_FLOAT, NR_PER_STREAM, AT(stream.scene_cut), .high = 1, .initial = 0.3F, V1,
     .help = "how much a frame must differ from the last to begin a new shot; 0 finds no cuts"},
    {"warmup", NR_INTEGER, NR_PER_STREAM, AT(stream.warmup), .high = 16, .initial = 4, V1,
     .help = "extra renders of a shot's first frame, so that it starts settled; a live session has none "
             "unless asked"},
    {"passes", NR_INTEGER, NR_PER_STREAM, AT(stream.passes), .low = 1, .high = 8, .initial = 1, V1,
     .help = "how many times each frame goes through the network"},
    {"processing_scale", NR_FLOAT, NR_PER_STREAM, AT(stream.scale), .low = 0.25, .high = 4, .initial = 1, V1,
     .help = "resize what the network sees, but not the result; less is faster"},
    {"detail_strength", NR_FLOAT, NR_PER_STREAM, AT(stream.detail_strength), .high = 8, .initial = 1, V1,
     .help = "multiplies the fine part of the network's change"},
    {"colour_strength", NR_FLOAT, NR_PER_STREAM, AT(stream.colour_strength), .high = 8, .initial = 1, V1,
     .help = "multiplies the broad part of the network's change: its light and colour"},
    {"transfer_strength", NR_FLOAT, NR_PER_STREAM, AT(stream.transfer_strength), .high = 8, .initial = 1, V1,
     .help = "multiplies the change to a linear or HDR picture"},
    {"paper_white", NR_FLOAT, NR_PER_STREAM, AT(stream.paper_white), .low = 1, .high = 10000,
     .initial = NR_USUAL_PAPER_WHITE, V1,
     .help = "the nits that the network sees as white in an HDR picture; 203 is 1 in linear light"},
    {"black_bars", NR_CHOICE, NR_PER_STREAM, AT(stream.bars), WORDS("keep", "render"), V1,
     .help = "leave letterbox bars as they are, or render them with the picture"},
    {"view", NR_CHOICE, NR_PER_STREAM, AT(stream.view),
     WORDS("result", "side-by-side", "split", "difference", "flow", "confidence", "mask"), V1,
     .help = "show the result, compare it with the input, or show the motion, the trust in it or the mask"},
    {"interpolate", NR_INTEGER, NR_PER_STREAM, AT(stream.interpolate), .low = 1, .high = NR_MAX_INTERPOLATION,
     .initial = 1, .help = "multiply the frame rate, by making frames between the frames"},
    {"no_render", NR_FLAG, NR_PER_STREAM, AT(stream.no_render),
     .help = "leave the frames as they are, and only make those between them"},
    {"blend_scale", NR_FLOAT, NR_PER_STREAM, AT(stream.blend_scale), .low = -1, .high = 16, .initial = -1},
    {"padding", NR_CHOICE, NR_PER_STREAM, AT(stream.padding), WORDS("vendor", "least")},
    {"mask_is_skin", NR_FLAG, NR_PER_STREAM, AT(stream.mask_is_skin), .builtin = NR_IGNORED,
     .help = "keep --auto-mask on beside a mask, whose blue then says where the skin is"},
    {"strict_mask", NR_FLAG, NR_PER_STREAM, AT(stream.strict_mask),
     .help = "keep the processing scale and the strengths from spreading a change to where the mask is 0"},
    {0},
};

_Static_assert(NR_COUNT(nr_setting_table) <= NR_MAX_SETTINGS, "changes have a bit for each row");

const nr_setting *nr_setting_find(const char *key)
{
    NR_FOR_SETTINGS (row)
        if (strcmp(row->key, key) == 0)
            return row;
    return NULL;
}

nr_setting_name nr_setting_spelt(const nr_setting *row, char separator)
{
    nr_setting_name name;
    snprintf(name.text, sizeof name.text, "%s", row->key);
    for (char *c = name.text; (c = strchr(c, '_')); c++)
        *c = separator;
    return name;
}

double nr_setting_get(const nr_setting *row, const nr_settings *settings)
{
    const void *field = (const char *)settings + row->offset;
    if (row->type == NR_FLOAT)
        return *(const float *)field;
    return row->type == NR_FLAG ? *(const bool *)field : *(const uint32_t *)field;
}

static void set(const nr_setting *row, nr_settings *settings, double value)
{
    void *field = (char *)settings + row->offset;
    if (row->type == NR_FLOAT)
        *(float *)field = (float)value;
    else if (row->type == NR_FLAG)
        *(bool *)field = value != 0;
    else
        *(uint32_t *)field = (uint32_t)value;
}

cJSON *nr_setting_json(const nr_setting *row, const nr_settings *settings)
{
    double value = nr_setting_get(row, settings);
    if (row->type == NR_CHOICE)
        return cJSON_CreateString(row->words[(int)value]);
    if (row->type == NR_FLAG)
        return cJSON_CreateBool(value != 0);
    return row->type == NR_FLOAT ? nr_json_float((float)value) : cJSON_CreateNumber(value);
}

static nr_settings initial_settings(void)
{
    nr_settings settings = {0};
    NR_FOR_SETTINGS (row)
        set(row, &settings, row->initial);
    return settings;
}

nr_controls nr_profile_controls(nr_profile profile)
{
    nr_controls controls = initial_settings().controls;
    controls.style = profile == NR_PROFILE_NATURAL ? 1 : profile == NR_PROFILE_CINEMATIC ? 2 : 0;
    if (profile == NR_PROFILE_NEUTRAL)
        controls.tone = controls.structure = 0;
    return controls;
}

nr_stream_settings nr_default_stream_settings(bool live)
{
    nr_stream_settings settings = initial_settings().stream;
    if (live)
        settings.warmup = 0;
    return settings;
}

nr_stream_settings nr_bare_stream_settings(void)
{
    nr_stream_settings bare = nr_default_stream_settings(true);
    bare.motion = NR_MOTION_ZERO;
    bare.scene_cut = 0;
    bare.bars = NR_BARS_RENDER;
    return bare;
}

static double highest(const nr_setting *row)
{
    int last = 0;
    while (row->words && row->words[last + 1])
        last++;
    return row->type == NR_CHOICE ? last : row->type == NR_FLAG ? 1 : row->high;
}

static int check(const nr_settings *settings, nr_setting_scope scope, nr_error *error)
{
    NR_FOR_SETTINGS (row) {
        double value = nr_setting_get(row, settings);
        if (row->scope == scope && !(value >= (float)row->low && value <= (float)highest(row)))
            return nr_fail(error, -EINVAL, "%s %g is outside %g to %g", nr_setting_spelt(row, ' ').text,
                           value, row->low, highest(row));
    }
    return 0;
}

int nr_controls_check(const nr_controls *controls, nr_error *error)
{
    return check(&(nr_settings){.controls = *controls}, NR_PER_FRAME, error);
}

int nr_stream_settings_check(const nr_stream_settings *settings, nr_size size, nr_error *error)
{
    if (check(&(nr_settings){.stream = *settings}, NR_PER_STREAM, error) ||
        nr_size_check(size, "frame", error))
        return -EINVAL;
    if (settings->no_render && settings->view != NR_VIEW_RESULT)
        return nr_fail(error, -EINVAL, "a view shows what rendering does, so it cannot go with no render");
    return nr_size_check(nr_processing_size(settings, size), "frame, after the processing scale,", error);
}

bool nr_is_graded(const nr_controls *controls)
{
    return controls->style == 1 || controls->style == 2;
}

uint32_t nr_render_passes(const nr_stream_settings *settings)
{
    return settings->no_render ? 0 : settings->passes;
}

static uint32_t scaled(uint32_t side, float scale)
{
    return (uint32_t)fmax(round((double)side * scale), 1);
}

nr_size nr_processing_size(const nr_stream_settings *settings, nr_size size)
{
    enum { LEAST_HALVED_SIDE = 360 };
    if (settings->no_render)
        return NR_MIN(size.width, size.height) < LEAST_HALVED_SIDE
                   ? size
                   : (nr_size){size.width / 2, size.height / 2};
    return (nr_size){scaled(size.width, settings->scale), scaled(size.height, settings->scale)};
}

static uint64_t bit_of(const nr_setting *row)
{
    return (uint64_t)1 << (row - nr_setting_table);
}

void nr_change(nr_setting_changes *changes, const nr_setting *row, double value)
{
    set(row, &changes->values, value);
    changes->given |= bit_of(row);
}

bool nr_is_given(const nr_setting_changes *changes, const nr_setting *row)
{
    return changes->given & bit_of(row);
}

static nr_settings changed(nr_settings settings, const nr_setting_changes *changes)
{
    NR_FOR_SETTINGS (row)
        if (nr_is_given(changes, row))
            set(row, &settings, nr_setting_get(row, &changes->values));
    return settings;
}

nr_controls nr_controls_changed(nr_controls controls, const nr_setting_changes *changes)
{
    if (nr_is_given(changes, nr_setting_find("profile")))
        controls = nr_profile_controls(changes->values.profile);
    return changed((nr_settings){.controls = controls}, changes).controls;
}

nr_stream_settings nr_stream_settings_changed(nr_stream_settings settings, const nr_setting_changes *changes)
{
    return changed((nr_settings){.stream = settings}, changes).stream;
}

nr_setting_changes nr_changes_to(const nr_controls *controls, const nr_stream_settings *stream)
{
    const nr_settings initial = initial_settings();
    nr_setting_changes changes = {.values = {.controls = controls ? *controls : initial.controls,
                                             .stream = stream ? *stream : initial.stream}};
    NR_FOR_SETTINGS (row)
        if ((row->scope == NR_PER_FRAME ? controls != NULL : stream != NULL) &&
            (row->in_version_1 || nr_setting_get(row, &changes.values) != nr_setting_get(row, &initial)))
            changes.given |= bit_of(row);
    return changes;
}

void nr_changes_to_json(cJSON *object, const nr_setting_changes *changes, nr_setting_scope scope)
{
    NR_FOR_SETTINGS (row) {
        if (object && row->scope == scope && nr_is_given(changes, row)) {
            cJSON_DeleteItemFromObjectCaseSensitive(object, row->key);
            nr_json_add(object, row->key, nr_setting_json(row, &changes->values));
        }
    }
}

bool nr_builtin_ignores(const nr_setting_changes *changes, const nr_setting *row, const nr_controls *controls)
{
    if (!nr_is_given(changes, row) || row->builtin == NR_USED)
        return false;
    /* Style 0 is how a grade is switched off. */
    bool is_no_style = row->offset == AT(controls.style) && controls->style == 0;
    return row->builtin == NR_IGNORED || !(nr_is_graded(controls) || is_no_style);
}
