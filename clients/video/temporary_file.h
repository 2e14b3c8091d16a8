/* A file that is written under a hidden name, and takes its own only when it is whole. One at a time: a
 * signal that ends the program removes it. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Returns -EEXIST, with advice, if the name is taken. */
int nr_check_name_is_free(const char *path, nr_error *error);

/* Makes an empty temporary file beside `path`, and returns its name, or NULL. */
const char *nr_temporary_file_start(const char *path, nr_error *error);

/* Names it `path`. It takes the permissions of the file there, or else of any at the name it was started for.
 * If only the renaming fails, the temporary file stays, and the sentence names it. */
int nr_temporary_file_publish(const char *path, const char *wanted, bool overwrite, nr_error *error);

/* Does nothing if there is none. */
void nr_temporary_file_discard(void);
