/* Writes frames as a still, as the pages or the animation of one file, or as a sequence of stills. */
#pragma once

#include "clients/video/journal.h"
#include "clients/video/output/encoder.h"
#include "clients/video/work_folder.h"

typedef struct nr_still_writer {
    const nr_target *target;
    const nr_reader *reader;
    nr_work_folder *folder;
    nr_journal *journal; /* where the pages of a document wait */
    struct SwsContext *scaler;
    nr_encoder encoder; /* for a format that only FFmpeg writes */
    FILE *file;

    /* While a document is written. */
    nr_journal_record current, next;
    nr_page page;
} nr_still_writer;

/* The journal need not be open yet. Close the writer on failure too. */
int nr_still_writer_open(nr_still_writer *writer, const nr_target *target, const nr_reader *reader,
                         nr_work_folder *folder, nr_journal *journal, nr_error *error);
void nr_still_writer_close(nr_still_writer *writer);

/* `number` counts from 0. The frame may be replaced, and stays the caller's. */
int nr_still_writer_put(nr_still_writer *writer, AVFrame **frame, uint64_t number, nr_error *error);
int nr_still_writer_finish(nr_still_writer *writer, uint64_t frames, nr_error *error);
