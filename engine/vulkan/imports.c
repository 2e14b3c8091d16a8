#include "engine/vulkan/imports.h"

#include "engine/vulkan/buffers.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPAQUE VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT
#define COPIES (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)

bool nr_vulkan_imports_descriptors(VkPhysicalDevice physical)
{
    const VkPhysicalDeviceExternalBufferInfo wanted = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
                                                       .usage = COPIES, .handleType = OPAQUE};
    VkExternalBufferProperties offered = {VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    if (nr_vulkan_has_extension(physical, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME))
        vkGetPhysicalDeviceExternalBufferProperties(physical, &wanted, &offered);
    const VkFlags features = offered.externalMemoryProperties.externalMemoryFeatures;
    return features & VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT &&
           !(features & VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT);
}

/* A driver need not check what the client says, and a type with any other flag needs a feature. */
static bool is_possible(const nr_vulkan_device *device, const nr_gpu_memory *exported)
{
    const VkFlags ordinary = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                             VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    const nr_vulkan_traits *traits = &device->traits;
    if (exported->type >= traits->memory.memoryTypeCount)
        return false;
    const VkMemoryType type = traits->memory.memoryTypes[exported->type];
    return !(type.propertyFlags & ~ordinary) && exported->bytes <= traits->largest_buffer &&
           exported->bytes <= traits->memory.memoryHeaps[type.heapIndex].size &&
           device->allocations < traits->properties.limits.maxMemoryAllocationCount / 2;
}

/* A driver should take a descriptor over only if it succeeds, but lavapipe closes one that it refuses, and
 * its number may be another thread's by now. */
static void close_refused(int copy, int original)
{
    struct stat ours, theirs;
    if (fstat(copy, &ours) == 0 && fstat(original, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
        ours.st_ino == theirs.st_ino)
        close(copy);
}

static bool bind_import(nr_vulkan_device *device, const nr_gpu_memory *exported, nr_vulkan_buffer *buffer)
{
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device->handle, buffer->handle, &needs);
    if (needs.size > exported->bytes || !(needs.memoryTypeBits >> exported->type & 1))
        return false;
    const VkImportMemoryFdInfoKHR import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, NULL, OPAQUE,
                                            fcntl(exported->descriptor, F_DUPFD_CLOEXEC, 0)};
    const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &import, exported->bytes,
                                       exported->type};
    VkDeviceMemory allocation = VK_NULL_HANDLE;
    if (import.fd < 0)
        return false;
    if (vkAllocateMemory(device->handle, &info, NULL, &allocation)) {
        close_refused(import.fd, exported->descriptor);
        return false;
    }
    buffer->allocation = allocation;
    device->allocations++;
    return vkBindBufferMemory(device->handle, buffer->handle, allocation, 0) == VK_SUCCESS;
}

void *nr_vulkan_import(void *state, const nr_gpu_memory *exported)
{
    nr_vulkan_device *device = state;
    const VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                       NULL, OPAQUE};
    const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, &external, .size = exported->bytes,
                                     .usage = COPIES};
    nr_vulkan_buffer buffer = {.bytes = exported->bytes}, *import = NULL;
    if (!is_possible(device, exported) || vkCreateBuffer(device->handle, &info, NULL, &buffer.handle))
        return NULL;
    if (bind_import(device, exported, &buffer) && (import = malloc(sizeof *import)))
        *import = buffer;
    else
        nr_vulkan_free(device, &buffer);
    return import;
}

void nr_vulkan_transfer_ownership(VkCommandBuffer commands, const nr_vulkan_device *device,
                                  const nr_vulkan_buffer *import, size_t offset, size_t bytes, bool acquires)
{
    const VkAccessFlags copying = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    const uint32_t ours = device->traits.family, theirs = VK_QUEUE_FAMILY_EXTERNAL;
    const VkBufferMemoryBarrier barrier = {VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                           .srcAccessMask = copying,
                                           .dstAccessMask = copying,
                                           .srcQueueFamilyIndex = acquires ? theirs : ours,
                                           .dstQueueFamilyIndex = acquires ? ours : theirs,
                                           .buffer = import->handle,
                                           .offset = offset,
                                           .size = bytes};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL,
                         1, &barrier, 0, NULL);
}
