/* Choosing a backend, a device and its kernels. */
#include "base/util.h"
#include "engine/network.h"
#include "engine/selftest/selftest.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

const char *nr_backend_name(nr_backend_kind backend)
{
    static const char *const names[] = {"auto", "cpu", "cuda", "vulkan"};
    return names[backend];
}

int nr_devices_list(nr_backend_kind kind, nr_device_list *list, nr_error *error)
{
    *list = (nr_device_list){0};
    const nr_backend *backend = nr_backend_of(kind);
    if (!backend)
        return nr_fail(error, -ENOENT,
                       "this build has no %s backend; docs/gpu.md says what building it needs",
                       kind == NR_BACKEND_CUDA ? "CUDA" : "Vulkan");
    int status = backend->list(list, error);
    for (uint32_t i = 0; i < list->count; i++)
        list->devices[i].backend = kind;
    return status;
}

int nr_device_open_untested(const nr_device_options *options, nr_device **result, nr_error *error)
{
    size_t pinnable_bytes;
    if (nr_pinning_limit(&pinnable_bytes, error))
        return -EINVAL;
    nr_device *device = calloc(1, sizeof *device);
    if (!device)
        return nr_fail_memory(error, "the device");
    device->backend = nr_backend_of(options->backend);
    device->pinnable_bytes = pinnable_bytes;
    int status = device->backend->open(options, &device->info, &device->state, error);
    if (status) {
        nr_device_close(device);
        return status;
    }
    *result = device;
    return 0;
}

static const char *without_prefix(const char *uuid)
{
    return strncasecmp(uuid, "GPU-", 4) == 0 || strncasecmp(uuid, "MIG-", 4) == 0 ? uuid + 4 : uuid;
}

bool nr_listing_matches(const nr_device_listing *listing, const char *name)
{
    return !name || strcmp(name, listing->id) == 0 ||
           (listing->uuid[0] && strcasecmp(without_prefix(name), without_prefix(listing->uuid)) == 0);
}

static int open_with_kernels(nr_device_options options, const nr_device_listing *gpu, const char *kernels,
                             nr_device **result, nr_error *error)
{
    options.device = gpu->id;
    options.kernels = kernels;
    nr_device *device = NULL;
    int status = nr_device_open_untested(&options, &device, error);
    if (!status && (status = nr_self_test(device, error)))
        nr_error_prefix(error, "the %s kernels of %s failed their trial", kernels, gpu->name);
    if (status)
        nr_device_close(device);
    else
        *result = device;
    return status;
}

/* Takes the first kernels that pass. */
static int open_listed(const nr_device_options *options, const nr_device_listing *gpu, nr_device **result,
                       nr_error *error)
{
    if (!gpu->kernels[0])
        return nr_fail(error, -ENODEV, "%s is too old for the %s backend; use another backend", gpu->name,
                       nr_backend_name(gpu->backend));
    if (options->precision == NR_EXACT)
        return open_with_kernels(*options, gpu, "exact", result, error);

    nr_error passed_over = {""};
    int status = nr_fail(error, -ENODEV, "%s has no kernels called '%s'; nr-model devices lists them",
                         gpu->name, options->kernels ? options->kernels : "");
    for (const char *const *name = gpu->kernels; *name && status == -ENODEV; name++)
        if (!options->kernels || strcmp(*name, options->kernels) == 0)
            status = open_with_kernels(*options, gpu, *name, result, &passed_over);
    if (!status && passed_over.message[0])
        (*result)->info.warning = passed_over;
    else if (passed_over.message[0])
        nr_error_set(error, "%s", passed_over.message);
    return status;
}

/* Returns -ENOENT if there is no such GPU at all. */
static int open_gpu(const nr_device_options *options, bool or_software, nr_device **result, nr_error *error)
{
    nr_device_list list;
    int status = nr_devices_list(options->backend, &list, error);
    if (status)
        return status;
    for (const nr_device_listing *gpu = list.devices; gpu < list.devices + list.count; gpu++)
        if (nr_listing_matches(gpu, options->device) && (or_software || !gpu->software))
            return open_listed(options, gpu, result, error);
    return nr_fail(error, -ENOENT, "%s has no device '%s'; nr-model devices lists them",
                   nr_backend_name(options->backend), options->device ? options->device : "");
}

static int open_cpu(nr_device_options options, nr_device **result, nr_error *error)
{
    if (options.kernels)
        return nr_fail(error, -ENODEV, "no GPU has kernels called '%s'; nr-model devices lists them",
                       options.kernels);
    options.backend = NR_BACKEND_CPU;
    return nr_device_open_untested(&options, result, error);
}

static bool names_the_cpu(const char *device)
{
    nr_device_list list = {0};
    if (device)
        nr_devices_list(NR_BACKEND_CPU, &list, NULL);
    for (uint32_t i = 0; i < list.count; i++)
        if (nr_listing_matches(&list.devices[i], device))
            return true;
    return false;
}

/* Having no GPU is normal. Having one that cannot be used deserves a warning, or if it was named, an error.
 */
static int open_best(nr_device_options options, nr_device **result, nr_error *error)
{
    nr_error passed_over = {""}, why;
    int status = -ENOENT;
    for (options.backend = NR_BACKEND_CUDA; status && options.backend <= NR_BACKEND_VULKAN;
         options.backend++) {
        status = open_gpu(&options, false, result, &why);
        if (status && status != -ENOENT && !passed_over.message[0])
            passed_over = why;
    }
    if (status && passed_over.message[0] && (options.device || options.kernels))
        return nr_fail(error, -ENODEV, "%s", passed_over.message);
    if (status)
        status = open_cpu(options, result, error);
    if (!status && passed_over.message[0])
        (*result)->info.warning = passed_over;
    return status;
}

int nr_device_open(const nr_device_options *options, nr_device **result, nr_error *error)
{
    if (options->threads > NR_MAX_THREADS)
        return nr_fail(error, -EINVAL, "%u threads are more than the limit of %d", options->threads,
                       NR_MAX_THREADS);
    if (options->kernels && options->precision == NR_EXACT)
        return nr_fail(error, -EINVAL, "exact precision has one set of kernels, so none can be named");
    if (options->backend == NR_BACKEND_CPU ||
        (options->backend == NR_BACKEND_AUTO && names_the_cpu(options->device)))
        return open_cpu(*options, result, error);
    if (options->backend == NR_BACKEND_AUTO)
        return open_best(*options, result, error);
    int status = open_gpu(options, true, result, error);
    return status == -ENOENT ? -ENODEV : status;
}

void nr_device_close(nr_device *device)
{
    if (!device)
        return;
    nr_network_close(device->builtin_interpolator);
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
