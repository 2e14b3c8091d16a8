#include "protocol/state.h"

#include "base/util.h"
#include "protocol/names.h"

#include <openssl/sha.h>

#define MAGIC "NRSTATE"

enum { NEWEST_VERSION = 3, HAS_HISTORY = 1, AUTO_MASK = 2, HAS_KEPT = 4 };

typedef struct header {
    char magic[8];
    uint32_t version, flags, width, height, last_index;
    uint32_t style; /* this, AUTO_MASK and the four floats are zero from version 2 on */
    float tone, structure, skin, intensity;
    char model[64];
    uint32_t passes; /* 0 if nothing renders */
    float scale;
} header;

_Static_assert(sizeof(header) == 120, "the header is stored as it lies in memory");

/* The version that the settings and the changes need. NULL stands for any changes. */
static uint32_t version_for(const nr_stream_settings *settings, const nr_setting_changes *changes)
{
    if (settings->interpolate > 1 || settings->no_render)
        return 3;
    NR_FOR_SETTINGS (row)
        if (row->scope == NR_PER_FRAME && !row->in_version_1 && row != nr_setting_find("profile") &&
            (!changes || nr_is_given(changes, row)))
            return 2;
    return 1;
}

uint32_t nr_state_version(const nr_state *state)
{
    nr_setting_changes changes = nr_changes_to(&state->controls, NULL);
    return version_for(&state->settings, &changes);
}

/* Each version after the first adds a text. */
static size_t bytes_around_history(uint32_t version)
{
    return sizeof(header) + (size_t)(version - 1) * NR_STATE_TEXT_BYTES + SHA256_DIGEST_LENGTH;
}

static size_t bytes_of(uint32_t version, const nr_state *state)
{
    return bytes_around_history(version) + nr_history_bytes(&state->settings, state->size) +
           nr_kept_bytes(&state->history, state->size);
}

/* The texts count back from the digest, so that they can be read before the history's length is known. */
enum { CONTROLS_TEXT = 1, FORMAT_TEXT };

static uint8_t *text_at(uint8_t *digest, size_t which)
{
    return digest - which * NR_STATE_TEXT_BYTES;
}

size_t nr_state_bytes(const nr_stream_settings *settings, nr_size size)
{
    return bytes_around_history(version_for(settings, NULL)) + nr_history_room(settings, size);
}

uint8_t *nr_state_history(uint8_t *bytes)
{
    return bytes + sizeof(header);
}

static cJSON *controls_json(const nr_controls *controls)
{
    nr_setting_changes changes = nr_changes_to(controls, NULL);
    cJSON *json = cJSON_CreateObject();
    nr_changes_to_json(json, &changes, NR_PER_FRAME);
    return json;
}

/* Deletes `json`. */
static bool write_text(uint8_t *text, cJSON *json)
{
    memset(text, 0, NR_STATE_TEXT_BYTES);
    bool written = json && cJSON_PrintPreallocated(json, (char *)text, NR_STATE_TEXT_BYTES, false);
    cJSON_Delete(json);
    return written;
}

size_t nr_state_seal(const nr_state *state, uint32_t version, uint8_t *bytes)
{
    const nr_controls fixed = version == 1 ? state->controls : (nr_controls){0};
    const nr_history *history = &state->history;
    header head = {MAGIC,
                   version,
                   (history->present ? HAS_HISTORY : 0) | (fixed.auto_mask ? AUTO_MASK : 0) |
                       (history->has_kept ? HAS_KEPT : 0),
                   state->size.width,
                   state->size.height,
                   history->last_index,
                   fixed.style,
                   fixed.tone,
                   fixed.structure,
                   fixed.skin,
                   fixed.intensity,
                   "",
                   nr_render_passes(&state->settings),
                   state->settings.scale};
    if (head.passes)
        memcpy(head.model, state->model.hex, sizeof head.model);
    memcpy(bytes, &head, sizeof head);
    size_t sealed = bytes_of(version, state) - SHA256_DIGEST_LENGTH;
    if (version > 1 && !write_text(text_at(bytes + sealed, CONTROLS_TEXT), controls_json(&state->controls)))
        return 0;
    if (version > 2 &&
        !write_text(text_at(bytes + sealed, FORMAT_TEXT),
                    history->has_kept ? nr_format_json(&history->kept_format) : cJSON_CreateObject()))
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

static cJSON *parse_text(const uint8_t *text)
{
    return nr_parse_json_bytes(text, strnlen((const char *)text, NR_STATE_TEXT_BYTES));
}

static int read_named_controls(const uint8_t *text, nr_controls *controls, nr_error *error)
{
    cJSON *json = parse_text(text);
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

static int read_format(const uint8_t *text, nr_format *format, nr_error *error)
{
    cJSON *json = parse_text(text);
    int status = json ? 0 : nr_fail(error, -EINVAL, "it is not a JSON object");
    nr_fields fields = nr_fields_of(json, &status, error);
    *format = nr_get_format(&fields);
    nr_fields_finish(&fields);
    cJSON_Delete(json);
    if (status)
        nr_error_prefix(error, "this daemon cannot read the format of the state's picture");
    return status;
}

static nr_state state_of(const header *head, uint8_t *bytes)
{
    nr_state state = {.size = {head->width, head->height},
                      .controls = nr_profile_controls(NR_PROFILE_STANDARD),
                      .history = {head->flags & HAS_HISTORY, head->last_index, nr_state_history(bytes),
                                  .has_kept = head->version > 2 && head->flags & HAS_KEPT},
                      .settings = nr_bare_stream_settings()};
    state.settings.no_render = head->version > 2 && !head->passes;
    if (!state.settings.no_render)
        state.settings.passes = head->passes;
    state.settings.scale = head->scale;
    memcpy(state.model.hex, head->model, sizeof head->model);
    return state;
}

static int refuse_damaged(nr_error *error)
{
    return nr_fail(error, -EINVAL, "the state is damaged or cut short");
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

    *state = state_of(&head, bytes);
    uint8_t digest[SHA256_DIGEST_LENGTH], *stored = bytes + count - sizeof digest;
    if (count < bytes_around_history(head.version) || !SHA256(bytes, count - sizeof digest, digest) ||
        memcmp(digest, stored, sizeof digest) != 0)
        return refuse_damaged(error);
    if (state->history.has_kept &&
        read_format(text_at(stored, FORMAT_TEXT), &state->history.kept_format, error))
        return -EINVAL;
    if (nr_stream_settings_check(&state->settings, state->size, NULL) ||
        count != bytes_of(head.version, state))
        return refuse_damaged(error);
    return head.version == 1 ? read_fixed_controls(&head, &state->controls, error)
                             : read_named_controls(text_at(stored, CONTROLS_TEXT), &state->controls, error);
}
