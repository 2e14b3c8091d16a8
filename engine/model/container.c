#include "engine/model/container.h"

#include "base/util.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/mman.h>

enum {
    BEFORE_PAYLOAD = 20, /* the record's size again, the payload's size, and the device */
    AFTER_PAYLOAD = 16,  /* two unused fields and the rank; the dimensions follow */
    DIMENSION_BYTES = 4,
    USUAL_FRAMING = BEFORE_PAYLOAD + AFTER_PAYLOAD + DIMENSION_BYTES,
};

bool nr_container_recognise(const uint8_t *data, size_t bytes)
{
    if (bytes < 21)
        return false;
    return nr_load_le(data, 8) == bytes || memcmp(data + 16, "block", 5) == 0;
}

static bool read_name(const uint8_t *data, size_t left, nr_record_name *name)
{
    uint64_t length = left >= 8 ? nr_load_le(data, 8) : 0;
    if (length == 0 || length >= sizeof name->text || length > left - 8)
        return false;
    for (size_t i = 0; i < length; i++)
        if (!isgraph(data[8 + i]))
            return false;
    memcpy(name->text, data + 8, length);
    name->text[length] = '\0';
    return true;
}

/* Reads what follows a name. Returns the bytes that it covers, or 0 if its sizes disagree. */
static size_t read_body(const uint8_t *data, size_t left, nr_record *record)
{
    if (left < 8 + BEFORE_PAYLOAD + AFTER_PAYLOAD)
        return 0;
    uint64_t size = nr_load_le(data, 8), payload = nr_load_le(data + 16, 8);
    if (size != nr_load_le(data + 8, 8) || size > left - 8 || size < BEFORE_PAYLOAD + AFTER_PAYLOAD ||
        payload > size - BEFORE_PAYLOAD - AFTER_PAYLOAD)
        return 0;

    record->payload = data + 8 + BEFORE_PAYLOAD;
    record->bytes = payload;
    uint64_t dimension_bytes = size - BEFORE_PAYLOAD - AFTER_PAYLOAD - payload;
    uint64_t rank = nr_load_le(record->payload + payload + 8, 8);
    return dimension_bytes % DIMENSION_BYTES == 0 && rank == dimension_bytes / DIMENSION_BYTES ? 8 + size : 0;
}

static int check_total(const uint8_t *data, size_t bytes, nr_error *error)
{
    if (bytes < NR_CONTAINER_HEADER_BYTES)
        return nr_fail(error, -EINVAL, "the weights are cut short: there are only %zu bytes", bytes);
    uint64_t total = nr_load_le(data, 8);
    if (total > bytes)
        return nr_fail(error, -EINVAL,
                       "the weights are cut short (%zu of %" PRIu64 " bytes); copy or download them again",
                       bytes, total);
    if (total < bytes)
        return nr_fail(error, -EINVAL, "the weights are damaged: they declare %" PRIu64 " bytes but have %zu",
                       total, bytes);
    return 0;
}

int nr_container_parse(const uint8_t *data, size_t bytes, nr_container *container, nr_error *error)
{
    container->data = data;
    container->bytes = bytes;
    container->count = 0;
    if (check_total(data, bytes, error))
        return -EINVAL;

    for (size_t at = NR_CONTAINER_HEADER_BYTES; at < bytes;) {
        nr_record record;
        if (!read_name(data + at, bytes - at, &record.name))
            return nr_fail(error, -EINVAL, "the weights are damaged: no record name at byte %zu", at);
        at += 8 + strlen(record.name.text);

        size_t body = read_body(data + at, bytes - at, &record);
        if (!body)
            return nr_fail(error, -EINVAL, "the weights are damaged: the sizes in record %s disagree",
                           record.name.text);
        at += body;

        if (nr_container_find(container, record.name.text))
            return nr_fail(error, -EINVAL, "the weights hold record %s twice", record.name.text);
        if (container->count == NR_MAX_RECORDS)
            return nr_fail(error, -EINVAL, "the weights hold more than %d records", NR_MAX_RECORDS);
        container->records[container->count++] = record;
    }
    return 0;
}

const nr_record *nr_container_find(const nr_container *container, const char *name)
{
    for (uint32_t i = 0; i < container->count; i++)
        if (strcmp(container->records[i].name.text, name) == 0)
            return &container->records[i];
    return NULL;
}

int nr_container_allocate(size_t bytes, nr_mapping *container, nr_error *error)
{
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return nr_fail_memory(error, "the weights");
    nr_store_le(data, bytes, NR_CONTAINER_HEADER_BYTES);
    *container = (nr_mapping){data, bytes};
    return 0;
}

size_t nr_record_framed_bytes(const char *name, size_t payload_bytes)
{
    return 8 + strlen(name) + 8 + USUAL_FRAMING + payload_bytes;
}

static uint8_t *put(uint8_t *at, uint64_t value, size_t size)
{
    nr_store_le(at, value, size);
    return at + size;
}

uint8_t *nr_record_frame(uint8_t *at, const char *name, size_t payload_bytes)
{
    const uint64_t device = 1, rank = 1;
    at = put(at, strlen(name), 8);
    at = mempcpy(at, name, strlen(name));
    at = put(at, payload_bytes + USUAL_FRAMING, 8);
    at = put(at, payload_bytes + USUAL_FRAMING, 8);
    at = put(at, payload_bytes, 8);
    uint8_t *payload = put(at, device, 4);

    at = put(payload + payload_bytes, 0, 8);
    at = put(at, rank, 8);
    put(at, payload_bytes / 2, DIMENSION_BYTES);
    return payload;
}
