#include "clients/video/checkpoint.h"

#include "base/digest.h"
#include "base/manifest.h"
#include "base/util.h"
#include "clients/common/identity.h"

#include <stdlib.h>

/* A checkpoint is this line, a line with the SHA-256 of its JSON, the JSON and a zero byte, and the state. */
#define NAME "nr-video-checkpoint "
#define FIRST_LINE NAME "1\n"

enum { HEAD_BYTES = sizeof FIRST_LINE - 1 + sizeof(nr_sha256) };

static char *text_of(const cJSON *identity, const nr_position *position)
{
    cJSON *json = cJSON_Duplicate(identity, true);
    cJSON_AddNumberToObject(json, "frames_written", (double)position->frames_written);
    cJSON_AddNumberToObject(json, "video", position->video);
    cJSON_AddBoolToObject(json, "damaged", position->damaged);
    cJSON_AddNumberToObject(json, "frames_read", (double)position->frames_read);
    cJSON_AddNumberToObject(json, "entry_place", (double)position->entry.place);
    cJSON_AddNumberToObject(json, "frames_before_entry", (double)position->entry.frames_before);
    cJSON_AddNumberToObject(json, "frame_crc", position->frame_crc);
    cJSON_AddNumberToObject(json, "frames_as_fields", position->frames_as_fields);
    cJSON_AddNumberToObject(json, "last_time", (double)position->last_time);
    cJSON *journals = cJSON_AddArrayToObject(json, "journals");
    for (size_t i = 0; i <= position->video && i < NR_MOST_VIDEOS; i++) {
        cJSON *extent = cJSON_CreateObject();
        cJSON_AddNumberToObject(extent, "bytes", (double)position->journals[i].bytes);
        cJSON_AddNumberToObject(extent, "crc", position->journals[i].crc);
        cJSON_AddItemToArray(journals, extent);
    }
    char *text = cJSON_PrintUnformatted(json);
    cJSON_Delete(json);
    return text;
}

int nr_checkpoint_write(const char *path, const char *result, const cJSON *identity,
                        const nr_position *position, nr_mapping state, nr_error *error)
{
    char *text = text_of(identity, position);
    size_t head = text ? HEAD_BYTES + strlen(text) + 1 : 0;
    char *file = text ? malloc(head + state.bytes) : NULL;
    int status = file ? 0 : nr_fail_memory(error, "a checkpoint");
    if (!status) {
        snprintf(file, head, FIRST_LINE "%s\n%s", nr_sha256_of(text, strlen(text)).hex, text);
        if (state.bytes)
            memcpy(file + head, state.data, state.bytes);
        if ((status = nr_write_file(path, file, head + state.bytes, error)))
            nr_error_set(error, "cannot write a checkpoint of %s: %s", result, strerror(-status));
    }
    free(file);
    cJSON_free(text);
    return status;
}

static int64_t number_of(const cJSON *json, const char *key)
{
    double value = cJSON_GetNumberValue(nr_member(json, key));
    return value > -0x1p62 && value < 0x1p62 ? (int64_t)value : INT64_MIN;
}

static nr_position position_of(const cJSON *json)
{
    nr_position position = {
        (uint64_t)number_of(json, "frames_written"),
        (uint32_t)number_of(json, "video"),
        cJSON_IsTrue(nr_member(json, "damaged")),
        .frames_read = (uint64_t)number_of(json, "frames_read"),
        {number_of(json, "entry_place"), (uint64_t)number_of(json, "frames_before_entry")},
        (uint32_t)number_of(json, "frame_crc"),
        (uint32_t)number_of(json, "frames_as_fields"),
        number_of(json, "last_time")};
    const cJSON *journals = nr_member(json, "journals");
    for (int i = 0; i < NR_MIN(cJSON_GetArraySize(journals), NR_MOST_VIDEOS); i++)
        position.journals[i] =
            (nr_journal_extent){(uint64_t)number_of(cJSON_GetArrayItem(journals, i), "bytes"),
                                (uint32_t)number_of(cJSON_GetArrayItem(journals, i), "crc")};
    return position;
}

static int compare(const cJSON *json, const cJSON *identity, nr_error *error)
{
    if (nr_compare_members(nr_member(json, "settings"), nr_member(identity, "settings"), error))
        return -EEXIST;
    if (nr_compare_members(nr_member(json, "inputs"), nr_member(identity, "inputs"), NULL))
        return nr_fail(error, -EEXIST, "was made from another input, mask or guide");
    if (nr_compare_member(json, identity, "encoding", NULL))
        return nr_fail(error, -EEXIST, "was made with another version of FFmpeg or its encoder");
    return 0;
}

int nr_checkpoint_parse(nr_video_checkpoint *checkpoint, const cJSON *identity, nr_error *error)
{
    nr_mapping file = checkpoint->file;
    const char *start = (const char *)file.data;
    uint8_t *end =
        file.bytes > HEAD_BYTES ? memchr(file.data + HEAD_BYTES, 0, file.bytes - HEAD_BYTES) : NULL;
    if (!end || strncmp(start, NAME, strlen(NAME)) != 0)
        return nr_fail(error, -EBADMSG, "is damaged");
    if (strncmp(start, FIRST_LINE, strlen(FIRST_LINE)) != 0)
        return nr_fail(error, -EEXIST, "was made by a later version of nr-client");
    const char *text = start + HEAD_BYTES;
    bool is_sound =
        memcmp(start + strlen(FIRST_LINE), nr_sha256_of(text, strlen(text)).hex, sizeof(nr_sha256) - 1) == 0;
    cJSON *json = is_sound ? nr_parse_json_object(text, strlen(text)) : NULL;
    int status = json ? compare(json, identity, error) : nr_fail(error, -EBADMSG, "is damaged");
    if (!status) {
        checkpoint->position = position_of(json);
        checkpoint->state = (nr_mapping){end + 1, file.bytes - (size_t)(end + 1 - file.data)};
    }
    cJSON_Delete(json);
    return status;
}
