#include "clients/farm/record.h"

#include "base/manifest.h"
#include "base/util.h"
#include "clients/common/identity.h"
#include "protocol/names.h"

#include <stdlib.h>

enum { RECORD_VERSION = 1 };

nr_lineage nr_lineage_start(int32_t frame, bool cut, const nr_sha256 *digest)
{
    return (nr_lineage){frame, frame, cut, *digest};
}

nr_lineage nr_lineage_next(const nr_lineage *before, const nr_sha256 *digest)
{
    const nr_sha256 both[] = {before->inputs, *digest};
    return (nr_lineage){before->frame + 1, before->since, before->cut, nr_sha256_of(both, sizeof both)};
}

bool nr_lineage_fits(const nr_lineage *lineage, const nr_chunk *chunk)
{
    return lineage->since == chunk->origin || (lineage->cut && lineage->since > chunk->origin);
}

/* No path is a setting: files count by their bytes, so that a job may move. */
static void add_guides(cJSON *json, const nr_farm_job *job)
{
    const nr_stream_options *stream = &job->stream;
    const nr_reprojection *how = &stream->reprojection;
    const float *scale = job->plane_files.guides[NR_MOTION].path ? job->plane_files.reprojection.scale
                                                                 : job->pass_motion_scale;
    bool given = !stream->motion_given || stream->guides[NR_MOTION].path;
    cJSON_AddStringToObject(
        json, "motion",
        given ? "given" : nr_setting_find("motion")->words[nr_stream_settings_of(stream, false).motion]);
    cJSON_AddStringToObject(json, "motion-format", nr_units_names[how->units]);
    nr_json_add(json, "motion-scale-x", nr_json_float(scale[0]));
    nr_json_add(json, "motion-scale-y", nr_json_float(scale[1]));
    cJSON_AddStringToObject(json, "depth-mode", nr_depth_mode_names[how->depth_mode]);
    cJSON_AddBoolToObject(json, "depth-inverted", how->depth_inverted);
    for (int kind = 0; kind < NR_PASS_KINDS; kind++) {
        char key[32], text[96];
        snprintf(key, sizeof key, "%s-pass", kind == NR_COLOUR ? "colour" : nr_guide_keys[kind]);
        if (job->pass_names[kind])
            nr_json_add_bytes(json, key, job->pass_names[kind]);
        if (kind == NR_COLOUR || !stream->guides[kind].path)
            continue;
        const nr_guide_options *g = &stream->guides[kind];
        snprintf(key, sizeof key, "%s-file", nr_guide_keys[kind]);
        snprintf(text, sizeof text, "%ux%u %u,%u,%ux%u", g->size.width, g->size.height, g->rect.x, g->rect.y,
                 g->rect.width, g->rect.height);
        cJSON_AddStringToObject(json, key, text);
    }
}

cJSON *nr_identity_of(const nr_farm_job *job, const nrc_info *engine)
{
    cJSON *json = cJSON_CreateObject();
    if (engine) {
        cJSON_AddStringToObject(json, "model", engine->model_sha256);
        cJSON_AddStringToObject(json, "precision", engine->precision);
        if (job->makes_frames)
            cJSON_AddStringToObject(json, "interpolation-model", engine->interpolation_model_sha256);
    }
    cJSON *settings = cJSON_AddObjectToObject(json, "settings");
    nr_describe_look(settings, &job->stream);
    add_guides(settings, job);
    nr_describe_mask_finder(settings, job->finder);
    cJSON_AddNumberToObject(settings, "index-of-frame-0", nr_index_of(job, 0));
    cJSON_AddBoolToObject(settings, "keep-lossy", job->lossy);
    if (job->makes_frames)
        cJSON_AddNumberToObject(settings, "first-frame", job->first_frame);
    if (job->stream.output_rate.numerator)
        cJSON_AddNumberToObject(settings, "input-rate", nr_ratio_value(job->stream.input_rate));
    return json;
}

char *nr_record_text(const nr_farm_job *job, const cJSON *identity, const nr_lineage *lineage, int32_t number)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "version", RECORD_VERSION);
    cJSON_AddNumberToObject(json, "frame", lineage->frame);
    cJSON_AddNumberToObject(json, "index", nr_index_of(job, lineage->frame));
    cJSON_AddNumberToObject(json, "since", lineage->since);
    cJSON_AddBoolToObject(json, "cut", lineage->cut);
    cJSON_AddStringToObject(json, "inputs", lineage->inputs.hex);
    if (job->makes_frames) {
        cJSON_AddNumberToObject(json, "number", number);
        cJSON_AddBoolToObject(json, "restarts", lineage->restarts);
    }
    for (const cJSON *member = identity->child; member; member = member->next)
        cJSON_AddItemToObject(json, member->string, cJSON_Duplicate(member, true));
    char *text = cJSON_PrintUnformatted(json);
    cJSON_Delete(json);
    return text;
}

static int compare_identity(const cJSON *record, cJSON *identity, nr_error *error)
{
    if (nr_compare_members(nr_member(record, "settings"), nr_member(identity, "settings"), error))
        return -EEXIST;
    const char *const of_engine[] = {"model", "precision", "interpolation-model"};
    const bool makes_frames = nr_member(nr_member(identity, "settings"), "first-frame") != NULL;
    for (size_t i = 0; i < NR_COUNT(of_engine) - !makes_frames; i++) {
        if (!nr_member(identity, of_engine[i]))
            cJSON_AddStringToObject(identity, of_engine[i], nr_member_text(record, of_engine[i]));
        if (nr_compare_member(record, identity, of_engine[i], error))
            return -EEXIST;
    }
    return 0;
}

static bool read_frame(const cJSON *record, const char *key, int32_t *frame)
{
    const cJSON *item = nr_member(record, key);
    *frame = cJSON_IsNumber(item) ? item->valueint : 0;
    return cJSON_IsNumber(item) && item->valuedouble == *frame && *frame >= -NR_LAST_FRAME &&
           *frame <= NR_LAST_FRAME;
}

static int read_members(const cJSON *record, cJSON *identity, int32_t number, nr_lineage *lineage,
                        nr_error *error)
{
    size_t version;
    int32_t frame, since;
    if (nr_json_count(nr_member(record, "version"), &version) && version > RECORD_VERSION)
        return nr_fail(error, -EEXIST, "was made by a later version of nr-client");
    if (!read_frame(record, "frame", &frame) || !read_frame(record, "since", &since) || since > frame ||
        !cJSON_IsObject(nr_member(record, "settings")))
        return nr_fail(error, -EEXIST, "was not made by nr-client batch");
    *lineage = (nr_lineage){frame, since, cJSON_IsTrue(nr_member(record, "cut"))};
    snprintf(lineage->inputs.hex, sizeof lineage->inputs.hex, "%s", nr_member_text(record, "inputs"));
    lineage->restarts = cJSON_IsTrue(nr_member(record, "restarts"));
    int32_t own;
    if (compare_identity(record, identity, error))
        return -EEXIST;
    return (read_frame(record, "number", &own) ? own : frame) == number
               ? 0
               : nr_fail(error, -EEXIST, "was made from frame %d", frame);
}

int nr_record_read(const char *text, cJSON *identity, int32_t number, nr_lineage *lineage, nr_error *error)
{
    cJSON *record = text ? nr_parse_json_object(text, strlen(text)) : NULL;
    int status = read_members(record, identity, number, lineage, error);
    cJSON_Delete(record);
    return status;
}
