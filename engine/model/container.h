/* The vendor's weight container: named records, in any order. */
#pragma once

#include "base/file.h"
#include "engine/model/layout.h"

enum { NR_CONTAINER_HEADER_BYTES = 8, NR_MAX_RECORDS = NR_MAX_BLOCKS * NR_MAX_BLOCK_RECORDS };

typedef struct nr_record {
    nr_record_name name;
    const uint8_t *payload;
    size_t bytes;
} nr_record;

/* Points into the bytes that it was parsed from. */
typedef struct nr_container {
    const uint8_t *data;
    size_t bytes;
    uint32_t count;
    nr_record records[NR_MAX_RECORDS];
} nr_container;

/* Whether the bytes begin as a container does, whole or not. */
bool nr_container_recognise(const uint8_t *data, size_t bytes);

/* Returns 0 or -EINVAL. */
int nr_container_parse(const uint8_t *data, size_t bytes, nr_container *container, nr_error *error);

const nr_record *nr_container_find(const nr_container *container, const char *name);

/* Zeroed memory for a container, with its header written. */
int nr_container_allocate(size_t bytes, nr_mapping *container, nr_error *error);

/* The room that a record takes, framing included. */
size_t nr_record_framed_bytes(const char *name, size_t payload_bytes);

/* Writes a record's framing at `at`, and returns the place for its payload. */
uint8_t *nr_record_frame(uint8_t *at, const char *name, size_t payload_bytes);
