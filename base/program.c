#include "base/program.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static const char *program_name = "";

void nr_program_start(const char *name)
{
    program_name = name;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* open() takes the lowest free descriptor, and the wrong direction makes it useless. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

void nr_say(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s\n", program_name, line);
}

int nr_program_end(int status, const nr_error *error)
{
    nr_error output_error;
    if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout))) {
        status = nr_fail_errno(&output_error, "cannot write the output");
        error = &output_error;
    }
    if (status >= 0)
        return NR_EXIT_DONE;
    nr_say("%s", error->message);
    return NR_EXIT_FAILED;
}

int nr_program_end_usage(int status, const nr_error *error)
{
    int exit_status = nr_program_end(status, error);
    return status < 0 ? NR_EXIT_USAGE : exit_status;
}
