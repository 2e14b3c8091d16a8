/* Kernels that each make one mistake, to show that the simulator catches it. They run as two warps. */
#undef NR_CAPABILITY
#define NR_CAPABILITY 75
#include "tests/cuda-sim/hardware.h"

namespace
{

struct launch_arguments {
    memory buffer; /* 256 bytes that nothing has written */
};

template <bool WAITS> void swap_warps(const launch_arguments &all)
{
    store_shared(thread_index(), {{static_cast<uint32_t>(thread_index())}});
    if (WAITS || thread_index() < 0)
        barrier();
    store(all.buffer + 4 * thread_index(),
          shuffle_xor(load_shared(WAITS ? thread_index() ^ 32 : 0).word[0], 1));
}

#define TEST_KERNEL(name, statement)                              \
    void run_##name([[maybe_unused]] const launch_arguments &all) \
    {                                                             \
        statement;                                                \
    }                                                             \
    KERNEL(name, 64, 1, run_##name)

TEST_KERNEL(sound, swap_warps<true>(all))
TEST_KERNEL(no_barrier, swap_warps<false>(all))
TEST_KERNEL(lone_barrier, thread_index() < 32 ? barrier() : void())
TEST_KERNEL(lone_shuffle, thread_index() % 2 ? shuffle(0, 0) : 0)
TEST_KERNEL(past_the_end, store(all.buffer + 256, 0))
TEST_KERNEL(misaligned, store(all.buffer + 2, 0))
TEST_KERNEL(uninitialised, load<int>(all.buffer))
TEST_KERNEL(fetches_own_writes, (store(all.buffer, 0), fetch_word(all.buffer)))
TEST_KERNEL(past_shared, store_shared(thread_index() + 1, {}))
TEST_KERNEL(uninitialised_shared, load_shared(0))

} // namespace
