#include "engine/cuda/device.h"

#include "base/embed.h"
#include "base/util.h"
#include "engine/cuda/imports.h"
#include "engine/gpu/uuid.h"

#include <stdlib.h>

NR_EMBED(nr_fatbin_wgmma, NR_FATBINS "/wgmma.fatbin");
NR_EMBED(nr_fatbin_fp8, NR_FATBINS "/fp8.fatbin");
NR_EMBED(nr_fatbin_half, NR_FATBINS "/half.fatbin");
NR_EMBED(nr_fatbin_exact, NR_FATBINS "/exact.fatbin");
NR_EMBED(nr_fatbin_common, NR_FATBINS "/common.fatbin");

static const char *const fatbins[NR_MULTIPLY_COUNT] = {nr_fatbin_wgmma, nr_fatbin_fp8, nr_fatbin_half,
                                                       nr_fatbin_exact};

static void describe(nr_cuda_calls *calls, int index, nr_device_listing *listing)
{
    CUdevice handle = 0;
    CUuuid uuid = {{0}};
    size_t bytes = 0;
    int major = 0, minor = 0;
    NR_CUDA(calls, cuDeviceGet, &handle, index);
    NR_CUDA(calls, cuDeviceGetName, listing->name, sizeof listing->name - 1, handle);
    NR_CUDA(calls, cuDeviceGetUuid, &uuid, handle);
    NR_CUDA(calls, cuDeviceTotalMem, &bytes, handle);
    NR_CUDA(calls, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle);
    NR_CUDA(calls, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle);
    snprintf(listing->id, sizeof listing->id, "%d", index);
    nr_listing_set_uuid(listing, "GPU-", (const uint8_t *)uuid.bytes);
    listing->memory_bytes = bytes;

    int capability = 10 * major + minor;
    const char **kernels = listing->kernels;
    /* The chips between these have FP8 only in other instructions, and emulate this one slowly. */
    if (capability == 89 || capability >= 120)
        *kernels++ = nr_multiply_names[NR_MULTIPLY_FP8];
    if (capability >= 75)
        *kernels++ = nr_multiply_names[NR_MULTIPLY_HALF];
    /* These come second, since only the simulator has run them, and the self-test cannot catch a hang. */
    if (capability == 90 && nr_cuda.cuLaunchKernelEx)
        *kernels = nr_multiply_names[NR_MULTIPLY_WGMMA];
}

int nr_cuda_list(nr_device_list *list, nr_error *error)
{
    nr_cuda_calls calls = {nr_cuda_load_driver(error), error};
    int count = 0;
    NR_CUDA(&calls, cuDeviceGetCount, &count);
    for (int index = 0; index < NR_MIN(count, NR_MAX_LISTED) && !calls.status; index++)
        describe(&calls, index, &list->devices[list->count++]);
    return calls.status;
}

static void load_kernels(nr_cuda_calls *calls, nr_cuda_device *device, bool common)
{
    CUmodule *module = common ? &device->common_module : &device->module;
    if (!*module)
        NR_CUDA(calls, cuModuleLoadData, module, common ? nr_fatbin_common : fatbins[device->multiply]);
    for (nr_kernel id = 0; id < NR_KERNEL_COUNT; id++) {
        if (nr_kernel_runs_passes(id) != common || device->kernels[id])
            continue;
        NR_CUDA(calls, cuModuleGetFunction, &device->kernels[id], *module,
                nr_cuda_kernel_name_of(device->multiply, id).text);
        NR_CUDA(calls, cuFuncSetAttribute, device->kernels[id],
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                (int)nr_cuda_most_shared_bytes(device->multiply, id));
    }
}

void nr_cuda_load_common(nr_cuda_calls *calls, nr_cuda_device *device)
{
    load_kernels(calls, device, true);
}

int nr_cuda_open(const nr_device_options *options, nr_device_info *info, void **result, nr_error *error)
{
    nr_cuda_device *device = *result = calloc(1, sizeof *device);
    if (!device)
        return nr_fail_memory(error, "the device");
    device->multiply = nr_multiply_named(options->kernels);
    *info = (nr_device_info){NR_BACKEND_CUDA, options->precision,
                             .kernels = nr_multiply_names[device->multiply], .in_flight = NR_MAX_IN_FLIGHT,
                             .convolves_halves = device->multiply != NR_MULTIPLY_EXACT};

    nr_cuda_calls calls = {0, error};
    NR_CUDA(&calls, cuDeviceGet, &device->handle, (int)strtol(options->device, NULL, 10));
    NR_CUDA(&calls, cuDeviceGetName, info->name, sizeof info->name - 1, device->handle);
    if (!calls.status)
        info->uuid = nr_cuda_import_uuid(device->handle);
    NR_CUDA(&calls, cuDeviceGetAttribute, &device->multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            device->handle);
    NR_CUDA(&calls, cuDevicePrimaryCtxRetain, &device->context, device->handle);
    NR_CUDA(&calls, cuCtxSetCurrent, device->context);
    NR_CUDA(&calls, cuStreamCreate, &device->up, CU_STREAM_NON_BLOCKING);
    NR_CUDA(&calls, cuStreamCreate, &device->work, CU_STREAM_NON_BLOCKING);
    NR_CUDA(&calls, cuStreamCreate, &device->down, CU_STREAM_NON_BLOCKING);
    load_kernels(&calls, device, false);
    return calls.status;
}

void nr_cuda_close(void *state)
{
    nr_cuda_device *device = state;
    if (device && device->context) {
        nr_cuda_settle(device);
        const CUstream streams[] = {device->up, device->work, device->down};
        for (size_t i = 0; i < NR_COUNT(streams) && streams[i]; i++)
            nr_cuda.cuStreamDestroy(streams[i]);
        if (device->module)
            nr_cuda.cuModuleUnload(device->module);
        if (device->common_module)
            nr_cuda.cuModuleUnload(device->common_module);
        nr_cuda.cuCtxSetCurrent(NULL);
        nr_cuda.cuDevicePrimaryCtxRelease(device->handle);
    }
    free(device);
}

void nr_cuda_cancel(void *device)
{
    ((nr_cuda_device *)device)->cancelled = true;
}

nr_cuda_calls nr_cuda_begin(const nr_cuda_device *device, nr_error *error)
{
    nr_cuda_calls calls = {device->cancelled ? nr_fail(error, -ECANCELED, "the work was cancelled") : 0,
                           error};
    NR_CUDA(&calls, cuCtxSetCurrent, device->context);
    return calls;
}

/* Not cuCtxSynchronize: another device of the daemon may share the context, and be recording a graph. */
void nr_cuda_settle(const nr_cuda_device *device)
{
    nr_cuda.cuCtxSetCurrent(device->context);
    const CUstream streams[] = {device->up, device->work, device->down};
    for (size_t i = 0; i < NR_COUNT(streams) && streams[i]; i++)
        nr_cuda.cuStreamSynchronize(streams[i]);
}

void nr_cuda_free(CUdeviceptr address)
{
    if (address)
        nr_cuda.cuMemFree(address);
}
