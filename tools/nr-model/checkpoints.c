/* The commands that run the test pattern: digests and drift. */
#include "base/file.h"
#include "engine/selftest/digests.h"
#include "engine/selftest/drift.h"
#include "tools/nr-model/commands.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct arguments {
    nr_engine_options engine;
    nr_size size, padded;
    const char *dump;
} arguments;

static const nr_option pattern_options[] = {
    {"--size", "WxH", nr_read_size, offsetof(arguments, size), .help = "of the test card"},
    {"--field", "WxH", nr_read_size, offsetof(arguments, padded),
     .help = "run on this field instead of the card's own"},
    {0},
};

static const nr_option dump_options[] = {
    {"--dump", "DIR", nr_read_text, offsetof(arguments, dump),
     .help = "write each checkpoint's bytes to a file there"},
    {0},
};

static int parse(arguments *given, const char *usage, const nr_option *more, int argc, char **argv,
                 nr_error *error)
{
    nr_command_line line = {usage,
                            {{"Model", nr_model_arguments, &given->engine},
                             {"Test card", pattern_options, given},
                             {"Device", nr_device_option_table, &given->engine},
                             {"Output", more, given}}};
    int status = nr_options_parse(&line, argc, argv, error);
    if (!status && !given->size.width)
        return nr_fail(error, -EINVAL, "%s needs the test card's size: --size WxH", argv[0]);
    return status;
}

static int print_checkpoint(void *context, const nr_checkpoint *checkpoint, nr_error *error)
{
    const arguments *given = context;
    puts(checkpoint->line);
    if (!given->dump)
        return 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", given->dump, checkpoint->name);
    return nr_write_file(path, checkpoint->data, checkpoint->bytes, error);
}

static int print_digests(nr_network *network, arguments *given, nr_error *error)
{
    if (given->dump && mkdir(given->dump, 0777) < 0 && errno != EEXIST)
        return nr_fail_errno(error, "cannot make the folder %s", given->dump);
    return nr_visit_checkpoints(network, given->size, given->padded, print_checkpoint, given, error);
}

int nr_command_digests(int argc, char **argv)
{
    arguments given = {.engine.device.precision = NR_EXACT};
    nr_error error;
    int status =
        parse(&given,
              "Usage: nr-model digests MODEL --size WxH [OPTIONS]\n"
              "Prints each checkpoint's name, shape, RMS and digest. The default precision is exact.",
              dump_options, argc, argv, &error);
    if (status)
        return nr_program_end_usage(status, &error);

    nr_engine engine;
    status = nr_engine_open(&engine, &given.engine, &error);
    if (!status)
        status = print_digests(engine.network, &given, &error);
    nr_engine_close(&engine);
    return nr_program_end(status, &error);
}

static void print_drift(void *context, const char *checkpoint, double drift, double limit)
{
    (void)context;
    printf("%s\t%.4f\t%.2f\n", checkpoint, drift, limit);
}

int nr_command_drift(int argc, char **argv)
{
    arguments given = {0};
    nr_error error;
    int status =
        parse(&given,
              "Usage: nr-model drift MODEL --size WxH [OPTIONS]\n"
              "Prints each checkpoint's relative L2 error against exact precision on the CPU, and the\n"
              "limit that the digest vectors keep. Other weights and sizes drift more or less.\n"
              "Each block starts from exact inputs; the last line is the head of a whole run.",
              NULL, argc, argv, &error);
    if (status)
        return nr_program_end_usage(status, &error);

    nr_engine_options reference = given.engine;
    reference.device = (nr_device_options){
        .backend = NR_BACKEND_CPU, .threads = given.engine.device.threads, .precision = NR_EXACT};
    nr_engine subject, exact = {0};
    status = nr_engine_open(&subject, &given.engine, &error);
    if (!status)
        status = nr_engine_open(&exact, &reference, &error);
    if (!status)
        status = nr_measure_drift(exact.network, subject.network, given.size, given.padded, print_drift, NULL,
                                  &error);
    nr_engine_close(&exact);
    nr_engine_close(&subject);
    return nr_program_end(status, &error);
}
