/* NVIDIA's driver, found at run time so that the programs start without it. */
#pragma once

#include "base/error.h"
#include "base/symbols.h"

#include <cuda.h>

/* cuda.h turns each name into that of its current version, here and wherever it is called. */
/* clang-format off */
#define NR_CUDA_FUNCTIONS(X)                                                                                \
    X(cuDriverGetVersion) X(cuGetErrorName) X(cuInit) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) \
    X(cuDeviceGetUuid) X(cuDeviceTotalMem) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain)              \
    X(cuDevicePrimaryCtxRelease) X(cuCtxSetCurrent) X(cuModuleLoadData) X(cuModuleUnload)                   \
    X(cuModuleGetFunction) X(cuFuncSetAttribute) X(cuLaunchKernel) X(cuMemGetInfo) X(cuMemAlloc)            \
    X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync)               \
    X(cuMemcpyDtoDAsync) X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent)   \
    X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuGraphInstantiateWithFlags) X(cuGraphLaunch)           \
    X(cuGraphDestroy) X(cuGraphExecDestroy) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord)             \
    X(cuEventSynchronize) X(cuEventElapsedTime)

/* These only add speed, and are NULL where a library that stands in for the driver lacks them. */
#define NR_CUDA_OPTIONAL_FUNCTIONS(X)                               \
    X(cuLaunchKernelEx) X(cuMemHostRegister) X(cuMemHostUnregister) \
    X(cuImportExternalMemory) X(cuExternalMemoryGetMappedBuffer) X(cuDestroyExternalMemory)
/* clang-format on */

typedef struct nr_cuda_driver {
    NR_CUDA_FUNCTIONS(NR_FUNCTION_POINTER)
    NR_CUDA_OPTIONAL_FUNCTIONS(NR_FUNCTION_POINTER)
} nr_cuda_driver;

/* Valid once nr_cuda_load_driver has succeeded. */
extern nr_cuda_driver nr_cuda;

/* Any thread may call this, any number of times. Returns -ENOENT if there is no driver or no GPU, and -ENODEV
 * if the driver cannot be used. */
int nr_cuda_load_driver(nr_error *error);

/* A series of calls that stops at the first failure. */
typedef struct nr_cuda_calls {
    int status;
    nr_error *error;
} nr_cuda_calls;

#define NR_CUDA(calls, function, ...) \
    ((calls)->status ? (calls)->status : nr_cuda_note(calls, nr_cuda.function(__VA_ARGS__), #function))

/* Turns a failure into -ENOMEM or -ENODEV, with a sentence that says what to do. */
int nr_cuda_note(nr_cuda_calls *calls, CUresult result, const char *function);
