/* What a run stores, so that another can go on from there. See docs/video.md. */
#pragma once

#include "clients/video/input/item.h"
#include "clients/video/journal.h"

#include <cjson/cJSON.h>

enum { NR_MOST_VIDEOS = 16 };

/* How far a run has come. Zeros are its start. */
typedef struct nr_position {
    uint64_t frames_written; /* of all its videos */
    uint32_t video;          /* those before it are finished */
    bool damaged;            /* the input is */
    nr_journal_extent journals[NR_MOST_VIDEOS];

    /* Of that video. */
    uint64_t frames_read;
    nr_entry_point entry;
    uint32_t frame_crc;        /* of the last that was read */
    uint32_t frames_as_fields; /* how many more are, even if they are progressive */
    int64_t last_time;         /* the encoder's */
} nr_position;

typedef struct nr_video_checkpoint {
    nr_position position;
    nr_mapping state; /* the sessions', in `file` */
    nr_mapping file;  /* the caller frees its data */
} nr_video_checkpoint;

/* `result` is for messages. */
int nr_checkpoint_write(const char *path, const char *result, const cJSON *identity,
                        const nr_position *position, nr_mapping state, nr_error *error);

/* Reads the checkpoint's `file`. Returns -EEXIST for another identity and -EBADMSG for damage, with a
 * sentence that lacks its subject. */
int nr_checkpoint_parse(nr_video_checkpoint *checkpoint, const cJSON *identity, nr_error *error);
