#include "tests/cuda-sim/memory.h"

#include "tests/cuda-sim/machine.h"
#include "tests/cuda-sim/streams.h"

#include <atomic>
#include <cstring>
#include <memory>
#include <mutex>

namespace sim
{
namespace
{

constexpr uint64_t FIRST_ADDRESS = 1ULL << 62;
constexpr int OFFSET_BITS = 36;

/* calloc leaves pages untouched until they are used. */
template <class T> struct zeros : std::unique_ptr<T[], void (*)(void *)> {
    explicit zeros(size_t count) : zeros::unique_ptr(static_cast<T *>(calloc(count, sizeof(T))), free)
    {
    }
};

struct allocation {
    int device;
    size_t size;
    uint8_t *imported = nullptr; /* in place of `data` */
    zeros<uint8_t> data{size}, written{size};
    zeros<uint32_t> writer{size / 4 + 1}; /* of each word: an operation's serial */

    progress reads{}, writes{};
    std::atomic<uint32_t> last_reader{0}, last_writer{0};
};

std::vector<std::unique_ptr<allocation>> allocations;

bool is_after(const progress &earlier)
{
    for (auto [stream, count] : earlier.done)
        if (!running->known.includes(stream, count))
            return false;
    return true;
}

/* Once for each operation and allocation. */
__attribute__((noinline)) void check_order(allocation &block, bool writing)
{
    static std::mutex lock;
    const std::lock_guard<std::mutex> held(lock);
    if (!is_after(block.writes) || (writing && !is_after(block.reads)))
        misuse("%s races with another stream", running->name.c_str());
    (writing ? block.writes : block.reads).done[running->stream] = running->known.done.at(running->stream);
    (writing ? block.last_writer : block.last_reader) = running->serial;
}

allocation *find(uint64_t address)
{
    uint64_t index = (address - FIRST_ADDRESS) >> OFFSET_BITS;
    return index < allocations.size() ? allocations[index].get() : nullptr;
}

size_t offset_of(uint64_t address)
{
    return address & ((1ULL << OFFSET_BITS) - 1);
}

} // namespace

uint64_t allocate(int device, size_t bytes)
{
    allocations.emplace_back(new allocation{device, bytes});
    note("allocate", bytes);
    return FIRST_ADDRESS + ((allocations.size() - 1) << OFFSET_BITS);
}

uint64_t allocate_at(int device, uint8_t *mapped, size_t bytes)
{
    allocations.emplace_back(new allocation{device, bytes, mapped});
    note("import", bytes);
    return FIRST_ADDRESS + ((allocations.size() - 1) << OFFSET_BITS);
}

void release(uint64_t address)
{
    if (!find(address) || offset_of(address) != 0)
        misuse("cuMemFree is given what is not an allocation");
    note(find(address)->imported ? "release" : "free", find(address)->size);
    allocations[(address - FIRST_ADDRESS) >> OFFSET_BITS].reset();
}

size_t bytes_in_use(int device)
{
    size_t total = 0;
    for (const auto &block : allocations)
        total += block && block->device == device ? block->size : 0;
    return total;
}

uint8_t *reach(uint64_t address, size_t bytes, size_t alignment, access how)
{
    const char *who = running->name.c_str();
    allocation *block = find(address);
    size_t offset = offset_of(address);
    if (!block)
        misuse("%s uses memory that is not allocated", who);
    if (offset + bytes > block->size)
        misuse("%s is out of bounds: %zu bytes at %zu of %zu", who, bytes, offset, block->size);
    if (offset & (alignment - 1))
        misuse("%s is misaligned: %zu bytes at %zu", who, bytes, offset);

    /* Its parts belong to different frames, which the streams may copy in any order. */
    if (block->imported)
        return block->imported + offset;

    bool writing = how == access::write;
    if ((writing ? block->last_writer : block->last_reader).load(std::memory_order_relaxed) !=
        running->serial)
        check_order(*block, writing);
    if (writing) {
        memset(&block->written[offset], 1, bytes);
        std::fill(&block->writer[offset / 4], &block->writer[(offset + bytes + 3) / 4], running->serial);
    } else if (memchr(&block->written[offset], 0, bytes)) {
        misuse("%s reads uninitialised memory: %zu bytes at %zu of %zu", who, bytes, offset, block->size);
    } else if (how == access::unchanging && block->writer[offset / 4] == running->serial) {
        misuse("%s fetches memory that it writes", who);
    }
    return &block->data[offset];
}

} // namespace sim
