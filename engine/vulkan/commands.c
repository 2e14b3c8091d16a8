#include "engine/vulkan/commands.h"

int nr_vulkan_start_commands(nr_vulkan_calls *calls, const nr_vulkan_device *device,
                             VkCommandBuffer *commands)
{
    const VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = device->pool, .commandBufferCount = 1};
    if (!*commands)
        NR_VULKAN(calls, vkAllocateCommandBuffers, device->handle, &one, commands);
    return NR_VULKAN(calls, vkBeginCommandBuffer, *commands,
                     &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO});
}

void nr_vulkan_free_commands(const nr_vulkan_device *device, VkCommandBuffer commands)
{
    if (commands)
        vkFreeCommandBuffers(device->handle, device->pool, 1, &commands);
}

void nr_vulkan_order_dispatches(VkCommandBuffer commands)
{
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                                     VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                         0, 1, &barrier, 0, NULL, 0, NULL);
}

void nr_vulkan_order_all(VkCommandBuffer commands)
{
    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                                     VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, stages, stages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0,
                         NULL);
}

nr_vulkan_moment nr_vulkan_submit(nr_vulkan_calls *calls, nr_vulkan_device *device, nr_lane_id id,
                                  VkCommandBuffer commands, nr_vulkan_moment after)
{
    nr_vulkan_lane *lane = &device->lanes[id];
    const uint64_t next = lane->submitted + 1;
    const uint32_t waits = after.count > 0;
    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkTimelineSemaphoreSubmitInfo values = {
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, .waitSemaphoreValueCount = waits,
        .pWaitSemaphoreValues = &after.count, .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &next};
    const VkSubmitInfo submission = {
        VK_STRUCTURE_TYPE_SUBMIT_INFO,       &values,
        .waitSemaphoreCount = waits,         .pWaitSemaphores = &device->lanes[after.lane].timeline,
        .pWaitDstStageMask = &stages,        .commandBufferCount = 1,
        .pCommandBuffers = &commands,        .signalSemaphoreCount = 1,
        .pSignalSemaphores = &lane->timeline};
    if (!NR_VULKAN(calls, vkQueueSubmit, lane->queue, 1, &submission, VK_NULL_HANDLE))
        lane->submitted = next;
    return (nr_vulkan_moment){id, lane->submitted};
}

int nr_vulkan_wait(nr_vulkan_calls *calls, const nr_vulkan_device *device, nr_vulkan_moment moment)
{
    const VkSemaphoreWaitInfo wait = {VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .semaphoreCount = 1,
                                      .pSemaphores = &device->lanes[moment.lane].timeline,
                                      .pValues = &moment.count};
    return NR_VULKAN(calls, vkWaitSemaphores, device->handle, &wait, UINT64_MAX);
}

void nr_vulkan_settle(const nr_vulkan_device *device)
{
    vkDeviceWaitIdle(device->handle);
}
