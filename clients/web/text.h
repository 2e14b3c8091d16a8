/* The text that requests bring, and how it is put into headers and command lines. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { NR_MOST_NAME_BYTES = 255 };

/* What the user calls a file. It is only ever shown: stored files have names of their own. */
typedef struct nr_file_name {
    char text[NR_MOST_NAME_BYTES + 32];
} nr_file_name;

typedef struct nr_extension {
    char text[9];
} nr_extension;

/* Returns 0 or -EINVAL. Control characters and stray bytes become question marks. */
int nr_file_name_read(const char *text, nr_file_name *name, nr_error *error);

/* In lower case. It is empty unless it has only letters and digits. */
nr_extension nr_extension_of(const char *name);

/* Such as clip-nr.mp4 for clip.mov. It has no slash, and fits a file system. */
nr_file_name nr_result_name(const nr_file_name *input, bool is_partial, const char *extension);

/* The value of a Content-Disposition header. */
void nr_put_attachment(FILE *to, const char *name);

/* One word of a POSIX shell. */
void nr_put_shell_word(FILE *to, const char *word);

/* Whether a Host header names this machine's loopback interface, with any port. */
bool nr_is_loopback_host(const char *host);

typedef struct nr_byte_range {
    uint64_t first, count;
} nr_byte_range;

/* Reads a Range header, which may be NULL, for a file of `size` bytes. Returns 1 for a part, 0 for the whole
 * file, or -ERANGE. Several ranges and malformed ones give the whole, as HTTP allows. */
int nr_range_read(const char *header, uint64_t size, nr_byte_range *range);
