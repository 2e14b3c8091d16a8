/* Finds which results are there already, and whether they belong to the job. */
#pragma once

#include "clients/common/file_set.h"
#include "clients/farm/inputs.h"
#include "clients/farm/record.h"

typedef struct nr_scan {
    nr_inputs *inputs;
    cJSON *identity;
    nr_lineage traced; /* the latest that is known to be true of the inputs, so that each is read once */
    bool has_traced;
    uint8_t *needed; /* a bit for each of the job's frames */
    nr_file_set input_files;
} nr_scan;

/* Takes the identity, even on failure. Close it on failure too. */
int nr_scan_open(nr_scan *scan, nr_inputs *inputs, cJSON *identity, nr_error *error);
void nr_scan_close(nr_scan *scan);

/* Marks the chunk's frames as needed or not, and returns how many are. A result of another job is -EEXIST,
 * unless this one overwrites. */
int nr_scan_chunk(nr_scan *scan, const nr_chunk *chunk, nr_error *error);

/* Refuses if the nearest result on either side of the job's frames has other settings or another model. */
int nr_scan_neighbours(nr_scan *scan, nr_error *error);

bool nr_scan_needs(const nr_scan *scan, int32_t frame);
void nr_scan_mark(nr_scan *scan, int32_t frame, bool needed);
