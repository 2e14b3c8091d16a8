/* Logs memory, copies and work, and makes them fail. */
#include "tests/vulkan-watcher/host_copies.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

/* What is known of a buffer, an allocation or a command buffer. */
typedef struct object {
    const void *handle;
    bool on_device, is_foreign; /* another process has exported it */
    const uint8_t *imported;
    uint64_t bytes, up, down, direct_up, direct_down, dispatches;
} object;

enum { MOST_OBJECTS = 1 << 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static object objects[MOST_OBJECTS];
static atomic_uint_fast64_t allocated, registered, frames;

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
    found->imported = NULL;
    found->is_foreign = false;
    found->bytes = found->up = found->down = found->direct_up = found->direct_down = found->dispatches = 0;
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

static const void *find_link(const VkMemoryAllocateInfo *info, VkStructureType type)
{
    for (const VkBaseInStructure *link = info->pNext; link; link = link->pNext)
        if (link->sType == type)
            return link;
    return NULL;
}

REPLACE(VkResult, vkAllocateMemory)
(VkDevice device, const VkMemoryAllocateInfo *info, const VkAllocationCallbacks *allocator,
 VkDeviceMemory *memory)
{
    if (find_link(info, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR)) {
        VkResult result = real_vkAllocateMemory(device, info, allocator, memory);
        if (result == VK_SUCCESS) {
            renew(*memory)->is_foreign = true;
            log_event("import", about(*memory)->bytes = info->allocationSize);
        }
        return result;
    }
    const VkImportMemoryHostPointerInfoEXT *host =
        find_link(info, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
    const uint8_t *imported = host ? host->pHostPointer : NULL;
    if (imported && registered + info->allocationSize > setting("REGISTRABLE_MIB", 8192) << 20) {
        log_event("refuse", info->allocationSize);
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    }
    if (!imported && (allocated + info->allocationSize) >> 20 >= setting("MEMORY_MIB", UINT64_MAX))
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VkResult result = real_vkAllocateMemory(device, info, allocator, memory);
    if (result == VK_SUCCESS) {
        *(imported ? &registered : &allocated) += renew(*memory)->bytes = info->allocationSize;
        about(*memory)->imported = imported;
        log_event(imported ? "register" : "allocate", info->allocationSize);
    }
    return result;
}

REPLACE(void, vkFreeMemory)(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *allocator)
{
    const object *freed = about(memory);
    if (freed->imported)
        check_release(freed->imported, freed->bytes);
    if (!freed->is_foreign)
        *(freed->imported ? &registered : &allocated) -= freed->bytes;
    log_event(freed->is_foreign ? "release" : freed->imported ? "unregister" : "free", freed->bytes);
    real_vkFreeMemory(device, memory, allocator);
}

REPLACE(VkResult, vkBindBufferMemory)
(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset)
{
    if (about(memory)->imported)
        about(buffer)->imported = about(memory)->imported + offset;
    about(buffer)->on_device |= about(memory)->is_foreign;
    return real_vkBindBufferMemory(device, buffer, memory, offset);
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
    object *all = about(commands);
    const object *source = about(from), *target = about(to);
    for (const VkBufferCopy *part = parts; part < parts + count; part++) {
        *(source->imported ? &all->direct_up : &all->up) += source->on_device ? 0 : part->size;
        *(target->imported ? &all->direct_down : &all->down) += target->on_device ? 0 : part->size;
        if (source->imported)
            record_host_copy(commands, source->imported + part->srcOffset, part->size, true);
        if (target->imported)
            record_host_copy(commands, target->imported + part->dstOffset, part->size, false);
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
            log_event("direct_up", commands->direct_up);
            log_event("work", commands->dispatches);
            log_event("down", commands->down);
            log_event("direct_down", commands->direct_down);
        }
        start_host_copies(one);
    }
    return real_vkQueueSubmit(queue, count, submissions, fence);
}

REPLACE(VkResult, vkWaitSemaphores)(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    log_event("wait", 1);
    VkResult result = real_vkWaitSemaphores(device, info, timeout);
    for (uint32_t i = 0; i < info->semaphoreCount; i++)
        end_host_copies(info->pSemaphores[i], info->pValues[i]);
    return is_lost() ? VK_ERROR_DEVICE_LOST : result;
}

REPLACE(VkResult, vkDeviceWaitIdle)(VkDevice device)
{
    VkResult result = real_vkDeviceWaitIdle(device);
    end_all_host_copies();
    return result;
}

/* Each frame ends with this. */
REPLACE(VkResult, vkGetQueryPoolResults)
(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, size_t bytes, void *data,
 VkDeviceSize stride, VkQueryResultFlags flags)
{
    frames++;
    return real_vkGetQueryPoolResults(device, pool, first, count, bytes, data, stride, flags);
}

const hook traffic_hooks[] = {HOOK(vkBindBufferMemory),    HOOK(vkDeviceWaitIdle),
                              HOOK(vkAllocateMemory),      HOOK(vkFreeMemory),
                              HOOK(vkCreateBuffer),        HOOK(vkCreatePipelineCache),
                              HOOK(vkBeginCommandBuffer),  HOOK(vkEndCommandBuffer),
                              HOOK(vkCmdCopyBuffer),       HOOK(vkCmdDispatch),
                              HOOK(vkQueueSubmit),         HOOK(vkWaitSemaphores),
                              HOOK(vkGetQueryPoolResults), {0}};
