#include "clients/layer/swapchain.h"

#include "base/picture.h"
#include "base/util.h"
#include "clients/layer/log.h"
#include "clients/layer/stream.h"

#include <stdlib.h>

#define COPYING (VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT)

typedef struct nr_swapchain {
    struct nr_swapchain *next;
    VkSwapchainKHR handle;
    nr_image_format format;
    uint32_t image_count;
    VkImage *images;
    VkSemaphore
        *finished; /* one for each image, since only acquiring it again shows that a present is over */
    bool was_presented;
    nr_stream *stream; /* from the first present on, since games make swapchains that they never use */
} nr_swapchain;

static nr_swapchain *look_up(nr_device *device, VkSwapchainKHR handle, bool forget)
{
    pthread_mutex_lock(&device->lock);
    nr_swapchain **link = &device->swapchains;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    nr_swapchain *found = *link;
    if (found && forget)
        *link = found->next;
    pthread_mutex_unlock(&device->lock);
    return found;
}

static void release(const nr_device *device, nr_swapchain *swapchain)
{
    if (!swapchain)
        return;
    nr_stream_close(swapchain->stream);
    for (uint32_t i = 0; swapchain->finished && i < swapchain->image_count; i++)
        device->DestroySemaphore(device->handle, swapchain->finished[i], NULL);
    free(swapchain->finished);
    free(swapchain->images);
    free(swapchain);
}

void nr_forget_swapchains(nr_device *device)
{
    while (device->swapchains)
        release(device, look_up(device, device->swapchains->handle, true));
}

/* Returns what keeps the layer from such a swapchain, or NULL. */
static const char *obstacle(const nr_device *device, const VkSwapchainCreateInfoKHR *info,
                            nr_image_format *format)
{
    VkSurfaceCapabilitiesKHR surface;
    if (!nr_describe_images(info, format))
        return "the layer does not know its format or its colour space";
    if (info->imageExtent.width > NR_MAX_SIDE || info->imageExtent.height > NR_MAX_SIDE)
        return "it is too large";
    if (info->imageArrayLayers != 1)
        return "it is stereoscopic";
    if (info->presentMode == VK_PRESENT_MODE_SHARED_DEMAND_REFRESH_KHR ||
        info->presentMode == VK_PRESENT_MODE_SHARED_CONTINUOUS_REFRESH_KHR)
        return "it shares its image with the display";
    if (info->flags & VK_SWAPCHAIN_CREATE_PROTECTED_BIT_KHR ||
        device->instance->GetPhysicalDeviceSurfaceCapabilitiesKHR(device->physical, info->surface,
                                                                  &surface) ||
        (surface.supportedUsageFlags & COPYING) != COPYING)
        return "its images cannot be copied";
    return NULL;
}

static bool prepare_images(const nr_device *device, nr_swapchain *swapchain)
{
    uint32_t *count = &swapchain->image_count;
    if (device->GetSwapchainImagesKHR(device->handle, swapchain->handle, count, NULL))
        return false;
    swapchain->images = calloc(*count, sizeof(VkImage));
    swapchain->finished = calloc(*count, sizeof(VkSemaphore));
    if (!swapchain->images || !swapchain->finished ||
        device->GetSwapchainImagesKHR(device->handle, swapchain->handle, count, swapchain->images))
        return false;
    for (uint32_t i = 0; i < *count; i++) {
        const VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
        VkSemaphore semaphore;
        if (device->CreateSemaphore(device->handle, &info, NULL, &semaphore))
            return false;
        swapchain->finished[i] = semaphore;
    }
    return true;
}

static void adopt(nr_device *device, VkSwapchainKHR handle, const nr_image_format *format)
{
    nr_swapchain *swapchain = malloc(sizeof *swapchain);
    if (swapchain)
        *swapchain = (nr_swapchain){.handle = handle, .format = *format};
    if (!swapchain || !prepare_images(device, swapchain)) {
        NR_SAY_ONCE("a swapchain is left alone, for lack of memory");
        release(device, swapchain);
        return;
    }
    pthread_mutex_lock(&device->lock);
    swapchain->next = device->swapchains;
    device->swapchains = swapchain;
    pthread_mutex_unlock(&device->lock);
}

VkResult nr_CreateSwapchainKHR(VkDevice handle, const VkSwapchainCreateInfoKHR *info,
                               const VkAllocationCallbacks *allocator, VkSwapchainKHR *made)
{
    nr_device *device = nr_device_of(handle);
    nr_image_format format;
    const char *reason = obstacle(device, info, &format);
    if (reason) {
        NR_SAY_ONCE("a %ux%u swapchain of format %d in colour space %d is left alone: %s",
                    info->imageExtent.width, info->imageExtent.height, info->imageFormat,
                    info->imageColorSpace, reason);
        return device->CreateSwapchainKHR(handle, info, allocator, made);
    }
    VkSwapchainCreateInfoKHR ours = *info;
    ours.imageUsage |= COPYING;
    VkResult result = device->CreateSwapchainKHR(handle, &ours, allocator, made);
    if (result == VK_SUCCESS)
        adopt(device, *made, &format);
    return result;
}

/* The layer's copies must end before the images do, and the presents before their semaphores. */
void nr_DestroySwapchainKHR(VkDevice handle, VkSwapchainKHR destroyed, const VkAllocationCallbacks *allocator)
{
    nr_device *device = nr_device_of(handle);
    nr_swapchain *swapchain = look_up(device, destroyed, true);
    if (swapchain) {
        nr_stream_close(swapchain->stream);
        swapchain->stream = NULL;
    }
    device->DestroySwapchainKHR(handle, destroyed, allocator);
    release(device, swapchain);
}

/* Returns a semaphore that is free for this present, if it has a swapchain with a stream. */
static VkSemaphore for_each_stream(nr_device *device, nr_present *present,
                                   void (*step)(nr_stream *, nr_present *, VkImage))
{
    VkSemaphore finished = VK_NULL_HANDLE;
    for (uint32_t i = 0; i < present->info->swapchainCount; i++) {
        nr_swapchain *swapchain = look_up(device, present->info->pSwapchains[i], false);
        uint32_t index = present->info->pImageIndices[i];
        if (!swapchain || index >= swapchain->image_count)
            continue;
        if (!swapchain->was_presented)
            swapchain->stream = nr_stream_open(device, &swapchain->format, present->family);
        swapchain->was_presented = true;
        if (swapchain->stream)
            step(swapchain->stream, present, swapchain->images[index]);
        if (swapchain->stream && !finished)
            finished = swapchain->finished[index];
    }
    return finished;
}

VkResult nr_QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info)
{
    nr_device *device = nr_device_of(queue);
    nr_present present = {queue, .began = nr_now(), .info = info};
    if (!nr_find_family(device, queue, &present.family)) {
        NR_SAY_ONCE("the game presents on a queue that cannot copy, so it shows its own frames");
        return device->QueuePresentKHR(queue, info);
    }
    for_each_stream(device, &present, nr_stream_begin);
    VkSemaphore finished = for_each_stream(device, &present, nr_stream_end);
    if (!present.has_waited)
        return device->QueuePresentKHR(queue, info);

    const VkSubmitInfo signal = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .signalSemaphoreCount = 1,
                                 .pSignalSemaphores = &finished};
    VkResult result = device->QueueSubmit(queue, 1, &signal, VK_NULL_HANDLE);
    if (result != VK_SUCCESS)
        return result;
    VkPresentInfoKHR ours = *info;
    ours.waitSemaphoreCount = 1;
    ours.pWaitSemaphores = &finished;

    /* The result may differ outside the regions that the game has drawn. They are only a hint, so those that
     * lie deeper in the game's chain can stay. */
    const VkBaseInStructure *first = info->pNext;
    if (first && first->sType == VK_STRUCTURE_TYPE_PRESENT_REGIONS_KHR)
        ours.pNext = first->pNext;
    return device->QueuePresentKHR(queue, &ours);
}
