#include "tools/nr-model/commands.h"

const nr_option nr_model_arguments[] = {
    {"MODEL", NULL, nr_read_text, offsetof(nr_engine_options, model),
     .help = "nvngx_dlssnr.dll, a container, a package, or builtin"},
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

int main(int argc, char **argv)
{
    static const nr_command commands[] = {
        {"inspect", nr_command_inspect, "say what a model holds"},
        {"export", nr_command_export, "write a model as a .dlssmodel package or a container"},
        {"synth", nr_command_synth, "make a container of seeded random weights"},
        {"digests", nr_command_digests, "run the test card, and print a digest of each checkpoint"},
        {"drift", nr_command_drift, "measure how far fast precision is from exact"},
        {"bench", nr_command_bench, "time whole frames"},
        {"devices", nr_command_devices, "list the GPUs and the CPU"},
        {"check", nr_command_check, "test that each device computes correctly"},
        {0},
    };
    return nr_program_run("nr-model", commands, argc, argv);
}
