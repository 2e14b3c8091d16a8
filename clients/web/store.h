/* The folder that holds the page's files and jobs. Each is an entry: a folder with a random name, a record
 * and an input. An entry is made in `incoming` and then renamed, so that a crash never leaves half of one. */
#pragma once

#include "base/file.h"
#include "base/json.h"
#include "clients/web/text.h"

typedef enum nr_shelf { NR_INCOMING, NR_FILES, NR_JOBS, NR_MODEL, NR_SHELVES } nr_shelf;

typedef struct nr_id {
    char text[17];
} nr_id;

typedef struct nr_store {
    char folder[PATH_MAX];
    int lock;
} nr_store;

/* Makes the folder if need be, and keeps other programs out of it until this one ends. */
int nr_store_open(nr_store *store, const char *folder, nr_error *error);

/* What the disk can take, less a reserve for the records. */
uint64_t nr_store_room(const nr_store *store);

/* Fills `size` - 1 bytes with random hexadecimal digits. */
int nr_random_text(char *text, size_t size, nr_error *error);

bool nr_id_read(const char *text, size_t length, nr_id *id);

nr_path nr_shelf_path(const nr_store *store, nr_shelf shelf);
nr_path nr_entry_path(const nr_store *store, nr_shelf shelf, nr_id id);

/* A file of an entry, such as input.mp4. */
nr_path nr_entry_file(const nr_store *store, nr_shelf shelf, nr_id id, const char *stem,
                      const char *extension);

/* FFmpeg knows some formats only by their extension, so the input keeps that of its name. */
nr_path nr_entry_input(const nr_store *store, nr_shelf shelf, nr_id id, const nr_file_name *name);

/* Makes an empty entry in `incoming`. */
int nr_entry_create(const nr_store *store, nr_id *id, nr_error *error);
int nr_entry_publish(const nr_store *store, nr_id id, nr_shelf shelf, nr_error *error);
int nr_entry_remove(const nr_store *store, nr_shelf shelf, nr_id id, nr_error *error);

/* The caller frees the list. */
int nr_entry_list(const nr_store *store, nr_shelf shelf, nr_id **ids, size_t *count, nr_error *error);

/* Adds the version, and takes the record over. */
int nr_record_write(const nr_store *store, nr_shelf shelf, nr_id id, cJSON *record, nr_error *error);

/* Refuses a record of another version. The caller deletes it, on failure too. */
int nr_record_read(const nr_store *store, nr_shelf shelf, nr_id id, cJSON **record, nr_error *error);

/* A member, or 0 if it is missing, out of range or of another type. */
double nr_record_number(const cJSON *record, const char *key, double most);

/* Seconds since 1970. */
double nr_wall_time(void);

/* Puts `name` in place of each mention of a stored file, which would mean nothing to the user. */
void nr_rename_in(nr_error *message, const char *path, const char *name);
