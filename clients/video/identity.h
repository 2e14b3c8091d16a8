/* All that a result depends on: the inputs' bytes, the model and the settings. Paths do not count. */
#pragma once

#include "clients/video/job.h"

#include <cjson/cJSON.h>

/* The job's first session must be open. The caller deletes the JSON. */
cJSON *nr_video_identity(const nr_video_job *job, const char *input);

/* Whether all that the job reads for this input can be read again, as a pipe cannot. */
bool nr_can_read_again(const nr_video_job *job, const char *input);

/* Marks a finished file, in an extended attribute, where its file system has those. */
void nr_mark_result(const char *path, const cJSON *identity);

/* Whether the file is such a result. Without extended attributes, it need only be newer than its input. */
bool nr_is_result(const char *path, const char *input, const cJSON *identity);
