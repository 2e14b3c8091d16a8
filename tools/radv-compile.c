/* Usage: radv-compile KERNELS [LAYOUT]
 * Builds a set of Vulkan kernels on the first device, and prints each one's name before the driver prints its
 * figures. tools/gpu_report.py runs it on a device that can run nothing, so the lane layout is given and not
 * found. */
#include "base/util.h"
#include "engine/vulkan/pipelines.h"

#include <stdio.h>

static bool find_name(const char *const *names, uint32_t count, const char *name, uint32_t *index)
{
    for (*index = 0; *index < count; ++*index)
        if (strcmp(names[*index], name) == 0)
            return true;
    return false;
}

static int compile(nr_vulkan_device *device, nr_error *error)
{
    int status = nr_vulkan_hold_instance(&device->instance, error);
    if (!status)
        status = nr_vulkan_find(device->instance, "0", &device->traits, error);
    if (!status && !nr_vulkan_has_path(&device->traits, device->path))
        return nr_fail(error, -ENODEV, "%s has no such kernels", device->traits.properties.deviceName);
    if (!status)
        status = nr_vulkan_create_device(&device->traits, device->path, &device->handle, error);
    nr_vulkan_calls calls = {status, error};
    nr_vulkan_make_pipeline_layout(&calls, device);
    for (nr_kernel kernel = 0; kernel < NR_KERNEL_convolve_exact && !calls.status; kernel++) {
        fprintf(stderr, "kernel %s\n", nr_vulkan_kernel_name(kernel));
        nr_vulkan_build_pipeline(&calls, device, VK_NULL_HANDLE, kernel);
    }
    return calls.status;
}

int main(int argc, char **argv)
{
    static nr_vulkan_device device;
    uint32_t path;
    if (argc < 2 || !find_name(nr_vulkan_path_names, NR_PATH_COUNT, argv[1], &path) ||
        (argc > 2 && !find_name(nr_vulkan_layout_names, LAYOUT_COUNT, argv[2], &device.lane_layout))) {
        fputs("usage: radv-compile KERNELS [LAYOUT]\n", stderr);
        return 2;
    }
    device.path = path;
    nr_error error;
    int status = compile(&device, &error);
    if (status)
        fprintf(stderr, "radv-compile: %s\n", error.message);
    return status != 0;
}
