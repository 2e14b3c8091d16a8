#include "base/util.h"
#include "engine/cli/commands.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"inspect", nr_command_inspect, "say what a DLL or a container holds"},
    {"synth", nr_command_synth, "make a container of seeded random weights"},
    {"digests", nr_command_digests, "run the test card, and print a digest of each checkpoint"},
    {"drift", nr_command_drift, "measure how far fast precision is from exact"},
    {"bench", nr_command_bench, "time whole frames"},
};

const nr_option nr_model_arguments[] = {
    {"MODEL", NULL, nr_read_text, offsetof(nr_engine_options, model),
     .help = "nvngx_dlssnr.dll, a weight container, or builtin"},
    {"--network", "large|small", nr_read_choice, offsetof(nr_engine_options, network),
     .help = "which to take from a DLL that has both (default large)", .low = NR_NETWORK_LARGE},
    {0},
};

int nr_print_json(cJSON *document, nr_error *error)
{
    char *text = cJSON_Print(document);
    cJSON_Delete(document);
    if (!text)
        return nr_fail_memory(error, "the JSON text");
    puts(text);
    cJSON_free(text);
    return 0;
}

static void print_usage(FILE *to)
{
    fprintf(to, "Usage: nr-model COMMAND [ARGUMENTS]\n\n");
    for (size_t i = 0; i < NR_COUNT(commands); i++)
        fprintf(to, "  %-10s%s\n", commands[i].name, commands[i].summary);
    fprintf(to, "\nEach command has its own --help.\n");
}

int main(int argc, char **argv)
{
    nr_program_start("nr-model");
    if (argc < 2) {
        print_usage(stderr);
        return NR_EXIT_USAGE;
    }
    for (size_t i = 0; i < NR_COUNT(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);

    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_usage(stdout);
    } else if (strcmp(argv[1], "--version") == 0) {
        puts("nr-model " NR_VERSION);
    } else {
        nr_say("there is no command '%s'; --help lists them", argv[1]);
        return NR_EXIT_USAGE;
    }
    return nr_program_end(0, NULL);
}
