#include "protocol/state.h"

#include "base/util.h"

#include <openssl/sha.h>

#define MAGIC "NRSTATE"

enum { VERSION = 1, HAS_HISTORY = 1, AUTO_MASK = 2 };

typedef struct header {
    char magic[8];
    uint32_t version, flags, width, height, last_index, style;
    float tone, structure, skin, intensity;
    char model[64];
    uint32_t passes;
    float scale;
} header;

_Static_assert(sizeof(header) == 120, "the header is stored as it lies in memory");

size_t nr_state_bytes(const nr_stream_settings *settings, nr_size size)
{
    return sizeof(header) + nr_history_bytes(settings, size) + SHA256_DIGEST_LENGTH;
}

uint8_t *nr_state_history(uint8_t *bytes)
{
    return bytes + sizeof(header);
}

void nr_state_seal(const nr_state *state, uint8_t *bytes)
{
    const nr_controls *c = &state->controls;
    uint32_t flags = (state->history.present ? HAS_HISTORY : 0) | (c->auto_mask ? AUTO_MASK : 0);
    header head = {MAGIC,
                   VERSION,
                   flags,
                   state->size.width,
                   state->size.height,
                   state->history.last_index,
                   c->style,
                   c->tone,
                   c->structure,
                   c->skin,
                   c->intensity,
                   "",
                   state->settings.passes,
                   state->settings.scale};
    memcpy(head.model, state->model.hex, sizeof head.model);
    memcpy(bytes, &head, sizeof head);
    size_t sealed = nr_state_bytes(&state->settings, state->size) - SHA256_DIGEST_LENGTH;
    SHA256(bytes, sealed, bytes + sealed);
}

int nr_state_read(nr_state *state, uint8_t *bytes, size_t count, nr_error *error)
{
    header head;
    if (count < sizeof head || memcmp(bytes, MAGIC, sizeof MAGIC) != 0)
        return nr_fail(error, -EINVAL, "this is not a saved state");
    memcpy(&head, bytes, sizeof head);
    if (head.version != VERSION)
        return nr_fail(error, -EINVAL, "the state has version %u, and this daemon reads version %d",
                       head.version, VERSION);

    *state = (nr_state){.size = {head.width, head.height},
                        .controls = {head.style, head.tone, head.structure, head.skin, head.flags & AUTO_MASK,
                                     head.intensity},
                        .history = {head.flags & HAS_HISTORY, head.last_index, nr_state_history(bytes)},
                        .settings = nr_bare_stream_settings()};
    state->settings.passes = head.passes;
    state->settings.scale = head.scale;
    memcpy(state->model.hex, head.model, sizeof head.model);
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (nr_stream_settings_check(&state->settings, state->size, NULL) ||
        count != nr_state_bytes(&state->settings, state->size) ||
        !SHA256(bytes, count - sizeof digest, digest) ||
        memcmp(digest, bytes + count - sizeof digest, sizeof digest) != 0)
        return nr_fail(error, -EINVAL, "the state is damaged or cut short");
    return nr_controls_check(&state->controls, error);
}
