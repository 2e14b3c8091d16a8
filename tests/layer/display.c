/* A layer beneath the validation layer, for one instance and one device. Lavapipe's headless surface takes
 * the formats of an HDR display, and a single image, and this says so. NR_DISPLAY_FAULT may name one fault:
 *
 *   import        host memory cannot be imported
 *   staging       the layer's thread can allocate no other
 *   memory        both
 *   widening      no image of 16-bit integers can be made
 *   out-of-date   the second present says so, once it has used its semaphores
 *
 * With NR_DISPLAY_FRAMES=N the Nth present never returns, so that its picture stays on the screen. */
#include "base/util.h"

#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>
#include <vulkan/vk_layer.h>

static VkInstance instance;
static PFN_vkGetInstanceProcAddr next_of_instance;
static PFN_vkGetDeviceProcAddr next_of_device;
static PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR next_describe;
static PFN_vkAllocateMemory next_allocate;
static PFN_vkQueuePresentKHR next_present;

static bool has_fault(const char *name)
{
    const char *fault = getenv("NR_DISPLAY_FAULT");
    return fault && strcmp(fault, name) == 0;
}

static void *link_in(const void *chain, VkStructureType type)
{
    const VkLayerDeviceCreateInfo *each = chain;
    while (each->sType != type || each->function != VK_LAYER_LINK_INFO)
        each = each->pNext;
    return (void *)each;
}

static VkResult create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                                VkInstance *made)
{
    VkLayerInstanceCreateInfo *link = link_in(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_of_instance = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result =
        ((PFN_vkCreateInstance)next_of_instance(NULL, "vkCreateInstance"))(info, allocator, made);
    instance = *made;
    next_describe = (PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR)next_of_instance(
        instance, "vkGetPhysicalDeviceSurfaceCapabilitiesKHR");
    return result;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *made)
{
    VkLayerDeviceCreateInfo *link = link_in(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    next_of_device = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkResult result =
        ((PFN_vkCreateDevice)next_of_instance(instance, "vkCreateDevice"))(physical, info, allocator, made);
    next_allocate = (PFN_vkAllocateMemory)next_of_device(*made, "vkAllocateMemory");
    next_present = (PFN_vkQueuePresentKHR)next_of_device(*made, "vkQueuePresentKHR");
    return result;
}

static VkResult list_formats(VkPhysicalDevice physical, VkSurfaceKHR surface, uint32_t *count,
                             VkSurfaceFormatKHR *list)
{
    (void)physical;
    (void)surface;
    static const VkFormat formats[] = {VK_FORMAT_B8G8R8A8_UNORM,           VK_FORMAT_B8G8R8A8_SRGB,
                                       VK_FORMAT_R8G8B8A8_UNORM,           VK_FORMAT_R8G8B8A8_SRGB,
                                       VK_FORMAT_A2B10G10R10_UNORM_PACK32, VK_FORMAT_A2R10G10B10_UNORM_PACK32,
                                       VK_FORMAT_R16G16B16A16_UNORM,       VK_FORMAT_R16G16B16A16_SFLOAT,
                                       VK_FORMAT_B10G11R11_UFLOAT_PACK32};
    static const VkColorSpaceKHR spaces[] = {
        VK_COLOR_SPACE_SRGB_NONLINEAR_KHR, VK_COLOR_SPACE_HDR10_ST2084_EXT,
        VK_COLOR_SPACE_EXTENDED_SRGB_LINEAR_EXT, VK_COLOR_SPACE_PASS_THROUGH_EXT};
    const uint32_t all = NR_COUNT(formats) * NR_COUNT(spaces);
    *count = list ? NR_MIN(*count, all) : all;
    for (uint32_t i = 0; list && i < *count; i++)
        list[i] = (VkSurfaceFormatKHR){formats[i % NR_COUNT(formats)], spaces[i / NR_COUNT(formats)]};
    return *count < all ? VK_INCOMPLETE : VK_SUCCESS;
}

static VkResult describe_surface(VkPhysicalDevice physical, VkSurfaceKHR surface,
                                 VkSurfaceCapabilitiesKHR *capabilities)
{
    VkResult result = next_describe(physical, surface, capabilities);
    capabilities->minImageCount = 1;
    return result;
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *info,
                         const VkAllocationCallbacks *allocator, VkDeviceMemory *made)
{
    const VkBaseInStructure *first = info->pNext;
    bool imports = first && first->sType == VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT;
    if (gettid() != getpid() && (has_fault("memory") || has_fault(imports ? "import" : "staging")))
        return imports ? VK_ERROR_INVALID_EXTERNAL_HANDLE : VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return next_allocate(device, info, allocator, made);
}

static VkResult create_image(VkDevice device, const VkImageCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkImage *made)
{
    if (has_fault("widening") && info->format == VK_FORMAT_R16G16B16A16_UINT)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return ((PFN_vkCreateImage)next_of_device(device, "vkCreateImage"))(device, info, allocator, made);
}

static VkResult present(VkQueue queue, const VkPresentInfoKHR *info)
{
    static int presents;
    VkResult result = next_present(queue, info);
    const char *last = getenv("NR_DISPLAY_FRAMES");
    for (presents++; last && presents == strtol(last, NULL, 10);)
        pause();
    return presents == 2 && has_fault("out-of-date") ? VK_ERROR_OUT_OF_DATE_KHR : result;
}

#define HOOK(vulkans, ours)         \
    if (strcmp(name, vulkans) == 0) \
    return (PFN_vkVoidFunction)(ours)

static PFN_vkVoidFunction of_device(VkDevice device, const char *name)
{
    HOOK("vkGetDeviceProcAddr", of_device);
    HOOK("vkAllocateMemory", allocate);
    HOOK("vkCreateImage", create_image);
    HOOK("vkQueuePresentKHR", present);
    return next_of_device(device, name);
}

static PFN_vkVoidFunction of_instance(VkInstance handle, const char *name)
{
    HOOK("vkGetInstanceProcAddr", of_instance);
    HOOK("vkCreateInstance", create_instance);
    HOOK("vkCreateDevice", create_device);
    HOOK("vkGetPhysicalDeviceSurfaceCapabilitiesKHR", describe_surface);
    HOOK("vkGetPhysicalDeviceSurfaceFormatsKHR", list_formats);
    return next_of_instance ? next_of_instance(handle, name) : NULL;
}

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    pVersionStruct->pfnGetInstanceProcAddr = of_instance;
    pVersionStruct->pfnGetDeviceProcAddr = of_device;
    pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
