/* The order of work. Nothing runs until the host waits for it, and then nothing else does, so a host that
 * touches pinned memory too early sees wrong bytes. */
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace sim
{

/* For each stream, how many of its operations are known to be over. */
struct progress {
    std::map<int, uint64_t> done;

    void include(const progress &other);
    bool includes(int stream, uint64_t count) const;
};

struct operation {
    std::string name;
    std::function<void()> run;
    int stream = 0;
    progress known; /* when it ends */
    uint32_t serial = 0;
};

struct queue {
    int id;
    progress known;

    queue();
    void submit(operation work);
};

void host_wait(const progress &goal);

/* The operation that is running. */
extern const operation *running;

} // namespace sim
