#include "engine/network.h"

#include <stdlib.h>

int nr_device_open(const nr_device_options *options, nr_device **result, nr_error *error)
{
    if (options->threads > NR_MAX_THREADS)
        return nr_fail(error, -EINVAL, "%u threads are more than the limit of %d", options->threads,
                       NR_MAX_THREADS);
    if (options->backend != NR_BACKEND_AUTO && options->backend != NR_BACKEND_CPU)
        return nr_fail(error, -ENODEV, "this build has no %s backend; use --backend cpu",
                       options->backend == NR_BACKEND_CUDA ? "CUDA" : "Vulkan");

    nr_device *device = calloc(1, sizeof *device);
    if (!device)
        return nr_fail_memory(error, "the device");
    device->backend = &nr_cpu_backend;
    int status = device->backend->open(options, &device->info, &device->state, error);
    if (status) {
        nr_device_close(device);
        return status;
    }
    *result = device;
    return 0;
}

void nr_device_close(nr_device *device)
{
    if (device)
        device->backend->close(device->state);
    free(device);
}

const nr_device_info *nr_device_describe(const nr_device *device)
{
    return &device->info;
}

void nr_device_cancel(nr_device *device)
{
    device->backend->cancel(device->state);
}
