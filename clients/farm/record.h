/* What each result says of how it was made, as JSON. See docs/farm.md. */
#pragma once

#include "base/digest.h"
#include "base/json.h"
#include "clients/farm/job.h"

/* All that a result depends on, apart from the identity. */
typedef struct nr_lineage {
    int32_t frame, since; /* its history began at `since` */
    bool cut;             /* because a shot began there */
    nr_sha256 inputs;     /* of every frame from there to this one */

    /* Later frames depend on no earlier one. That is kept apart from `since` where frames are made, since
     * those before a cut still show the old shot. */
    bool restarts;
} nr_lineage;

nr_lineage nr_lineage_start(int32_t frame, bool cut, const nr_sha256 *digest);
nr_lineage nr_lineage_next(const nr_lineage *before, const nr_sha256 *digest);

/* Whether a run of the chunk could have given the frame that history. */
bool nr_lineage_fits(const nr_lineage *lineage, const nr_chunk *chunk);

/* What the results of one job share. With no `engine`, the first record read decides that part. */
cJSON *nr_identity_of(const nr_farm_job *job, const nrc_info *engine);

/* For the result of that number. The caller frees it. */
char *nr_record_text(const nr_farm_job *job, const cJSON *identity, const nr_lineage *lineage,
                     int32_t number);

/* Returns -EEXIST unless the record, which may be NULL, has that identity and is of the result of that
 * number. The sentence lacks its subject. */
int nr_record_read(const char *text, cJSON *identity, int32_t number, nr_lineage *lineage, nr_error *error);
