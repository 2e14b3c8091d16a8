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
    {"--size", "WxH", nr_read_size, offsetof(arguments, size),
     .help = "the size of the test pattern; required"},
    {"--field", "WxH", nr_read_size, offsetof(arguments, padded),
     .help = "pad the pattern to this size, instead of the usual one"},
    {0},
};

static const nr_option dump_options[] = {
    {"--dump", "DIR", nr_read_text, offsetof(arguments, dump),
     .help = "write each checkpoint's bytes to a file in this folder"},
    {0},
};

static int parse(arguments *given, const char *usage, const char *examples, const nr_option *more, int argc,
                 char **argv, nr_error *error)
{
    nr_command_line line = {usage,
                            examples,
                            {{"Model", nr_model_arguments, &given->engine},
                             {"Test pattern", pattern_options, given},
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
    int status = parse(
        &given,
        "Usage: nr-model digests MODEL --size WxH [OPTIONS]\n"
        "Runs the network on a test pattern, and prints the name, shape, RMS and digest of each block's\n"
        "output (a checkpoint). The default precision is exact.",
        "nr-model digests builtin --size 64x64\n"
        "nr-model digests nvngx_dlssnr.dll --size 90x70 --dump tensors",
        dump_options, argc, argv, &error);
    if (status)
        return nr_program_end_usage(status, &error);

    nr_engine engine;
    status = nr_open_engine(&engine, &given.engine, &error);
    if (!status)
        status = print_digests(engine.networks.renderer, &given, &error);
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
              "nr-model drift builtin --size 64x64\n"
              "nr-model drift nvngx_dlssnr.dll --size 512x512 --backend cuda",
              NULL, argc, argv, &error);
    if (status)
        return nr_program_end_usage(status, &error);

    nr_engine_options reference = given.engine;
    reference.device = (nr_device_options){
        .backend = NR_BACKEND_CPU, .threads = given.engine.device.threads, .precision = NR_EXACT};
    nr_engine subject, exact = {0};
    status = nr_open_engine(&subject, &given.engine, &error);
    if (!status)
        status = nr_open_engine(&exact, &reference, &error);
    if (!status)
        status = nr_measure_drift(exact.networks.renderer, subject.networks.renderer, given.size,
                                  given.padded, print_drift, NULL, &error);
    nr_engine_close(&exact);
    nr_engine_close(&subject);
    return nr_program_end(status, &error);
}
