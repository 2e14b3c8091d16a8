/* The results, and the hidden folder beside them that holds temporary files, checkpoints and logs. */
#pragma once

#include "clients/farm/record.h"

nr_path nr_store_folder(const nr_sequence *output);
int nr_store_make(const nr_sequence *output, nr_error *error);

/* The file appears whole or not at all, and is on the disk when this returns. */
int nr_store_result(const nr_sequence *output, int32_t frame, int32_t number, nr_mapping file,
                    nr_error *error);
int nr_store_checkpoint(const nr_sequence *output, int32_t frame, const char *record, uint32_t views,
                        nr_mapping state, nr_error *error);

/* Returns -ENOENT if there is no result, and otherwise as nr_record_read(). It must be whole. */
int nr_store_read_result(const nr_sequence *output, int32_t number, cJSON *identity, nr_lineage *lineage,
                         nr_error *error);

typedef struct nr_checkpoint {
    nr_mapping file; /* the caller frees its data */
    nr_mapping state;
    nr_lineage lineage;
} nr_checkpoint;

/* Whether there is a checkpoint of that frame with that identity. */
bool nr_store_read_checkpoint(const nr_farm_job *job, int32_t frame, cJSON *identity, uint32_t views,
                              nr_checkpoint *checkpoint);

/* Removes the temporary files and the checkpoints of the frames from `first` to just before `end`. */
enum { NR_TEMPORARY_FILES = 1, NR_CHECKPOINTS = 2 };
void nr_store_clear(const nr_sequence *output, int what, int32_t first, int32_t end);
