#include "protocol/names.h"

#include "base/util.h"

const char *const nr_layout_names[] = {"rgb", "rgba", "grey", "yuv", "yuva", "bgra", NULL};
const char *const nr_sample_names[] = {"u8", "u16", "f16", "f32", NULL};
const char *const nr_siting_names[] = {"centre", "left", "top-left", NULL};
const char *const nr_matrix_names[] = {"bt601", "bt709", "bt2020", NULL};
const char *const nr_range_names[] = {"limited", "full", NULL};
const char *const nr_transfer_names[] = {"srgb", "linear", "pq", "hlg", NULL};
const char *const nr_primaries_names[] = {"bt709", "bt2020", "p3", "acescg", "aces", NULL};
const char *const nr_guide_keys[] = {"motion", "depth", "mask", "confidence", NULL};
const char *const nr_units_names[] = {"pixel", "uv", NULL};
const char *const nr_depth_mode_names[] = {"unused", "closest-depth", NULL};
const char *const nr_reset_names[] = {"none", "first-frame", "requested", "size", "index", "scene-cut", NULL};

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

cJSON *nr_format_json(const nr_format *format)
{
    const char *const words[][2] = {{"layout", nr_layout_names[format->layout]},
                                    {"sample", nr_sample_names[format->type]},
                                    {"subsampling", nr_subsampling_name(format)},
                                    {"siting", nr_siting_names[format->siting]},
                                    {"matrix", nr_matrix_names[format->matrix]},
                                    {"range", nr_range_names[format->range]},
                                    {"transfer", nr_transfer_names[format->transfer]},
                                    {"primaries", nr_primaries_names[format->primaries]}};
    cJSON *json = cJSON_CreateObject();
    bool whole = cJSON_AddNumberToObject(json, "bits", format->bits) &&
                 cJSON_AddBoolToObject(json, "premultiplied", format->premultiplied);
    for (size_t i = 0; whole && i < NR_COUNT(words); i++)
        whole = cJSON_AddStringToObject(json, words[i][0], words[i][1]);
    if (!whole)
        cJSON_Delete(json);
    return whole ? json : NULL;
}

static double get_setting(nr_fields *fields, const nr_setting *row)
{
    if (row->type == NR_FLAG)
        return nr_get_flag(fields, row->key, false);
    if (row->type == NR_CHOICE)
        return nr_get_choice(fields, row->key, 0, row->words);
    if (row->type == NR_INTEGER)
        return (double)nr_get_count(fields, row->key, 0, (uint64_t)row->low, (uint64_t)row->high);
    return nr_get_number(fields, row->key, 0, row->low, row->high);
}

nr_setting_changes nr_get_changes(nr_fields *fields, nr_setting_scope scope)
{
    nr_setting_changes changes = {0};
    NR_FOR_SETTINGS (row)
        if (row->scope == scope && nr_get(fields, row->key))
            nr_change(&changes, row, get_setting(fields, row));
    return changes;
}

nr_stream_settings nr_get_stream_settings(nr_fields *open, nr_size size, bool live)
{
    nr_setting_changes changes = nr_get_changes(open, NR_PER_STREAM);
    nr_stream_settings settings = nr_stream_settings_changed(nr_default_stream_settings(live), &changes);
    if (!*open->status)
        *open->status = nr_stream_settings_check(&settings, size, open->error);
    return settings;
}

static nr_uuid get_uuid(nr_fields *fields, const char *key)
{
    nr_uuid uuid = {""};
    nr_require(fields, key);
    const char *text = nr_get_text(fields, key, "");
    if (strlen(text) == sizeof uuid.text - 1 && !text[strspn(text, "0123456789abcdefABCDEF-")])
        memcpy(uuid.text, text, sizeof uuid.text);
    else
        nr_reject(fields, key, "32 hexadecimal digits with their four hyphens");
    return uuid;
}

nr_gpu_memory nr_get_gpu_memory(nr_fields *gpu)
{
    nr_require(gpu, "bytes");
    nr_require(gpu, "memory_type");
    nr_gpu_memory exported = {-1, .bytes = nr_get_count(gpu, "bytes", 0, 1, NR_MAX_COUNT)};
    exported.type = (uint32_t)nr_get_count(gpu, "memory_type", 0, 0, UINT32_MAX);
    exported.device = get_uuid(gpu, "device_uuid");
    exported.driver = get_uuid(gpu, "driver_uuid");
    nr_fields_finish(gpu);
    return exported;
}
