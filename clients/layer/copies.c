#include "clients/layer/copies.h"

#include <stdlib.h>

bool nr_copies_open(nr_copies *copies, const nr_device *device, uint32_t family, VkExtent2D size)
{
    *copies = (nr_copies){device, family, size};
    const VkCommandPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                               VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family};
    VkCommandPool pool;
    if (device->CreateCommandPool(device->handle, &pool_info, NULL, &pool))
        return false;
    copies->pool = pool;

    const VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool,
                                             VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    for (int step = 0; step < NR_STEPS; step++) {
        VkFence fence;
        if (device->CreateFence(device->handle, &(VkFenceCreateInfo){VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
                                NULL, &fence))
            return false;
        copies->fences[step] = fence;
        if (step != NR_DRAWN &&
            (device->AllocateCommandBuffers(device->handle, &one, &copies->commands[step]) ||
             device->SetDeviceLoaderData(device->handle, copies->commands[step])))
            return false;
    }
    return true;
}

void nr_copies_close(nr_copies *copies)
{
    const nr_device *device = copies->device;
    if (!device)
        return;
    nr_copies_wait(copies, NR_PUT_BACK);
    for (int step = 0; step < NR_STEPS; step++)
        device->DestroyFence(device->handle, copies->fences[step], NULL);
    device->DestroyCommandPool(device->handle, copies->pool, NULL);
    nr_widening_close(&copies->widening);
}

/* A wait holds for every later submission to the queue, so only a present's first one needs it. */
static bool submit(nr_copies *copies, nr_present *present, nr_step step)
{
    const nr_device *device = copies->device;
    uint32_t waits = present->has_waited ? 0 : present->info->waitSemaphoreCount;
    VkPipelineStageFlags *stages = calloc(waits + 1, sizeof *stages);
    if (!stages)
        return false;
    for (uint32_t i = 0; i < waits; i++)
        stages[i] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .waitSemaphoreCount = waits,
                               .pWaitSemaphores = present->info->pWaitSemaphores,
                               .pWaitDstStageMask = stages,
                               .commandBufferCount = step != NR_DRAWN,
                               .pCommandBuffers = &copies->commands[step]};
    copies->is_submitted[step] = !device->ResetFences(device->handle, 1, &copies->fences[step]) &&
                                 !device->QueueSubmit(present->queue, 1, &info, copies->fences[step]);
    present->has_waited |= copies->is_submitted[step];
    free(stages);
    return copies->is_submitted[step];
}

static void transfer_ownership(const nr_copies *copies, nr_step step, nr_pixels pixels, bool acquires)
{
    const VkAccessFlags copying = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    const VkBufferMemoryBarrier barrier = {
        VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
        .srcAccessMask = copying,
        .dstAccessMask = copying,
        .srcQueueFamilyIndex = acquires ? VK_QUEUE_FAMILY_EXTERNAL : copies->family,
        .dstQueueFamilyIndex = acquires ? copies->family : VK_QUEUE_FAMILY_EXTERNAL,
        .buffer = pixels.buffer,
        .offset = pixels.offset,
        .size = pixels.bytes};
    if (pixels.is_exported)
        copies->device->CmdPipelineBarrier(copies->commands[step], VK_PIPELINE_STAGE_TRANSFER_BIT,
                                           VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 1, &barrier, 0, NULL);
}

static bool record(const nr_copies *copies, nr_step step, VkImage image, nr_pixels pixels)
{
    const nr_device *device = copies->device;
    VkCommandBuffer commands = copies->commands[step];
    const VkCommandBufferBeginInfo once = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    if (device->BeginCommandBuffer(commands, &once))
        return false;

    const bool takes = step == NR_TAKEN;
    const VkImageLayout layout =
        takes ? VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL : VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    const VkImageMemoryBarrier before = {
        VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = takes ? VK_ACCESS_TRANSFER_READ_BIT : VK_ACCESS_TRANSFER_WRITE_BIT,
        .oldLayout = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR,
        .newLayout = layout,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = image,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, .levelCount = 1, .layerCount = 1}};
    device->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT,
                               0, 0, NULL, 0, NULL, 1, &before);

    const VkBufferImageCopy whole = {pixels.offset,
                                     .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, .layerCount = 1},
                                     .imageExtent = {copies->size.width, copies->size.height, 1}};
    transfer_ownership(copies, step, pixels, true);
    if (copies->widening.device && takes)
        nr_widen(&copies->widening, commands, image, pixels.buffer, &whole);
    else if (copies->widening.device)
        nr_narrow(&copies->widening, commands, pixels.buffer, image, &whole);
    else if (takes)
        device->CmdCopyImageToBuffer(commands, image, layout, pixels.buffer, 1, &whole);
    else
        device->CmdCopyBufferToImage(commands, pixels.buffer, image, layout, 1, &whole);
    transfer_ownership(copies, step, pixels, false);

    VkImageMemoryBarrier after = before;
    after.srcAccessMask = before.dstAccessMask;
    after.dstAccessMask = 0;
    after.oldLayout = layout;
    after.newLayout = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR;
    const VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                                     VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT};
    device->CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                               VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, takes,
                               &to_host, 0, NULL, 1, &after);
    return !device->EndCommandBuffer(commands);
}

bool nr_copies_take(nr_copies *copies, nr_present *present, VkImage image, nr_pixels to)
{
    /* Both ways share the widening's images, and barriers order only one queue's work. */
    if (copies->widening.device && copies->queue != present->queue && !nr_copies_wait(copies, NR_PUT_BACK))
        return false;
    copies->queue = present->queue;
    return record(copies, NR_TAKEN, image, to) && submit(copies, present, NR_DRAWN) &&
           submit(copies, present, NR_TAKEN);
}

bool nr_copies_put_back(nr_copies *copies, nr_present *present, VkImage image, nr_pixels from)
{
    return record(copies, NR_PUT_BACK, image, from) && submit(copies, present, NR_PUT_BACK);
}

bool nr_copies_wait(const nr_copies *copies, nr_step last)
{
    const nr_device *device = copies->device;
    bool ended = true;
    for (nr_step step = NR_DRAWN; step <= last; step++)
        if (copies->is_submitted[step])
            ended &= !device->WaitForFences(device->handle, 1, &copies->fences[step], VK_TRUE, UINT64_MAX);
    return ended;
}
