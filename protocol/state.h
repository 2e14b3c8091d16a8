/* A session's saved state. docs/protocol.md gives the format; every version must stay readable. */
#pragma once

#include "base/digest.h"
#include "base/frame.h"

typedef struct nr_state {
    nr_size size;
    nr_stream_settings settings; /* only its passes, its scale and no_render are stored */
    nr_sha256 model;             /* not stored if nothing renders */
    nr_controls controls;
    nr_history history;
} nr_state;

/* Version 2 stores the controls by name, and version 3 also the kept output's format, each in a text of this
 * many bytes with its padding. */
enum { NR_STATE_TEXT_BYTES = 2048 };

/* The oldest version that can hold it, so that older daemons read what they can. */
uint32_t nr_state_version(const nr_state *state);

/* The most that a state of any controls and format takes. */
size_t nr_state_bytes(const nr_stream_settings *settings, nr_size size);

/* The history's place in a state's bytes. */
uint8_t *nr_state_history(uint8_t *bytes);

/* Writes all that surrounds the history, which is in its place already. Returns the state's length, or 0 when
 * memory has run out. */
size_t nr_state_seal(const nr_state *state, uint32_t version, uint8_t *bytes);

/* The history stays in `bytes`. Returns 0 or -EINVAL. */
int nr_state_read(nr_state *state, uint8_t *bytes, size_t count, nr_error *error);
