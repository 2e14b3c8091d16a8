#include "tests/cuda-sim/streams.h"

#include <list>

namespace sim
{

const operation *running;

static std::list<operation> pending;
static progress host_knows;

void progress::include(const progress &other)
{
    for (auto [stream, count] : other.done)
        done[stream] = std::max(done[stream], count);
}

bool progress::includes(int stream, uint64_t count) const
{
    auto found = done.find(stream);
    return count <= (found == done.end() ? 0 : found->second);
}

queue::queue()
{
    static int count;
    id = ++count;
}

void queue::submit(operation work)
{
    static uint32_t count;
    known.include(host_knows);
    known.done[id]++;
    work.stream = id;
    work.known = known;
    work.serial = ++count;
    pending.push_back(std::move(work));
}

void host_wait(const progress &goal)
{
    host_knows.include(goal);
    for (auto work = pending.begin(); work != pending.end();) {
        if (!goal.includes(work->stream, work->known.done[work->stream])) {
            ++work;
            continue;
        }
        running = &*work;
        work->run();
        work = pending.erase(work);
    }
    running = nullptr;
}

} // namespace sim
