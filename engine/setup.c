#include "engine/setup.h"

#define AT(field) offsetof(nr_engine_options, field)

const nr_option nr_model_options[] = {
    {"--model", "PATH", nr_read_text, AT(model),
     .help = "your nvngx_dlssnr.dll, a file or package made from it, or builtin, which removes noise"},
    {"--network", "large|small", nr_read_choice, AT(network),
     .help = "which network to take from a DLL that has both (default large)", .low = NR_NETWORK_LARGE},
    {0},
};

const nr_option nr_interpolation_model_options[] = {
    {"--interpolation-model", "PATH", nr_read_text, AT(interpolation_model),
     .help = "your nvngx_dlssg.dll, its Linux library or a file made from either; or builtin, the default, "
             "which follows the motion that it finds"},
    {0},
};

const nr_option nr_device_option_table[] = {
    {"--backend", "auto|cpu|cuda|vulkan", nr_read_choice, AT(device.backend),
     .help = "where to run; auto, the default, takes a GPU that works, or else the CPU"},
    {"--device", "NAME", nr_read_text, AT(device.device),
     .help = "a GPU's index or UUID, or the CPU's avx512, avxvnni, avx2, neon or portable; nr-model devices "
             "lists them"},
    {"--kernels", "NAME", nr_read_text, AT(device.kernels),
     .help = "which of a GPU's sets of fast kernels to use; nr-model devices lists them"},
    {"--threads", "N", nr_read_count, AT(device.threads),
     .help = "how many threads to use on the CPU (default 0, which is every core)", .high = NR_MAX_THREADS},
    {"--precision", "fast|exact", nr_read_choice, AT(device.precision),
     .help = "exact gives the same bits on every device, and is several times slower"},
    {0},
};

static void keep_warning(nr_engine *engine, const char *warning)
{
    if (*warning)
        nr_error_set(&engine->warnings[engine->warning_count++], "%s", warning);
}

static int load(nr_engine *engine, const char *path, nr_purpose purpose, nr_network_choice choice,
                nr_network **network, nr_error *error)
{
    nr_model *model = NULL;
    int status = nr_model_open(path, purpose, choice, &model, error);
    if (!status) {
        keep_warning(engine, nr_model_warning(model));
        status = nr_network_load(engine->device, model, network, error);
    }
    nr_model_close(model);
    return status;
}

int nr_engine_open(nr_engine *engine, const nr_engine_options *options, nr_error *error)
{
    *engine = (nr_engine){0};
    int status = nr_device_open(&options->device, &engine->device, error);
    if (!status) {
        keep_warning(engine, nr_device_describe(engine->device)->warning.message);
        status =
            load(engine, options->model, NR_RENDERING, options->network, &engine->networks.renderer, error);
    }
    if (!status && options->interpolation_model)
        status = load(engine, options->interpolation_model, NR_INTERPOLATION, NR_NETWORK_ANY,
                      &engine->networks.interpolator, error);
    return status;
}

void nr_engine_close(nr_engine *engine)
{
    nr_network_close(engine->networks.interpolator);
    nr_network_close(engine->networks.renderer);
    nr_device_close(engine->device);
    *engine = (nr_engine){0};
}
