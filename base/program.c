#include "base/program.h"

#include "base/options.h"
#include "base/text.h"
#include "base/util.h"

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
    nr_make_plain(line);
    fprintf(stderr, "%s: %s\n", program_name, line);
}

bool nr_is_transient(int status)
{
    return status == -ECONNREFUSED || status == -ECONNABORTED || status == -ETIMEDOUT || status == -EBUSY;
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
    return nr_is_transient(status) ? NR_EXIT_RETRY : NR_EXIT_FAILED;
}

int nr_program_end_usage(int status, const nr_error *error)
{
    int exit_status = nr_program_end(status, error);
    return status < 0 ? NR_EXIT_USAGE : exit_status;
}

static void print_commands(const char *examples, const nr_command *commands, FILE *to)
{
    fprintf(to, "Usage: %s ", program_name);
    nr_print_usage(to, "COMMAND [ARGUMENTS]", examples);
    fprintf(to, "\nCommands:\n");
    for (const nr_command *command = commands; command->name; command++)
        fprintf(to, "  %-10s%s\n", command->name, command->summary);
    fprintf(to, "\nEach command has its own --help.\n");
}

int nr_program_run(const char *name, const char *examples, const nr_command *commands, int argc, char **argv)
{
    nr_program_start(name);
    if (argc < 2) {
        print_commands(examples, commands, stderr);
        return NR_EXIT_USAGE;
    }
    for (const nr_command *command = commands; command->name; command++)
        if (strcmp(argv[1], command->name) == 0)
            return command->run(argc - 1, argv + 1);

    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_commands(examples, commands, stdout);
    } else if (strcmp(argv[1], "--version") == 0) {
        printf("%s " NR_VERSION "\n", name);
    } else {
        nr_say("there is no command '%s'; --help lists them", argv[1]);
        return NR_EXIT_USAGE;
    }
    return nr_program_end(0, NULL);
}
