#include "clients/common/identity.h"

#include "base/manifest.h"
#include "base/util.h"
#include "protocol/names.h"

#include <stdlib.h>

/* Numbers come before words, as they did in the first records, so that a result's bytes stay the same. */
static void add_settings(cJSON *json, const nr_setting_changes *changes, bool numbers)
{
    NR_FOR_SETTINGS (row)
        if (nr_is_given(changes, row) && row != nr_setting_find("motion") &&
            numbers == (row->type == NR_INTEGER || row->type == NR_FLOAT))
            nr_json_add(json, nr_setting_spelt(row, '-').text, nr_setting_json(row, &changes->values));
}

void nr_describe_look(cJSON *json, const nr_stream_options *stream)
{
    nr_controls controls = nr_stream_controls(stream);
    nr_stream_settings settings = nr_stream_settings_of(stream, false);
    nr_setting_changes changes = nr_changes_to(&controls, &settings);
    add_settings(json, &changes, true);
    add_settings(json, &changes, false);
    if (stream->transfer != NR_NOT_GIVEN)
        cJSON_AddStringToObject(json, "transfer", nr_transfer_names[stream->transfer]);
    if (stream->primaries != NR_NOT_GIVEN)
        cJSON_AddStringToObject(json, "primaries", nr_primaries_names[stream->primaries]);
    if (stream->premultiplied)
        cJSON_AddTrueToObject(json, "premultiplied");
    if (stream->output_rate.numerator)
        cJSON_AddNumberToObject(json, "fps", nr_ratio_value(stream->output_rate));
    if (stream->slow_motion)
        cJSON_AddTrueToObject(json, "slow-motion");
}

/* Only a session that interpolates names that model, though a still or a lower rate needs no picture of it.
 */
nr_stream_settings nr_identified_settings(const nr_stream_options *stream, uint32_t interpolate)
{
    const nr_cadence_options cadence = nr_stream_cadence(stream);
    nr_stream_settings settings = nr_stream_settings_of(stream, false);
    settings.interpolate = nr_changes_cadence(&cadence) ? NR_MAX(interpolate, 2) : 1;
    return settings;
}

nr_stream_settings nr_identifying_settings(const nr_stream_options *stream)
{
    nr_stream_settings settings = nr_bare_stream_settings();
    settings.interpolate = nr_identified_settings(stream, 1).interpolate;
    return settings;
}

int nr_compare_member(const cJSON *found, const cJSON *wanted, const char *key, nr_error *error)
{
    const cJSON *was = nr_member(found, key), *is = nr_member(wanted, key);
    if (cJSON_Compare(was, is, true))
        return 0;
    char *before = cJSON_PrintUnformatted(was), *now = cJSON_PrintUnformatted(is);
    nr_error_set(error, "was made with %s %.20s, not %.20s", key, before ? before : "unset",
                 now ? now : "unset");
    free(before);
    free(now);
    return -EEXIST;
}

int nr_compare_members(const cJSON *found, const cJSON *wanted, nr_error *error)
{
    const cJSON *const both[] = {wanted, found};
    for (size_t i = 0; i < NR_COUNT(both); i++)
        for (const cJSON *member = both[i] ? both[i]->child : NULL; member; member = member->next)
            if (member->string && nr_compare_member(found, wanted, member->string, error))
                return -EEXIST;
    return 0;
}
