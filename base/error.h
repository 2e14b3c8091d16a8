/* Failures are a negative errno value plus one sentence, written where the cause is known. */
#pragma once

#include <errno.h>

typedef struct nr_error {
    char message[512];
} nr_error;

/* The programs' exit statuses. */
enum { NR_EXIT_DONE = 0, NR_EXIT_FAILED = 1, NR_EXIT_USAGE = 2, NR_EXIT_RETRY = 75 };

/* All accept a NULL error. `prefix` puts its text and ": " before the sentence already there. `set_errno`
 * puts errno's text after the sentence, and keeps errno. */
void nr_error_set(nr_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
void nr_error_prefix(nr_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
void nr_error_set_errno(nr_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline int nr_negative_errno(void)
{
    int code = -errno;
    return code < 0 ? code : -EIO;
}

/* These write the sentence and yield a code. They are macros so that analysers can see the value. */
#define nr_fail(error, code, ...) (nr_error_set(error, __VA_ARGS__), (code))
#define nr_fail_errno(error, ...) (nr_error_set_errno(error, __VA_ARGS__), nr_negative_errno())
#define nr_fail_memory(error, what) nr_fail(error, -ENOMEM, "there is not enough memory for %s", what)
