#include "engine/cuda/imports.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

nr_uuid nr_cuda_import_uuid(CUdevice device)
{
    CUuuid uuid;
    if (!nr_cuda.cuImportExternalMemory || !nr_cuda.cuExternalMemoryGetMappedBuffer ||
        !nr_cuda.cuDestroyExternalMemory || nr_cuda.cuDeviceGetUuid(&uuid, device) != CUDA_SUCCESS)
        return (nr_uuid){""};
    return nr_uuid_of((const uint8_t *)uuid.bytes);
}

/* The driver takes the descriptor over only if it succeeds. */
static CUexternalMemory import_descriptor(const nr_gpu_memory *exported)
{
    const CUDA_EXTERNAL_MEMORY_HANDLE_DESC wanted = {
        CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
        .handle.fd = fcntl(exported->descriptor, F_DUPFD_CLOEXEC, 0), .size = exported->bytes};
    CUexternalMemory handle;
    if (wanted.handle.fd < 0)
        return NULL;
    if (nr_cuda.cuImportExternalMemory(&handle, &wanted) == CUDA_SUCCESS)
        return handle;
    close(wanted.handle.fd);
    return NULL;
}

void *nr_cuda_import_memory(void *device, const nr_gpu_memory *exported)
{
    nr_cuda_import *import = nr_cuda_begin(device, NULL).status ? NULL : calloc(1, sizeof *import);
    if (!import)
        return NULL;
    const CUDA_EXTERNAL_MEMORY_BUFFER_DESC whole = {.size = exported->bytes};
    if ((import->handle = import_descriptor(exported))) {
        if (nr_cuda.cuExternalMemoryGetMappedBuffer(&import->address, import->handle, &whole) == CUDA_SUCCESS)
            return import;
        nr_cuda.cuDestroyExternalMemory(import->handle);
    }
    free(import);
    return NULL;
}

void nr_cuda_release_import(void *device, void *state)
{
    nr_cuda_import *import = state;
    nr_cuda_settle(device);
    nr_cuda_free(import->address);
    nr_cuda.cuDestroyExternalMemory(import->handle);
    free(import);
}
