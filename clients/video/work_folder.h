/* A hidden folder beside a result, where that is made, and where its checkpoint is kept. One at a time: a
 * signal that ends the program closes it. */
#pragma once

#include "clients/common/file_set.h"

/* Start from zeros. */
typedef struct nr_work_folder {
    const char *result; /* NULL unless it is open */
    nr_path path;
    int lock;
} nr_work_folder;

/* Makes it or finds it, and locks it. It may hold none of the `inputs`. */
int nr_work_folder_open(nr_work_folder *folder, const char *result, const nr_file_set *inputs,
                        nr_error *error);

/* Removes it, unless it has a checkpoint. */
void nr_work_folder_close(nr_work_folder *folder);

/* Removes all but the result that is being written. */
void nr_work_folder_clear(const nr_work_folder *folder);

nr_path nr_work_result_path(const nr_work_folder *folder);
nr_path nr_work_checkpoint_path(const nr_work_folder *folder);
nr_path nr_work_journal_path(const nr_work_folder *folder, size_t video);
nr_path nr_work_frame_path(const nr_work_folder *folder, int32_t frame);

/* The name of all frames, as a sequence's. */
nr_path nr_work_frames_pattern(const nr_work_folder *folder);

/* Syncs a file that is whole, and moves it to `path`. It takes the permissions of the file there, or else of
 * any at `like`. */
int nr_publish(const char *made, const char *path, const char *like, bool overwrite, nr_error *error);

/* Returns -EEXIST, with advice, if the name is taken. */
int nr_check_name_is_free(const char *path, nr_error *error);
