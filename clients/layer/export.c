#include "clients/layer/export.h"

#include "base/util.h"

#define OPAQUE VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT

enum { PLACE_ALIGNMENT = 1 << 16 };

static bool allocate(nr_export *exported, const nr_device *device)
{
    const VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                       NULL, OPAQUE};
    const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, &external,
                                     .size = 2 * exported->described.out, .usage = NR_BUFFER_USAGE};
    VkBuffer buffer;
    if (device->CreateBuffer(device->handle, &info, NULL, &buffer))
        return false;
    exported->buffer = buffer;

    VkMemoryRequirements needs;
    device->GetBufferMemoryRequirements(device->handle, buffer, &needs);
    const VkExportMemoryAllocateInfo exporting = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, NULL,
                                                  OPAQUE};
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &exporting, needs.size};
    VkDeviceMemory memory;
    if (!nr_choose_memory_type(device, needs.memoryTypeBits, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                               &allocation.memoryTypeIndex) ||
        device->AllocateMemory(device->handle, &allocation, NULL, &memory))
        return false;
    exported->memory = memory;
    exported->described.bytes = needs.size;
    exported->described.memory_type = allocation.memoryTypeIndex;
    return !device->BindBufferMemory(device->handle, buffer, memory, 0);
}

int nr_export_open(nr_export *exported, const nr_device *device, const nr_image_format *format)
{
    if (!device->exports || format->image_bytes != format->sent_bytes)
        return -1;
    exported->described.out = nr_round_up(format->image_bytes, PLACE_ALIGNMENT);
    memcpy(exported->described.device_uuid, device->identity.deviceUUID, VK_UUID_SIZE);
    memcpy(exported->described.driver_uuid, device->identity.driverUUID, VK_UUID_SIZE);
    int descriptor;
    if (allocate(exported, device) &&
        !device->GetMemoryFdKHR(
            device->handle,
            &(VkMemoryGetFdInfoKHR){VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, NULL, exported->memory, OPAQUE},
            &descriptor))
        return descriptor;
    nr_export_close(exported, device);
    return -1;
}

void nr_export_close(nr_export *exported, const nr_device *device)
{
    device->DestroyBuffer(device->handle, exported->buffer, NULL);
    device->FreeMemory(device->handle, exported->memory, NULL);
    *exported = (nr_export){0};
}
