#include "clients/web/options.h"

#include "base/settings_text.h"
#include "base/text.h"
#include "base/util.h"

#include <stdlib.h>

#define DIGITS "0123456789"
#define WORDS(...) .words = ((const char *const[]){__VA_ARGS__, NULL})

// clang-format off
#define FORMATS(X)                                                                         \
    X("mp4", "video/mp4") X("mkv", "video/x-matroska") X("mov", "video/quicktime")         \
    X("webm", "video/webm") X("m4v", "video/mp4") X("avi", "video/x-msvideo")              \
    X("ts", "video/mp2t") X("y4m", "video/x-yuv4mpeg") X("nut", "video/x-nut")             \
    X("gif", "image/gif") X("png", "image/png") X("apng", "image/apng")                    \
    X("jpg", "image/jpeg") X("jpeg", "image/jpeg") X("webp", "image/webp")                 \
    X("avif", "image/avif") X("heic", "image/heic") X("tif", "image/tiff")                 \
    X("tiff", "image/tiff") X("bmp", "image/bmp") X("exr", "image/x-exr")
// clang-format on
#define EXTENSION(extension, type) extension,
#define MEDIA_TYPE(extension, type) type,
static const char *const extensions[] = {FORMATS(EXTENSION) NULL}, *const media_types[] = {
                                                                       FORMATS(MEDIA_TYPE)};

/* Flags of nr-client video, in the form of the table's rows. To offer another, add it here and in
 * page/output.js. One that changes the picture, such as a mask, must also be applied by render_frame() in
 * preview.c. */
static const nr_setting job_options[] = {
    {"extension", NR_CHOICE, .words = extensions, .help = "the result's format"},
    {"quality", NR_CHOICE, .initial = 2, WORDS("low", "medium", "high", "lossless"),
     .help = "how much the encoder keeps"},
    {"encoder", NR_CHOICE,
     WORDS("libx264", "libx265", "libvpx-vp9", "libaom-av1", "ffv1", "prores", "prores-proxy", "prores-lt",
           "prores-422", "prores-hq", "prores-4444", "prores-4444xq"),
     .help = "the video encoder"},
    {"drop_unfit", NR_FLAG,
     .help =
         "leave out the alpha, pages, sound or subtitles that the format cannot hold, rather than refuse"},
    {"fps", NR_FLOAT, .low = 1, .high = 1000,
     .help = "make frames for this constant rate, such as 60 or 59.94"},
    {"slow_motion", NR_FLAG, .help = "make the video so many times longer, and keep its rate"},
    {"start", NR_FLOAT, .high = 1e6, .help = "begin at this many seconds"},
    {"end", NR_FLOAT, .high = 1e6, .help = "stop at this many seconds from the file's start"},
    {"duration", NR_FLOAT, .high = 1e6, .help = "stop after this many seconds"},
    {"mask_from", NR_CHOICE, WORDS(NR_MASK_KIND_WORDS),
     .help = "find these in each frame, and apply the effect only there; make masks sets it up"},
    {"checkpoint", NR_FLOAT, .high = 1e6, .initial = 10,
     .help = "the most seconds of work that a restart loses"},
    {0},
};

_Static_assert(NR_MAX_SETTINGS + NR_COUNT(job_options) <= NR_MOST_WEB_OPTIONS, "all can be given at once");

const char *nr_media_type_of(const char *extension)
{
    for (size_t i = 0; extensions[i]; i++)
        if (strcmp(extensions[i], extension) == 0)
            return media_types[i];
    return NULL;
}

static bool read_word(const nr_setting *row, const char *text, nr_web_option *option, nr_error *wanted)
{
    nr_error_set(wanted, "one of");
    for (const char *const *word = row->words; *word; word++) {
        if (strcasecmp(*word, text) == 0)
            return snprintf(option->value, sizeof option->value, "%s", *word) > 0;
        nr_append(wanted->message, sizeof wanted->message, "%s %s", word == row->words ? "" : ",", *word);
    }
    return false;
}

/* The digits are kept as they are, since a float could not hold a time late in a film. A rate may be a ratio.
 */
static bool read_decimal(const nr_setting *row, const char *text, nr_web_option *option, nr_error *wanted)
{
    size_t whole = strspn(text, DIGITS);
    bool is_ratio = text[whole] == '/' && strcmp(row->key, "fps") == 0;
    size_t rest = is_ratio || text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;
    size_t length = whole + (rest ? rest + 1 : 0);
    double value = strtod(text, NULL) / (is_ratio ? strtod(text + whole + 1, NULL) : 1);
    if (!whole || text[length] || length >= sizeof option->value ||
        !(value >= row->low && value <= row->high))
        return nr_fail(wanted, false, "a number from %.0f to %.0f, such as 1.5", row->low, row->high);
    memcpy(option->value, text, length + 1);
    return true;
}

static bool read_setting(const nr_setting *row, const char *text, nr_setting_changes *changes,
                         nr_web_option *option, nr_error *wanted)
{
    if (!nr_setting_read(row, text, changes, wanted))
        return false;
    char number[64] = "";
    cJSON *json = nr_setting_json(row, &changes->values);
    cJSON_PrintPreallocated(json, number, sizeof number, false);
    snprintf(option->value, sizeof option->value, "%.23s", cJSON_IsString(json) ? json->valuestring : number);
    cJSON_Delete(json);
    return true;
}

static bool read_job_option(const nr_setting *row, const char *text, nr_web_option *option, nr_error *wanted)
{
    /* Any switch of the table reads a switch's words. */
    if (row->type == NR_FLAG)
        return read_setting(nr_setting_find("auto_mask"), text, &(nr_setting_changes){0}, option, wanted);
    return (row->type == NR_CHOICE ? read_word : read_decimal)(row, text, option, wanted);
}

static size_t place_of(const nr_web_options *options, const char *key)
{
    size_t place = 0;
    while (place < options->count && strcmp(options->each[place].key.text, key) != 0)
        place++;
    return place;
}

static int set(nr_web_options *options, const char *key, const char *value, nr_error *error)
{
    nr_web_option option = {nr_setting_spelt(&(nr_setting){key}, '_')};
    for (char *c = option.key.text; (c = strchr(c, '-')); c++)
        *c = '_';
    const nr_setting *setting = nr_setting_find(option.key.text), *row = setting ? setting : job_options;
    while (row->key && strcmp(row->key, option.key.text) != 0)
        row++;
    if (!row->key)
        return nr_fail(error, -EINVAL, "there is no option '%.64s' here; /api/options lists them", key);
    option.is_switch = row->type == NR_FLAG;
    const char *text = value && *value ? value : option.is_switch ? "true" : "";
    nr_error wanted;
    if (setting ? !read_setting(row, text, &options->changes, &option, &wanted)
                : !read_job_option(row, text, &option, &wanted))
        return nr_fail(error, -EINVAL, "%s takes %s, not '%.64s'", row->key, wanted.message, text);
    size_t place = place_of(options, row->key);
    options->each[place] = option;
    options->count += place == options->count;
    return 0;
}

int nr_web_options_set(nr_web_options *options, const char *key, const char *value, nr_error *error)
{
    int status = set(options, key, value, error);
    if (status && error)
        nr_make_plain(error->message);
    return status;
}

const char *nr_web_options_get(const nr_web_options *options, const char *key)
{
    size_t place = place_of(options, key);
    return place < options->count ? options->each[place].value : NULL;
}

nr_mask_kind nr_web_options_mask_kind(const nr_web_options *options)
{
    static const char *const kinds[] = {NR_MASK_KIND_WORDS, NULL};
    const char *word = nr_web_options_get(options, "mask_from");
    for (nr_mask_kind kind = 0; word && kinds[kind]; kind++)
        if (strcmp(word, kinds[kind]) == 0)
            return kind;
    return NR_FIND_NOTHING;
}

cJSON *nr_web_options_json(const nr_web_options *options)
{
    cJSON *json = cJSON_CreateObject();
    for (size_t i = 0; i < options->count; i++)
        cJSON_AddStringToObject(json, options->each[i].key.text, options->each[i].value);
    return json;
}

int nr_web_options_from_json(nr_web_options *options, const cJSON *json, nr_error *error)
{
    int status = cJSON_IsObject(json) ? 0 : nr_fail(error, -EINVAL, "it has no options");
    for (const cJSON *each = status ? NULL : json->child; each && !status; each = each->next)
        status = cJSON_IsString(each) ? nr_web_options_set(options, each->string, each->valuestring, error)
                                      : nr_fail(error, -EINVAL, "an option's value is no string");
    return status;
}

static cJSON *describe(const nr_setting *row, const char *scope)
{
    static const char *const types[] = {"switch", "integer", "number", "choice"};
    static const char *const uses[] = {"used", "ignored", "used-by-grade"};
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "key", row->key);
    cJSON_AddStringToObject(json, "type", types[row->type]);
    cJSON_AddStringToObject(json, "scope", scope);
    cJSON_AddStringToObject(json, "builtin", uses[row->builtin]);
    cJSON_AddStringToObject(json, "help", row->help ? row->help : "");
    if (row->type == NR_CHOICE) {
        cJSON *words = cJSON_AddArrayToObject(json, "words");
        for (const char *const *word = row->words; *word; word++)
            cJSON_AddItemToArray(words, cJSON_CreateString(*word));
        cJSON_AddStringToObject(json, "initial", row->words[(int)row->initial]);
    } else if (row->type == NR_FLAG) {
        cJSON_AddBoolToObject(json, "initial", row->initial != 0);
    } else {
        nr_json_add(json, "initial", nr_json_float((float)row->initial));
        cJSON_AddNumberToObject(json, "low", row->low);
        cJSON_AddNumberToObject(json, "high", row->high);
    }
    return json;
}

cJSON *nr_web_options_describe(void)
{
    cJSON *json = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(json, "options");
    NR_FOR_SETTINGS (row)
        cJSON_AddItemToArray(list, describe(row, row->scope == NR_PER_FRAME ? "frame" : "stream"));
    for (const nr_setting *row = job_options; row->key; row++)
        cJSON_AddItemToArray(list, describe(row, strcmp(row->key, "mask_from") == 0 ? "stream" : "job"));
    cJSON *profiles = cJSON_AddObjectToObject(json, "profiles");
    const char *const *names = nr_setting_find("profile")->words;
    for (int i = 0; names[i]; i++) {
        nr_controls controls = nr_profile_controls((nr_profile)i);
        nr_setting_changes changes = nr_changes_to(&controls, NULL);
        nr_changes_to_json(cJSON_AddObjectToObject(profiles, names[i]), &changes, NR_PER_FRAME);
    }
    return json;
}
