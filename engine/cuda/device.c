#include "engine/cuda/device.h"

#include "base/embed.h"
#include "base/util.h"
#include "engine/gpu/uuid.h"

#include <stdlib.h>

NR_EMBED(nr_fatbin_fp8, NR_FATBINS "/fp8.fatbin");
NR_EMBED(nr_fatbin_half, NR_FATBINS "/half.fatbin");
NR_EMBED(nr_fatbin_exact, NR_FATBINS "/exact.fatbin");

static const struct {
    const char *name, *fatbin;
    unsigned operand_bytes;
} multiplies[NR_MULTIPLY_COUNT] = {{"fp8", nr_fatbin_fp8, CODES_BYTES},
                                   {"half", nr_fatbin_half, HALVES_BYTES},
                                   {"exact", nr_fatbin_exact, CODES_BYTES}};

#define SHAPE(name, warps, least_blocks, operands) [NR_KERNEL_##name] = {#name, (warps)*LANES, operands},
static const struct {
    const char *name;
    unsigned threads, operands;
} shapes[NR_KERNEL_COUNT] = {NR_CUDA_KERNELS(SHAPE)};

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

    /* The chips between these have FP8 only in other instructions, and emulate this one slowly. */
    int capability = 10 * major + minor;
    const char **kernels = listing->kernels;
    if (capability == 89 || capability >= 120)
        *kernels++ = multiplies[NR_MULTIPLY_FP8].name;
    if (capability >= 75)
        *kernels = multiplies[NR_MULTIPLY_HALF].name;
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

static void load_kernels(nr_cuda_calls *calls, nr_cuda_device *device)
{
    NR_CUDA(calls, cuModuleLoadData, &device->module, multiplies[device->multiply].fatbin);
    for (nr_kernel id = 0; id < NR_KERNEL_COUNT; id++) {
        nr_cuda_kernel *kernel = &device->kernels[id];
        kernel->threads = shapes[id].threads;
        kernel->shared_bytes = shapes[id].operands * multiplies[device->multiply].operand_bytes;
        char name[64];
        snprintf(name, sizeof name, "%s_%s", shapes[id].name, multiplies[device->multiply].name);
        NR_CUDA(calls, cuModuleGetFunction, &kernel->function, device->module, name);
        NR_CUDA(calls, cuFuncSetAttribute, kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                (int)kernel->shared_bytes);
    }
}

int nr_cuda_open(const nr_device_options *options, nr_device_info *info, void **result, nr_error *error)
{
    nr_cuda_device *device = *result = calloc(1, sizeof *device);
    if (!device)
        return nr_fail_memory(error, "the device");
    while (device->multiply < NR_MULTIPLY_EXACT &&
           strcmp(options->kernels, multiplies[device->multiply].name) != 0)
        device->multiply++;
    *info = (nr_device_info){NR_BACKEND_CUDA, options->precision,
                             .kernels = multiplies[device->multiply].name, .in_flight = NR_MAX_IN_FLIGHT};

    nr_cuda_calls calls = {0, error};
    NR_CUDA(&calls, cuDeviceGet, &device->handle, (int)strtol(options->device, NULL, 10));
    NR_CUDA(&calls, cuDeviceGetName, info->name, sizeof info->name - 1, device->handle);
    NR_CUDA(&calls, cuDevicePrimaryCtxRetain, &device->context, device->handle);
    NR_CUDA(&calls, cuCtxSetCurrent, device->context);
    NR_CUDA(&calls, cuStreamCreate, &device->up, CU_STREAM_NON_BLOCKING);
    NR_CUDA(&calls, cuStreamCreate, &device->work, CU_STREAM_NON_BLOCKING);
    NR_CUDA(&calls, cuStreamCreate, &device->down, CU_STREAM_NON_BLOCKING);
    load_kernels(&calls, device);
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
