#include "engine/setup.h"

#include "base/program.h"

#include <string.h>

#define AT(field) offsetof(nr_engine_options, field)

const nr_option nr_model_options[] = {
    {"--model", "PATH", nr_read_text, AT(model),
     .help = "nvngx_dlssnr.dll, a container, a package, or builtin (default)"},
    {"--network", "large|small", nr_read_choice, AT(network),
     .help = "which to take from a DLL that has both (default large)", .low = NR_NETWORK_LARGE},
    {0},
};

const nr_option nr_device_option_table[] = {
    {"--backend", "auto|cpu|cuda|vulkan", nr_read_choice, AT(device.backend),
     .help = "default auto, which takes the best that works"},
    {"--device", "NAME", nr_read_text, AT(device.device),
     .help = "a GPU's index or UUID, or the CPU's avx512, avx2 or portable"},
    {"--kernels", "NAME", nr_read_text, AT(device.kernels),
     .help = "a GPU's fast kernels; nr-model devices lists them"},
    {"--threads", "N", nr_read_count, AT(device.threads),
     .help = "on the CPU; default 0, which is every core", .high = NR_MAX_THREADS},
    {"--precision", "fast|exact", nr_read_choice, AT(device.precision),
     .help = "exact gives a tensor core's bits, more slowly"},
    {0},
};

bool nr_engine_uses_builtin(const nr_engine_options *options)
{
    return !options->model || strcmp(options->model, "builtin") == 0;
}

int nr_engine_open_model(const nr_engine_options *options, nr_model **model, nr_error *error)
{
    if (nr_engine_uses_builtin(options))
        return nr_model_builtin(model, error);
    int status = nr_model_open(options->model, options->network, model, error);
    if (!status && *nr_model_warning(*model))
        nr_say("warning: %s", nr_model_warning(*model));
    return status;
}

int nr_engine_open(nr_engine *engine, const nr_engine_options *options, nr_error *error)
{
    *engine = (nr_engine){0};
    nr_model *model = NULL;
    int status = nr_device_open(&options->device, &engine->device, error);
    if (!status) {
        nr_device_warn(nr_device_describe(engine->device));
        status = nr_engine_open_model(options, &model, error);
    }
    if (!status)
        status = nr_network_load(engine->device, model, &engine->network, error);
    nr_model_close(model);
    return status;
}

void nr_engine_close(nr_engine *engine)
{
    nr_network_close(engine->network);
    nr_device_close(engine->device);
    *engine = (nr_engine){0};
}

const char *nr_precision_name(nr_precision precision)
{
    return precision == NR_EXACT ? "exact" : "fast";
}

nr_device_text nr_device_format(const nr_device_info *info)
{
    nr_device_text result;
    char detail[32];
    if (info->kernels)
        snprintf(detail, sizeof detail, "%s kernels", info->kernels);
    else
        snprintf(detail, sizeof detail, "%u thread%s", info->threads, info->threads == 1 ? "" : "s");
    snprintf(result.text, sizeof result.text, "%s (%s, %s), %s precision", nr_backend_name(info->backend),
             info->name, detail, nr_precision_name(info->precision));
    return result;
}

void nr_device_warn(const nr_device_info *info)
{
    if (info->warning.message[0])
        nr_say("warning: %s", info->warning.message);
}
