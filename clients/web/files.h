/* The files that have been dropped on the page, to be previewed and queued. Their records are the only state.
 */
#pragma once

#include "clients/web/clip.h"
#include "clients/web/store.h"

typedef struct nr_web_file {
    nr_id id;
    nr_file_name name;
    double created;
    nr_clip_shape shape;
} nr_web_file;

/* Returns -EMLINK if there are `most` already. */
int nr_files_check_room(const nr_store *store, uint32_t most, nr_error *error);

/* Takes an entry over from `incoming`, which has its input. Returns -EMEDIUMTYPE if that cannot be read. */
int nr_files_add(const nr_store *store, uint32_t most, nr_id id, const nr_file_name *name, nr_error *error);

/* Writes the sample clip into an entry of `incoming`, and names it. */
int nr_files_write_sample(const nr_store *store, nr_id id, bool is_noisy, nr_file_name *name,
                          nr_error *error);

/* Returns -ENOENT if there is none. */
int nr_files_find(const nr_store *store, nr_id id, nr_web_file *file, nr_error *error);

/* Gives an entry of `incoming` the file's input, which then outlasts the file. */
int nr_files_share_input(const nr_store *store, const nr_web_file *file, nr_id to, nr_error *error);

cJSON *nr_web_file_json(const nr_web_file *file);

/* Oldest first. */
cJSON *nr_files_json(const nr_store *store);
