/* The Driver API: memory and copies. */
#include "tests/cuda-sim/driver.h"
#include "tests/cuda-sim/memory.h"

#include <cstring>

using sim::access;
using sim::call;

static size_t spare_bytes(const call &api)
{
    return sim::machine().memory_bytes - sim::bytes_in_use(api.context->device);
}

static bool is_pinned(CUcontext context, const void *host, size_t bytes)
{
    const auto *start = static_cast<const uint8_t *>(host);
    auto after = context->pinned.upper_bound(start);
    return after != context->pinned.begin() &&
           start + bytes <= std::prev(after)->first + std::prev(after)->second;
}

static void require_still_pinned(CUcontext context, const void *host, size_t bytes)
{
    if (!is_pinned(context, host, bytes))
        sim::misuse("%s uses pinned memory that has been freed", sim::running->name.c_str());
}

CUresult cuMemGetInfo(size_t *spare, size_t *total)
{
    const call api(__func__);
    *spare = spare_bytes(api);
    *total = sim::machine().memory_bytes;
    return api.status();
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    const call api(__func__);
    api.require_no_capture();
    api.require(bytes > 0, "a size of 0");
    if (api.status() || bytes > spare_bytes(api))
        return api.status() ? api.status() : CUDA_ERROR_OUT_OF_MEMORY;
    *address = sim::allocate(api.context->device, bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address)
{
    const call api(__func__);
    api.require_no_capture();
    sim::release(address);
    return api.status();
}

CUresult cuMemHostAlloc(void **host, size_t bytes, unsigned flags)
{
    const call api(__func__);
    api.require_no_capture();
    api.require(bytes > 0 && flags == 0, "a size of 0, or flags");
    if (api.status())
        return api.status();
    *host = memset(new uint8_t[bytes], 0xcd, bytes);
    api.context->pinned[static_cast<uint8_t *>(*host)] = bytes;
    sim::note("pin", bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *host)
{
    const call api(__func__);
    auto found = api.context->pinned.find(static_cast<uint8_t *>(host));
    api.require(found != api.context->pinned.end(), "memory that is not pinned");
    sim::note("unpin", found->second);
    api.context->pinned.erase(found);
    delete[] static_cast<uint8_t *>(host);
    return api.status();
}

/* Pageable memory is read before the call returns, and pinned memory when the copy runs. */
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    const call api(__func__);
    bool pinned = is_pinned(api.context, from, bytes);
    sim::note(pinned ? "up" : "pageable_up", bytes);
    api.submit(stream, [=, context = api.context,
                        early = std::string(static_cast<const char *>(from), pinned ? 0 : bytes)] {
        if (pinned)
            require_still_pinned(context, from, bytes);
        memcpy(sim::reach(to, bytes, 1, access::write), pinned ? from : early.data(), bytes);
    });
    return api.status();
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    const call api(__func__);
    bool pinned = is_pinned(api.context, to, bytes);
    sim::note(pinned ? "down" : "pageable_down", bytes);
    api.submit(stream, [=, context = api.context] {
        if (pinned)
            require_still_pinned(context, to, bytes);
        memcpy(to, sim::reach(from, bytes, 1, access::read), bytes);
    });
    return api.status();
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    const call api(__func__);
    api.require(to + bytes <= from || from + bytes <= to, "ranges that overlap");
    api.submit(stream, [=] {
        const uint8_t *source = sim::reach(from, bytes, 1, access::read);
        memcpy(sim::reach(to, bytes, 1, access::write), source, bytes);
    });
    return api.status();
}
