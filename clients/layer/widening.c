#include "clients/layer/widening.h"

#define READING VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL
#define WRITING VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL
#define COLOUR                                     \
    {                                              \
        VK_IMAGE_ASPECT_COLOR_BIT, .layerCount = 1 \
    }

static bool make_image(const nr_widening *widening, VkFormat format, nr_own_image *made)
{
    const nr_device *device = widening->device;
    const VkFlags blits = VK_FORMAT_FEATURE_BLIT_SRC_BIT | VK_FORMAT_FEATURE_BLIT_DST_BIT;
    VkFormatProperties offered;
    device->instance->GetPhysicalDeviceFormatProperties(device->physical, format, &offered);
    const VkImageCreateInfo info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                    .imageType = VK_IMAGE_TYPE_2D,
                                    .format = format,
                                    .extent = widening->size,
                                    .mipLevels = 1,
                                    .arrayLayers = 1,
                                    .samples = VK_SAMPLE_COUNT_1_BIT,
                                    .usage =
                                        VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    VkImage image;
    if ((offered.optimalTilingFeatures & blits) != blits ||
        device->CreateImage(device->handle, &info, NULL, &image))
        return false;
    made->handle = image;

    VkMemoryRequirements needs;
    device->GetImageMemoryRequirements(device->handle, image, &needs);
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size};
    VkDeviceMemory memory;
    if (!nr_choose_memory_type(device, needs.memoryTypeBits, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                               &allocation.memoryTypeIndex) ||
        device->AllocateMemory(device->handle, &allocation, NULL, &memory))
        return false;
    made->memory = memory;
    return !device->BindImageMemory(device->handle, image, memory, 0);
}

bool nr_widening_open(nr_widening *widening, const nr_device *device, uint32_t family, VkExtent2D size)
{
    *widening = (nr_widening){device, {size.width, size.height, 1}};
    if (device->families[family].queueFlags & VK_QUEUE_GRAPHICS_BIT &&
        make_image(widening, VK_FORMAT_A2B10G10R10_UINT_PACK32, &widening->packed) &&
        make_image(widening, VK_FORMAT_R16G16B16A16_UINT, &widening->wide))
        return true;
    nr_widening_close(widening);
    return false;
}

static void drop_image(const nr_device *device, nr_own_image image)
{
    device->DestroyImage(device->handle, image.handle, NULL);
    device->FreeMemory(device->handle, image.memory, NULL);
}

void nr_widening_close(nr_widening *widening)
{
    if (!widening->device)
        return;
    drop_image(widening->device, widening->packed);
    drop_image(widening->device, widening->wide);
    *widening = (nr_widening){0};
}

/* Each is written whole and then read, so writing may discard it. */
static void prepare(const nr_widening *widening, VkCommandBuffer commands, VkImage image, VkImageLayout use)
{
    const VkImageMemoryBarrier barrier = {
        VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
        .dstAccessMask = use == WRITING ? VK_ACCESS_TRANSFER_WRITE_BIT : VK_ACCESS_TRANSFER_READ_BIT,
        .oldLayout = use == WRITING ? VK_IMAGE_LAYOUT_UNDEFINED : WRITING,
        .newLayout = use,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = image,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, .levelCount = 1, .layerCount = 1}};
    widening->device->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                         VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
}

static void copy(const nr_widening *widening, VkCommandBuffer commands, VkImage from, VkImage to)
{
    const VkImageCopy whole = {.srcSubresource = COLOUR, .dstSubresource = COLOUR, .extent = widening->size};
    widening->device->CmdCopyImage(commands, from, READING, to, WRITING, 1, &whole);
}

/* From one that has just been written. It leaves the other ready to be read. */
static void blit(const nr_widening *widening, VkCommandBuffer commands, VkImage from, VkImage to)
{
    const VkOffset3D end = {(int32_t)widening->size.width, (int32_t)widening->size.height, 1};
    const VkImageBlit whole = {COLOUR, {[1] = end}, COLOUR, {[1] = end}};
    prepare(widening, commands, from, READING);
    prepare(widening, commands, to, WRITING);
    widening->device->CmdBlitImage(commands, from, READING, to, WRITING, 1, &whole, VK_FILTER_NEAREST);
    prepare(widening, commands, to, READING);
}

void nr_widen(const nr_widening *widening, VkCommandBuffer commands, VkImage image, VkBuffer to,
              const VkBufferImageCopy *whole)
{
    prepare(widening, commands, widening->packed.handle, WRITING);
    copy(widening, commands, image, widening->packed.handle);
    blit(widening, commands, widening->packed.handle, widening->wide.handle);
    widening->device->CmdCopyImageToBuffer(commands, widening->wide.handle, READING, to, 1, whole);
}

void nr_narrow(const nr_widening *widening, VkCommandBuffer commands, VkBuffer from, VkImage image,
               const VkBufferImageCopy *whole)
{
    prepare(widening, commands, widening->wide.handle, WRITING);
    widening->device->CmdCopyBufferToImage(commands, from, widening->wide.handle, WRITING, 1, whole);
    blit(widening, commands, widening->wide.handle, widening->packed.handle);
    copy(widening, commands, widening->packed.handle, image);
}
