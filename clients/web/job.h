/* One job of the queue: its record, and the command line that does it. */
#pragma once

#include "clients/common/server.h"
#include "clients/web/options.h"
#include "clients/web/store.h"

typedef enum nr_job_state {
    NR_QUEUED,
    NR_RUNNING,
    NR_DONE,
    NR_FAILED,
    NR_CANCELLED,
    NR_JOB_STATES
} nr_job_state;

/* What a run of nr-client video has reported. */
typedef struct nr_job_progress {
    double frames, expected_frames, seconds;
    double fps, seconds_left; /* or zeros */
    nr_error message, warnings;
} nr_job_progress;

typedef struct nr_job {
    nr_id id;
    double created;
    nr_file_name name;
    nr_extension extension; /* of the result */
    nr_web_options options;
    nr_job_state state;
    nr_job_progress progress;
    char command[2 * PATH_MAX]; /* as a user would type it, beside the file */
} nr_job;

cJSON *nr_job_record(const nr_job *job);

/* Checks it as a request is checked. A job that was running is queued again. Returns 0 or -EINVAL. */
int nr_job_from_record(nr_job *job, const cJSON *record, nr_error *error);

/* The record, with what only the API tells. */
cJSON *nr_job_json(const nr_job *job, const nr_store *store);

/* A failed job has a partial result if its input was cut short. */
typedef struct nr_job_result {
    nr_path path;
    nr_file_name name;
} nr_job_result;

nr_job_result nr_job_result_of(const nr_job *job, const nr_store *store, bool is_partial);

/* A command line that ends with NULL. It points into whatever it was made from. Start from zeros. */
typedef struct nr_words {
    const char *each[2 * (NR_MOST_WEB_OPTIONS + NR_ENGINE_OPTIONS) + 24];
    size_t count;
    char flags[NR_MOST_WEB_OPTIONS][sizeof(nr_setting_name) + 2];
} nr_words;

/* Up to a NULL. */
void nr_words_add(nr_words *words, ...) __attribute__((sentinel));
void nr_words_add_options(nr_words *words, const nr_web_options *options);
void nr_words_add_choice(nr_words *words, const nr_server_choice *choice);

void nr_job_write_command(nr_job *job, const nr_server_choice *choice);
