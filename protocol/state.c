#include "protocol/state.h"

#include "base/util.h"
#include "protocol/names.h"

#include <openssl/sha.h>

#define MAGIC "NRSTATE"

enum { NEWEST_VERSION = 2, HAS_HISTORY = 1, AUTO_MASK = 2 };

typedef struct header {
    char magic[8];
    uint32_t version, flags, width, height, last_index;
    uint32_t style; /* this, AUTO_MASK and the four floats are zero from version 2 on */
    float tone, structure, skin, intensity;
    char model[64];
    uint32_t passes;
    float scale;
} header;

_Static_assert(sizeof(header) == 120, "the header is stored as it lies in memory");

/* The version that the changes need, or with NULL, that any could. */
static uint32_t version_for(const nr_setting_changes *changes)
{
    NR_FOR_SETTINGS (row)
        if (row->scope == NR_PER_FRAME && !row->in_version_1 && row != nr_setting_find("profile") &&
            (!changes || nr_is_given(changes, row)))
            return 2;
    return 1;
}

uint32_t nr_state_version(const nr_controls *controls)
{
    nr_setting_changes changes = nr_changes_to(controls, NULL);
    return version_for(&changes);
}

static size_t bytes_of(uint32_t version, const nr_stream_settings *settings, nr_size size)
{
    return sizeof(header) + nr_history_bytes(settings, size) + (version > 1 ? NR_STATE_TEXT_BYTES : 0) +
           SHA256_DIGEST_LENGTH;
}

size_t nr_state_bytes(const nr_stream_settings *settings, nr_size size)
{
    return bytes_of(version_for(NULL), settings, size);
}

uint8_t *nr_state_history(uint8_t *bytes)
{
    return bytes + sizeof(header);
}

static bool write_controls(const nr_controls *controls, uint8_t *text)
{
    nr_setting_changes changes = nr_changes_to(controls, NULL);
    cJSON *json = cJSON_CreateObject();
    nr_changes_to_json(json, &changes, NR_PER_FRAME);
    memset(text, 0, NR_STATE_TEXT_BYTES);
    bool written = json && cJSON_PrintPreallocated(json, (char *)text, NR_STATE_TEXT_BYTES, false);
    cJSON_Delete(json);
    return written;
}

size_t nr_state_seal(const nr_state *state, uint32_t version, uint8_t *bytes)
{
    const nr_controls fixed = version == 1 ? state->controls : (nr_controls){0};
    header head = {MAGIC,
                   version,
                   (state->history.present ? HAS_HISTORY : 0) | (fixed.auto_mask ? AUTO_MASK : 0),
                   state->size.width,
                   state->size.height,
                   state->history.last_index,
                   fixed.style,
                   fixed.tone,
                   fixed.structure,
                   fixed.skin,
                   fixed.intensity,
                   "",
                   state->settings.passes,
                   state->settings.scale};
    memcpy(head.model, state->model.hex, sizeof head.model);
    memcpy(bytes, &head, sizeof head);
    size_t sealed = bytes_of(version, &state->settings, state->size) - SHA256_DIGEST_LENGTH;
    if (version > 1 && !write_controls(&state->controls, bytes + sealed - NR_STATE_TEXT_BYTES))
        return 0;
    SHA256(bytes, sealed, bytes + sealed);
    return sealed + SHA256_DIGEST_LENGTH;
}

static int read_fixed_controls(const header *head, nr_controls *controls, nr_error *error)
{
    controls->style = head->style;
    controls->tone = head->tone;
    controls->structure = head->structure;
    controls->skin = head->skin;
    controls->auto_mask = head->flags & AUTO_MASK;
    controls->intensity = head->intensity;
    return nr_controls_check(controls, error);
}

static int read_named_controls(const uint8_t *text, nr_controls *controls, nr_error *error)
{
    cJSON *json = nr_parse_json_bytes(text, strnlen((const char *)text, NR_STATE_TEXT_BYTES));
    int status = json ? 0 : nr_fail(error, -EINVAL, "they are not a JSON object");
    nr_fields fields = nr_fields_of(json, &status, error);
    nr_setting_changes changes = nr_get_changes(&fields, NR_PER_FRAME);
    nr_fields_finish(&fields);
    cJSON_Delete(json);
    *controls = nr_controls_changed(*controls, &changes);
    if (status)
        nr_error_prefix(error, "this daemon cannot read the state's controls");
    return status;
}

int nr_state_read(nr_state *state, uint8_t *bytes, size_t count, nr_error *error)
{
    header head;
    if (count < sizeof head || memcmp(bytes, MAGIC, sizeof MAGIC) != 0)
        return nr_fail(error, -EINVAL, "this is not a saved state");
    memcpy(&head, bytes, sizeof head);
    if (head.version < 1 || head.version > NEWEST_VERSION)
        return nr_fail(error, -EINVAL, "the state has version %u, and this daemon reads up to version %d",
                       head.version, NEWEST_VERSION);

    *state = (nr_state){.size = {head.width, head.height},
                        .controls = nr_profile_controls(NR_PROFILE_STANDARD),
                        .history = {head.flags & HAS_HISTORY, head.last_index, nr_state_history(bytes)},
                        .settings = nr_bare_stream_settings()};
    state->settings.passes = head.passes;
    state->settings.scale = head.scale;
    memcpy(state->model.hex, head.model, sizeof head.model);
    uint8_t digest[SHA256_DIGEST_LENGTH];
    size_t sealed = count - sizeof digest;
    if (nr_stream_settings_check(&state->settings, state->size, NULL) ||
        count != bytes_of(head.version, &state->settings, state->size) || !SHA256(bytes, sealed, digest) ||
        memcmp(digest, bytes + sealed, sizeof digest) != 0)
        return nr_fail(error, -EINVAL, "the state is damaged or cut short");
    return head.version == 1
               ? read_fixed_controls(&head, &state->controls, error)
               : read_named_controls(bytes + sealed - NR_STATE_TEXT_BYTES, &state->controls, error);
}
