/* Device memory. Its addresses mean nothing to the host and are never used twice, and each access is checked.
 */
#pragma once

#include <cstddef>
#include <cstdint>

namespace sim
{

uint64_t allocate(int device, size_t bytes);
/* The same for memory that another process has written. */
uint64_t allocate_at(int device, uint8_t *mapped, size_t bytes);
void release(uint64_t address);
size_t bytes_in_use(int device);

/* `unchanging` is a read through the cache that ignores the running kernel's writes. */
enum class access { read, unchanging, write };

/* The bytes behind an address, for the running operation. */
uint8_t *reach(uint64_t address, size_t bytes, size_t alignment, access how);

} // namespace sim
