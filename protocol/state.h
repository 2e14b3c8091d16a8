/* A session's saved state. docs/protocol.md gives the format; every version must stay readable. */
#pragma once

#include "engine/engine.h"

typedef struct nr_state {
    nr_size size;
    nr_stream_settings settings; /* only its passes and its scale are stored */
    nr_sha256 model;
    nr_controls controls;
    nr_history history;
} nr_state;

size_t nr_state_bytes(const nr_stream_settings *settings, nr_size size);

/* The history's place in a state's bytes. */
uint8_t *nr_state_history(uint8_t *bytes);

/* Writes all that surrounds the history, which is in its place already. */
void nr_state_seal(const nr_state *state, uint8_t *bytes);

/* The history stays in `bytes`. Returns 0 or -EINVAL. */
int nr_state_read(nr_state *state, uint8_t *bytes, size_t count, nr_error *error);
