/* The framing of docs/protocol.md: a header, a JSON object, and a payload. */
#pragma once

#include "base/error.h"

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NR_MESSAGE_MAGIC "NRMS"

enum { NR_PROTOCOL_VERSION = 1, NR_MAGIC_BYTES = 4, NR_HEADER_BYTES = 16 };

typedef enum nr_reading {
    NR_READING_HEADER,
    NR_READING_TEXT,
    NR_READING_PAYLOAD,
    NR_MESSAGE_WHOLE
} nr_reading;

/* Takes a message in pieces of any size, straight into their places, and never asks for a byte beyond it. */
typedef struct nr_reader {
    size_t max_text_bytes; /* set by the owner */
    uint8_t *payload;      /* set by the owner once the text has been read; NULL discards the payload */

    nr_reading stage;
    uint64_t filled, text_bytes, payload_bytes;
    cJSON *json; /* NULL if the text is not a JSON object */
    char *text;
    uint8_t header[NR_HEADER_BYTES];
} nr_reader;

/* Where the next bytes go, and how many may. NULL means anywhere, for they are to be discarded. */
uint8_t *nr_reader_space(nr_reader *reader, size_t *bytes);

/* Accounts for bytes put there. The stage moves on by at most one, so the owner sees NR_READING_PAYLOAD even
 * for an empty payload, and then advances by 0. After a failure the stream cannot be read further. */
int nr_reader_advance(nr_reader *reader, size_t bytes, nr_error *error);

/* Frees what the message holds, and gets ready for the next. */
void nr_reader_reset(nr_reader *reader);

static inline bool nr_reader_is_idle(const nr_reader *reader)
{
    return reader->stage == NR_READING_HEADER && reader->filled == 0;
}

/* A message on its way out. It owns its head, and only points to its payload. */
typedef struct nr_outgoing {
    uint8_t *head;
    const uint8_t *payload;
    size_t head_bytes, payload_bytes, sent;
    int descriptor; /* to pass along, or -1 */
} nr_outgoing;

/* An object with only its "type". */
cJSON *nr_message_json(const char *type);

/* Deletes `json`. Returns 0 or -ENOMEM. */
int nr_outgoing_make(nr_outgoing *message, cJSON *json, const void *payload, size_t payload_bytes);
void nr_outgoing_clear(nr_outgoing *message);

/* The "code" of an error reply for an errno value, and the reverse. */
const char *nr_error_code_name(int status);
int nr_error_code_status(const char *name);
