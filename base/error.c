#include "base/error.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void write_sentence(nr_error *error, const char *tail, const char *format, va_list arguments)
{
    char *message = error->message;
    vsnprintf(message, sizeof error->message, format, arguments);
    size_t used = strlen(message);
    if (tail)
        snprintf(message + used, sizeof error->message - used, ": %s", tail);
    nr_make_plain(message);
}

void nr_error_set(nr_error *error, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_sentence(error, NULL, format, arguments);
    va_end(arguments);
}

void nr_error_prefix(nr_error *error, const char *format, ...)
{
    if (!error)
        return;
    nr_error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    write_sentence(error, cause.message, format, arguments);
    va_end(arguments);
}

void nr_error_set_errno(nr_error *error, const char *format, ...)
{
    if (!error)
        return;
    int code = errno;
    va_list arguments;
    va_start(arguments, format);
    write_sentence(error, strerror(code), format, arguments);
    va_end(arguments);
    errno = code;
}
