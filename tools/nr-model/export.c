#include "base/file.h"
#include "engine/model/package/folders.h"
#include "tools/nr-model/commands.h"

#include <string.h>
#include <sys/stat.h>

static int write_model(const nr_model *model, const char *output, nr_error *error)
{
    nr_path name;
    size_t length = strlen(output);
    while (length > 1 && output[length - 1] == '/')
        length--;
    snprintf(name.text, sizeof name.text, "%.*s", (int)length, output);
    const char *extension = strrchr(name.text, '.');
    bool is_package = extension && strcasecmp(extension, ".dlssmodel") == 0;

    if (is_package && !model->container.data)
        return nr_fail(error, -EINVAL,
                       "only Neural Rendering is written as a package; name a .safetensors file");
    struct stat existing;
    if (stat(name.text, &existing) == 0 &&
        (is_package || S_ISREG(existing.st_mode) || S_ISDIR(existing.st_mode)))
        return nr_fail(error, -EEXIST, "%s exists; remove it, or choose another name", output);
    return is_package ? nr_dlssmodel_write(name.text, model, error) : nr_write_model(model, output, error);
}

int nr_command_export(int argc, char **argv)
{
    static const nr_option options[] = {
        {"OUT", NULL, nr_read_text, 0,
         .help = "what to write: a folder of named tensors if it ends in .dlssmodel, and otherwise one file"},
        {0}};
    nr_engine_options engine = {0};
    const char *output = NULL;
    nr_command_line line = {"Usage: nr-model export MODEL OUT [OPTIONS]\n"
                            "Writes a model in another format. It never overwrites.",
                            "nr-model export nvngx_dlssnr.dll large.dlssmodel\n"
                            "nr-model export nvngx_dlssnr.dll small.bin --network small\n"
                            "nr-model export nvngx_dlssg.dll generation.safetensors",
                            {{"Model", nr_model_arguments, &engine}, {"Output", options, &output}}};
    nr_error error;
    int status = nr_options_parse(&line, argc, argv, &error);
    if (status)
        return nr_program_end_usage(status, &error);

    nr_model *model = NULL;
    status = nr_open_model(&engine, &model, &error);
    if (!status)
        status = write_model(model, output, &error);
    nr_model_close(model);
    return nr_program_end(status, &error);
}
