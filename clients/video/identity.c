#include "clients/video/identity.h"

#include "base/digest.h"
#include "base/util.h"
#include "clients/common/identity.h"
#include "protocol/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define MARK_NAME "user.nr-server"

/* Reading all of a film would take minutes. Beyond this much, sizes and times of change stand for the bytes.
 */
enum { MOST_HASHED_BYTES = 32 << 20 };

static void add_file(nr_sha256 *digest, size_t *budget, const char *path)
{
    struct stat about = {0};
    nr_mapping file = {0};
    if (stat(path, &about) == 0 && S_ISREG(about.st_mode) && *budget)
        nr_map_file(path, "the input", &file, NULL);
    size_t bytes = NR_MIN(file.bytes, *budget);
    bool is_whole = bytes == (size_t)about.st_size;
    char text[256];
    snprintf(text, sizeof text, "%s %s %jd %jd.%ld", digest->hex,
             nr_sha256_of(bytes ? file.data : (const uint8_t *)"", bytes).hex, (intmax_t)about.st_size,
             is_whole ? 0 : (intmax_t)about.st_mtim.tv_sec, is_whole ? 0 : about.st_mtim.tv_nsec);
    *digest = nr_sha256_of(text, strlen(text));
    *budget -= bytes;
    nr_unmap(&file);
}

static void add_digest(cJSON *json, const char *key, const char *path)
{
    nr_sha256 digest = {""};
    size_t budget = MOST_HASHED_BYTES;
    nr_sequence sequence = nr_sequence_of(path);
    nr_frame_numbers all = {0};
    if (nr_names_sequence(path)) {
        nr_sequence_learn_sign(&sequence);
        nr_sequence_list(&sequence, &all, NULL);
    } else {
        add_file(&digest, &budget, path);
    }
    for (size_t i = 0; i < all.count; i++)
        add_file(&digest, &budget, nr_sequence_path(&sequence, all.numbers[i]).text);
    cJSON_AddStringToObject(json, key, digest.hex);
    if (all.count)
        cJSON_AddNumberToObject(json, "first-frame", all.numbers[0]);
    free(all.numbers);
}

static void add_text(cJSON *json, const char *key, const char *text)
{
    if (text)
        nr_json_add_bytes(json, key, text);
}

static void add_guides(cJSON *inputs, cJSON *settings, const nr_stream_options *stream)
{
    const nr_reprojection *how = &stream->reprojection;
    char text[256];
    snprintf(text, sizeof text, "%s %s %g,%g %s %d",
             nr_setting_find("motion")->words[nr_stream_settings_of(stream, false).motion],
             nr_units_names[how->units], (double)how->scale[0], (double)how->scale[1],
             nr_depth_mode_names[how->depth_mode], how->depth_inverted);
    cJSON_AddStringToObject(settings, "motion", text);
    cJSON_AddNumberToObject(settings, "first-index", stream->first_index);
    if (stream->jitter)
        add_digest(inputs, "jitter", stream->jitter);
    for (int kind = 0; kind < NR_GUIDE_COUNT; kind++) {
        const nr_guide_options *g = &stream->guides[kind];
        if (!g->path)
            continue;
        add_digest(inputs, nr_guide_keys[kind], g->path);
        char key[32];
        snprintf(key, sizeof key, "%s-file", nr_guide_keys[kind]);
        snprintf(text, sizeof text, "%ux%u %u,%u,%ux%u", g->size.width, g->size.height, g->rect.x, g->rect.y,
                 g->rect.width, g->rect.height);
        cJSON_AddStringToObject(settings, key, text);
    }
}

static void add_files_settings(cJSON *json, const nr_video_job *job)
{
    static const char *const qualities[NR_QUALITIES] = {NULL, "low", "medium", "high", "lossless"};
    const nr_reader_options *reader = &job->reader;
    add_text(json, "matrix", job->stream.matrix == NR_NOT_GIVEN ? NULL : nr_matrix_names[job->stream.matrix]);
    add_text(json, "range", job->stream.range == NR_NOT_GIVEN ? NULL : nr_range_names[job->stream.range]);
    cJSON_AddNumberToObject(json, "start", (double)reader->span.start / AV_TIME_BASE);
    if (reader->span.end != INT64_MAX)
        cJSON_AddNumberToObject(json, "end", (double)reader->span.end / AV_TIME_BASE);
    cJSON_AddNumberToObject(json, "input-rate", av_q2d(reader->stills.rate));
    add_text(json, "filter", reader->filter);
    add_text(json, "colour-pass", reader->stills.colour_pass);
    add_text(json, "quality", qualities[job->output.quality]);
    add_text(json, "encoder", job->output.encoder);
    add_text(json, "pixel-format", job->output.pixel_format);
    char *options = NULL;
    if (job->output.encoder_options &&
        av_dict_get_string(job->output.encoder_options, &options, '=', ' ') >= 0)
        add_text(json, "encoder-option", options);
    av_free(options);
}

cJSON *nr_video_identity(const nr_video_job *job, const char *input)
{
    const nrc_info *engine = nrc_describe(job->sessions.each[0]);
    cJSON *json = cJSON_CreateObject();
    cJSON *inputs = cJSON_AddObjectToObject(json, "inputs"),
          *settings = cJSON_AddObjectToObject(json, "settings");
    add_digest(inputs, "input", input);
    cJSON_AddStringToObject(settings, "model", engine->model_sha256);
    cJSON_AddStringToObject(settings, "precision", engine->precision);
    if (*engine->interpolation_model_sha256)
        cJSON_AddStringToObject(settings, "interpolation-model", engine->interpolation_model_sha256);
    nr_describe_look(settings, &job->stream);
    add_guides(inputs, settings, &job->stream);
    nr_describe_mask_finder(settings, job->finder);
    add_files_settings(settings, job);
    return json;
}

static bool is_pipe(const char *path)
{
    struct stat about;
    return path && stat(path, &about) == 0 && !S_ISREG(about.st_mode);
}

bool nr_can_read_again(const nr_video_job *job, const char *input)
{
    bool has_pipe = is_pipe(input) || is_pipe(job->stream.jitter);
    for (int kind = 0; kind < NR_GUIDE_COUNT; kind++)
        has_pipe |= is_pipe(job->stream.guides[kind].path);
    return !has_pipe;
}

/* With the file's size, so that one which has been written over does not pass. */
static nr_sha256 mark_of(const struct stat *result, const cJSON *identity)
{
    char *json = cJSON_PrintUnformatted(identity),
         *text = av_asprintf("1 %jd %s", (intmax_t)result->st_size, json ? json : "");
    nr_sha256 mark = text ? nr_sha256_of(text, strlen(text)) : (nr_sha256){""};
    av_free(text);
    cJSON_free(json);
    return mark;
}

void nr_mark_result(const char *path, const cJSON *identity)
{
    struct stat about;
    if (stat(path, &about) == 0)
        setxattr(path, MARK_NAME, mark_of(&about, identity).hex, sizeof(nr_sha256) - 1, 0);
}

bool nr_is_result(const char *path, const char *input, const cJSON *identity)
{
    struct stat result, original;
    nr_sha256 found = {""};
    if (stat(path, &result) < 0 || stat(input, &original) < 0)
        return false;
    if (getxattr(path, MARK_NAME, found.hex, sizeof found.hex - 1) < 0)
        return errno == ENOTSUP && result.st_size > 0 && result.st_mtime >= original.st_mtime;
    return strcmp(found.hex, mark_of(&result, identity).hex) == 0;
}
