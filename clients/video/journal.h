/* A file of finished work, which only grows: a video's packets, or an animation's frames. See docs/video.md.
 */
#pragma once

#include "base/file.h"

#include <stdbool.h>

enum { NR_RECORD_NUMBERS = 16, NR_RECORD_BLOCKS = 12 };

typedef struct nr_journal_record {
    int64_t numbers[NR_RECORD_NUMBERS];
    nr_mapping blocks[NR_RECORD_BLOCKS];
} nr_journal_record;

/* How much of it a checkpoint vouches for. */
typedef struct nr_journal_extent {
    uint64_t bytes;
    uint32_t crc;
} nr_journal_extent;

/* Start from zeros. */
typedef struct nr_journal {
    const char *name; /* for messages: the result's */
    int fd;
    nr_journal_extent extent;
    uint64_t bytes_read;
} nr_journal;

/* Cuts the file to what is kept. Returns -EBADMSG if it does not begin with that. Close it on failure too. */
int nr_journal_open(nr_journal *journal, const char *path, const char *name, nr_journal_extent kept,
                    nr_error *error);
void nr_journal_close(nr_journal *journal);

int nr_journal_append(nr_journal *journal, const nr_journal_record *record, nr_error *error);
int nr_journal_sync(const nr_journal *journal, nr_error *error);

/* Returns 1 and the next record, whose blocks the caller frees, on failure too; or 0 if all have been read.
 */
int nr_journal_read(nr_journal *journal, nr_journal_record *record, nr_error *error);
void nr_journal_record_free(nr_journal_record *record);
