#include "tests/cuda-sim/threads.h"

#include "tests/cuda-sim/machine.h"

#include <atomic>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <list>
#include <thread>

namespace sim
{

__thread position here;

namespace
{

using boost::context::fiber;

std::list<kernel> &kernels()
{
    static std::list<kernel> all;
    return all;
}

/* Only their addresses matter, and those must differ. */
void at_barrier(meeting &lanes)
{
    lanes.out[0][0] = 0;
}

void at_end(meeting &lanes)
{
    lanes.out[0][0] = 1;
}

struct shared_quad {
    static constexpr int NOBODY = -1, SEVERAL = -2;
    alignas(16) uint8_t bytes[16];
    int writer = NOBODY, reader = NOBODY;
    int written_in = -1, read_in = -1; /* barriers before the last access */
};

/* Runs blocks, one at a time. */
struct multiprocessor {
    /* The odd size spreads the stacks over the cache. */
    boost::context::pooled_fixedsize_stack stacks{(128 << 10) + 17 * 64};
    const launch *work = nullptr;
    std::vector<fiber> threads;
    fiber scheduler, *leaving = nullptr;
    instruction met = nullptr;
    meeting lanes{};
    std::vector<shared_quad> shared;
    int barriers = 0;

    /* Where this lane hands over to. */
    fiber &arrive(instruction what)
    {
        int lane = here.thread % WARP;
        if (lane > 0 && what != met)
            misuse("%s has lanes at different instructions", work->code->name.c_str());
        met = what;
        leaving = &threads[here.thread++];
        if (lane < WARP - 1)
            return threads[here.thread];
        if (what == at_barrier || what == at_end)
            return scheduler;
        what(lanes);
        return threads[here.thread -= WARP];
    }

    void switch_to(fiber &next)
    {
        fiber left = std::move(next).resume();
        *leaving = std::move(left);
    }

    fiber run_thread(fiber &&left)
    {
        *leaving = std::move(left);
        work->code->body(work->arguments.data());
        return std::move(arrive(at_end));
    }

    instruction run_warp(int first_thread)
    {
        here.thread = first_thread;
        leaving = &scheduler;
        switch_to(threads[first_thread]);
        return met;
    }

    void run_block()
    {
        shared.assign(work->shared_bytes / 16, {});
        threads.clear();
        for (unsigned i = 0; i < work->threads; i++)
            threads.emplace_back(std::allocator_arg, stacks,
                                 [this](fiber &&left) { return run_thread(std::move(left)); });
        for (barriers = 0;; barriers++) {
            instruction stop = run_warp(0);
            for (int first = WARP; first < static_cast<int>(work->threads); first += WARP)
                if (run_warp(first) != stop)
                    misuse("%s has a barrier that not every warp reaches", work->code->name.c_str());
            if (stop == at_end)
                return;
        }
    }
};

__thread multiprocessor *mine __attribute__((tls_model("initial-exec")));

void run_blocks(multiprocessor &processor, const launch &work, std::atomic<size_t> &next)
{
    mine = &processor;
    processor.work = &work;
    const size_t across = work.grid[0], down = work.grid[1];
    for (size_t block = next++; block < across * down * work.grid[2]; block = next++) {
        here = {0,
                {static_cast<int>(block % across), static_cast<int>(block / across % down),
                 static_cast<int>(block / across / down)},
                work.capability,
                work.code->name == machine().broken,
                &processor.lanes};
        processor.run_block();
    }
}

} // namespace

bool add_kernel(const kernel &entry)
{
    kernels().push_back(entry);
    return true;
}

const kernel *find_kernel(const std::string &name, int capability)
{
    const kernel *best = nullptr;
    for (const kernel &entry : kernels())
        if (entry.name == name && entry.capability <= capability &&
            (!best || entry.capability > best->capability))
            best = &entry;
    return best;
}

void run(const launch &work)
{
    static std::vector<multiprocessor> processors(std::clamp(std::thread::hardware_concurrency(), 1U, 16U));
    std::atomic<size_t> next{0};
    std::vector<std::thread> workers;
    workers.reserve(processors.size());
    for (multiprocessor &processor : processors)
        workers.emplace_back([&] { run_blocks(processor, work, next); });
    for (std::thread &worker : workers)
        worker.join();
}

void meet(instruction what)
{
    mine->switch_to(mine->arrive(what));
}

void barrier()
{
    meet(at_barrier);
}

void *reach_shared(int index, bool writing)
{
    const char *who = mine->work->code->name.c_str();
    if (index < 0 || index >= static_cast<int>(mine->shared.size()))
        misuse("%s is out of bounds in shared memory", who);
    shared_quad &quad = mine->shared[index];
    const int now = mine->barriers;
    bool others_read = quad.read_in == now && quad.reader != here.thread;
    if ((quad.written_in == now && quad.writer != here.thread) || (writing && others_read))
        misuse("%s lacks a barrier in shared memory", who);
    if (!writing && quad.writer == shared_quad::NOBODY)
        misuse("%s reads uninitialised shared memory", who);
    (writing ? quad.written_in : quad.read_in) = now;
    (writing ? quad.writer : quad.reader) = others_read ? shared_quad::SEVERAL : here.thread;
    return quad.bytes;
}

} // namespace sim
