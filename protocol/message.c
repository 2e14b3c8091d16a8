#include "protocol/message.h"

#include "base/json.h"
#include "base/util.h"

#include <inttypes.h>
#include <stdlib.h>

uint8_t *nr_reader_space(nr_reader *reader, size_t *bytes)
{
    uint8_t *const places[] = {reader->header, (uint8_t *)reader->text, reader->payload, NULL};
    const uint64_t sizes[] = {NR_HEADER_BYTES, reader->text_bytes, reader->payload_bytes, 0};
    *bytes = sizes[reader->stage] - reader->filled;
    return places[reader->stage] ? places[reader->stage] + reader->filled : NULL;
}

static int read_header(nr_reader *reader, nr_error *error)
{
    reader->text_bytes = nr_load_le(reader->header + 4, 4);
    reader->payload_bytes = nr_load_le(reader->header + 8, 8);
    if (reader->text_bytes > reader->max_text_bytes)
        return nr_fail(error, -EMSGSIZE, "a text of %" PRIu64 " bytes is over the limit of %zu",
                       reader->text_bytes, reader->max_text_bytes);
    reader->text = malloc(reader->text_bytes + 1);
    return reader->text ? 0 : nr_fail_memory(error, "a message");
}

static void parse_text(nr_reader *reader)
{
    reader->text[reader->text_bytes] = '\0';
    reader->json = nr_parse_json_object(reader->text, reader->text_bytes);
}

int nr_reader_advance(nr_reader *reader, size_t bytes, nr_error *error)
{
    reader->filled += bytes;
    if (reader->stage == NR_READING_HEADER &&
        memcmp(reader->header, NR_MESSAGE_MAGIC, NR_MIN(reader->filled, (uint64_t)NR_MAGIC_BYTES)) != 0)
        return nr_fail(error, -EPROTO, "a message does not begin with " NR_MESSAGE_MAGIC);

    size_t left;
    nr_reader_space(reader, &left);
    if (left > 0)
        return 0;
    int status = reader->stage == NR_READING_HEADER ? read_header(reader, error) : 0;
    if (status)
        return status;
    if (reader->stage == NR_READING_TEXT)
        parse_text(reader);
    reader->stage++;
    reader->filled = 0;
    return 0;
}

void nr_reader_reset(nr_reader *reader)
{
    free(reader->text);
    cJSON_Delete(reader->json);
    *reader = (nr_reader){.max_text_bytes = reader->max_text_bytes};
}

cJSON *nr_message_json(const char *type)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "type", type);
    return json;
}

int nr_outgoing_make(nr_outgoing *message, cJSON *json, const void *payload, size_t payload_bytes)
{
    char *text = cJSON_PrintUnformatted(json);
    cJSON_Delete(json);
    size_t length = text ? strlen(text) : 0;
    uint8_t *head = text ? malloc(NR_HEADER_BYTES + length + 1) : NULL;
    *message = (nr_outgoing){head, payload, NR_HEADER_BYTES + length, payload_bytes, 0, -1};
    if (head) {
        memcpy(head, NR_MESSAGE_MAGIC, sizeof NR_MESSAGE_MAGIC);
        nr_store_le(head + 4, length, 4);
        nr_store_le(head + 8, payload_bytes, 8);
        memcpy(head + NR_HEADER_BYTES, text, length + 1);
    }
    cJSON_free(text);
    return head ? 0 : -ENOMEM;
}

void nr_outgoing_clear(nr_outgoing *message)
{
    free(message->head);
    message->head = NULL;
}

static const struct {
    int status;
    const char *name;
} codes[] = {
    {-EINVAL, "bad-request"}, {-EPROTO, "bad-framing"}, {-EPROTONOSUPPORT, "version"}, {-ENOENT, "not-found"},
    {-EMSGSIZE, "too-large"}, {-EBUSY, "busy"},         {-ETIMEDOUT, "timeout"},       {-ENOMEM, "no-memory"},
    {-ENODEV, "device-lost"}, {-ECANCELED, "stopping"},
};

const char *nr_error_code_name(int status)
{
    for (size_t i = 0; i < NR_COUNT(codes); i++)
        if (codes[i].status == status)
            return codes[i].name;
    return "failed";
}

int nr_error_code_status(const char *name)
{
    for (size_t i = 0; i < NR_COUNT(codes); i++)
        if (strcmp(codes[i].name, name) == 0)
            return codes[i].status;
    return -EIO;
}
