/* The Driver API: external memory. A memfd of exactly its size stands for what Vulkan has exported. */
#include "tests/cuda-sim/driver.h"
#include "tests/cuda-sim/memory.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

using sim::call;

struct CUextMemory_st {
    uint8_t *mapped;
    size_t bytes;
};

CUresult cuImportExternalMemory(CUexternalMemory *memory, const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *wanted)
{
    const call api(__func__);
    api.require_no_capture();
    api.require(wanted->type == CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD && wanted->flags == 0,
                "another type of handle, or flags");
    if (api.status())
        return api.status();
    struct stat file = {};
    if (fstat(wanted->handle.fd, &file) < 0 || static_cast<size_t>(file.st_size) != wanted->size)
        return CUDA_ERROR_INVALID_VALUE;
    void *mapped = mmap(nullptr, wanted->size, PROT_READ | PROT_WRITE, MAP_SHARED, wanted->handle.fd, 0);
    if (mapped == MAP_FAILED)
        return CUDA_ERROR_UNKNOWN;
    close(wanted->handle.fd);
    *memory = api.adopt(new CUextMemory_st{static_cast<uint8_t *>(mapped), wanted->size});
    return CUDA_SUCCESS;
}

CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr *address, CUexternalMemory memory,
                                         const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *part)
{
    const call api(__func__);
    api.require(part->offset + part->size <= api.use(memory).bytes && part->flags == 0,
                "a range outside the memory, or flags");
    if (!api.status())
        *address = sim::allocate_at(api.context->device, memory->mapped + part->offset, part->size);
    return api.status();
}

CUresult cuDestroyExternalMemory(CUexternalMemory memory)
{
    const call api(__func__);
    munmap(api.use(memory).mapped, memory->bytes);
    return api.destroy(memory);
}
