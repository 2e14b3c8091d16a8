#include "engine/families/family.h"
#include "engine/model/model.h"
#include "tools/nr-model/commands.h"

#include <stdlib.h>

const nr_option nr_model_arguments[] = {
    {"MODEL", NULL, nr_read_text, offsetof(nr_engine_options, model),
     .help = "your nvngx_dlssnr.dll or nvngx_dlssg.dll, a file or package made from either, or builtin"},
    {"--network", "large|small", nr_read_choice, offsetof(nr_engine_options, network),
     .help = "which network to take from a DLL that has both (default large)", .low = NR_NETWORK_LARGE},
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

int nr_open_model(const nr_engine_options *options, nr_model **model, nr_error *error)
{
    int status = nr_model_open(options->model, NR_ANY_PURPOSE, options->network, model, error);
    if (!status && *nr_model_warning(*model))
        nr_say("warning: %s", nr_model_warning(*model));
    return status;
}

int nr_write_model(const nr_model *model, const char *path, nr_error *error)
{
    if (model->container.data)
        return nr_write_file(path, model->container.data, model->container.bytes, error);
    nr_mapping file = {0};
    int status = model->family->export(model, &file.data, &file.bytes, error);
    if (!status)
        status = nr_write_file(path, file.data, file.bytes, error);
    free(file.data);
    return status;
}

int nr_open_engine(nr_engine *engine, const nr_engine_options *options, nr_error *error)
{
    int status = nr_engine_open(engine, options, error);
    for (size_t i = 0; i < engine->warning_count; i++)
        nr_say("warning: %s", engine->warnings[i].message);
    return status;
}

int main(int argc, char **argv)
{
    static const nr_command commands[] = {
        {"inspect", nr_command_inspect, "say what a model holds"},
        {"export", nr_command_export, "write a model as one file, or as a .dlssmodel package"},
        {"synth", nr_command_synth, "make a model of seeded random weights"},
        {"digests", nr_command_digests, "run a test pattern, and print a digest of each block's output"},
        {"drift", nr_command_drift, "measure how far fast precision is from exact"},
        {"bench", nr_command_bench, "time whole frames"},
        {"devices", nr_command_devices, "list the GPUs and the CPU"},
        {"check", nr_command_check, "test that each device computes correctly"},
        {0},
    };
    return nr_program_run("nr-model",
                          "nr-model inspect nvngx_dlssnr.dll\n"
                          "nr-model check\n"
                          "nr-model bench builtin --size 1920x1080",
                          commands, argc, argv);
}
