/* Logs memory, copies and work, and makes them fail. */
#include "tests/vulkan-watcher/watcher.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

/* What is known of a buffer, an allocation or a command buffer. */
typedef struct object {
    const void *handle;
    bool on_device;
    uint64_t bytes, up, down, dispatches;
} object;

enum { MOST_OBJECTS = 1 << 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static object objects[MOST_OBJECTS];
static atomic_uint_fast64_t allocated, frames;

/* Only the thread that owns an object touches its entry. */
static object *about(const void *handle)
{
    pthread_mutex_lock(&lock);
    object *found = objects;
    while (found->handle && found->handle != handle)
        if (++found == objects + MOST_OBJECTS)
            complain("there are too many objects to watch");
    found->handle = handle;
    pthread_mutex_unlock(&lock);
    return found;
}

static object *renew(const void *handle)
{
    object *found = about(handle);
    found->bytes = found->up = found->down = found->dispatches = 0;
    return found;
}

static void log_event(const char *event, uint64_t amount)
{
    FILE *log = amount ? fopen(text_setting("LOG"), "ae") : NULL;
    if (log) {
        fprintf(log, "%s %" PRIu64 "\n", event, amount);
        fclose(log);
    }
}

static bool is_lost(void)
{
    return frames >= setting("FRAMES_UNTIL_LOST", UINT64_MAX);
}

REPLACE(VkResult, vkAllocateMemory)
(VkDevice device, const VkMemoryAllocateInfo *info, const VkAllocationCallbacks *allocator,
 VkDeviceMemory *memory)
{
    if ((allocated + info->allocationSize) >> 20 >= setting("MEMORY_MIB", UINT64_MAX))
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VkResult result = real_vkAllocateMemory(device, info, allocator, memory);
    if (result == VK_SUCCESS) {
        allocated += renew(*memory)->bytes = info->allocationSize;
        log_event("allocate", info->allocationSize);
    }
    return result;
}

REPLACE(void, vkFreeMemory)(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *allocator)
{
    allocated -= about(memory)->bytes;
    log_event("free", about(memory)->bytes);
    real_vkFreeMemory(device, memory, allocator);
}

REPLACE(VkResult, vkCreateBuffer)
(VkDevice device, const VkBufferCreateInfo *info, const VkAllocationCallbacks *allocator, VkBuffer *buffer)
{
    VkResult result = real_vkCreateBuffer(device, info, allocator, buffer);
    if (result == VK_SUCCESS)
        renew(*buffer)->on_device = info->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    return result;
}

REPLACE(VkResult, vkCreatePipelineCache)
(VkDevice device, const VkPipelineCacheCreateInfo *info, const VkAllocationCallbacks *allocator,
 VkPipelineCache *cache)
{
    log_event("cached", info->initialDataSize);
    return real_vkCreatePipelineCache(device, info, allocator, cache);
}

REPLACE(VkResult, vkBeginCommandBuffer)(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info)
{
    renew(commands);
    return real_vkBeginCommandBuffer(commands, info);
}

REPLACE(VkResult, vkEndCommandBuffer)(VkCommandBuffer commands)
{
    log_event("record", about(commands)->dispatches);
    return real_vkEndCommandBuffer(commands);
}

REPLACE(void, vkCmdCopyBuffer)
(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count, const VkBufferCopy *parts)
{
    for (uint32_t i = 0; i < count; i++) {
        about(commands)->up += about(from)->on_device ? 0 : parts[i].size;
        about(commands)->down += about(to)->on_device ? 0 : parts[i].size;
    }
    real_vkCmdCopyBuffer(commands, from, to, count, parts);
}

REPLACE(void, vkCmdDispatch)(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    uint64_t limit = setting("WORKGROUPS", UINT32_MAX);
    if (x > limit || y > limit || z > limit)
        complain("%u x %u x %u workgroups are beyond the limit", x, y, z);
    about(commands)->dispatches++;
    real_vkCmdDispatch(commands, x, y, z);
}

REPLACE(VkResult, vkQueueSubmit)
(VkQueue queue, uint32_t count, const VkSubmitInfo *submissions, VkFence fence)
{
    if (is_lost())
        return VK_ERROR_DEVICE_LOST;
    for (const VkSubmitInfo *one = submissions; one < submissions + count; one++) {
        for (uint32_t i = 0; i < one->commandBufferCount; i++) {
            const object *commands = about(one->pCommandBuffers[i]);
            log_event("up", commands->up);
            log_event("work", commands->dispatches);
            log_event("down", commands->down);
        }
    }
    return real_vkQueueSubmit(queue, count, submissions, fence);
}

REPLACE(VkResult, vkWaitSemaphores)(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    log_event("wait", 1);
    VkResult result = real_vkWaitSemaphores(device, info, timeout);
    return is_lost() ? VK_ERROR_DEVICE_LOST : result;
}

/* Each frame ends with this. */
REPLACE(VkResult, vkGetQueryPoolResults)
(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, size_t bytes, void *data,
 VkDeviceSize stride, VkQueryResultFlags flags)
{
    frames++;
    return real_vkGetQueryPoolResults(device, pool, first, count, bytes, data, stride, flags);
}

const hook traffic_hooks[] = {
    HOOK(vkAllocateMemory),      HOOK(vkFreeMemory),          HOOK(vkCreateBuffer),
    HOOK(vkCreatePipelineCache), HOOK(vkBeginCommandBuffer),  HOOK(vkEndCommandBuffer),
    HOOK(vkCmdCopyBuffer),       HOOK(vkCmdDispatch),         HOOK(vkQueueSubmit),
    HOOK(vkWaitSemaphores),      HOOK(vkGetQueryPoolResults), {0}};
