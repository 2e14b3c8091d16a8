/* What Vulkan's loader calls. Every function that is not listed here goes straight to the next layer. */
#include "base/util.h"
#include "clients/layer/swapchain.h"

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL nr_GetInstanceProcAddr(VkInstance handle, const char *name);
static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL nr_GetDeviceProcAddr(VkDevice handle, const char *name);

/* Swapchains that the game has left have threads, which must not outlive the device. */
static VKAPI_ATTR void VKAPI_CALL destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    if (handle)
        nr_forget_swapchains(nr_device_of(handle));
    nr_DestroyDevice(handle, allocator);
}

typedef struct hook {
    const char *name;
    PFN_vkVoidFunction function;
} hook;

#define HOOK(name) "vk" #name, (PFN_vkVoidFunction)nr_##name

static const hook instance_hooks[] = {
    {HOOK(GetInstanceProcAddr)}, {HOOK(CreateInstance)}, {HOOK(DestroyInstance)}, {HOOK(CreateDevice)}, {0},
};

static const hook device_hooks[] = {
    {HOOK(GetDeviceProcAddr)},   {"vkDestroyDevice", (PFN_vkVoidFunction)destroy_device},
    {HOOK(GetDeviceQueue)},      {HOOK(GetDeviceQueue2)},
    {HOOK(CreateSwapchainKHR)},  {HOOK(QueuePresentKHR)},
    {HOOK(DestroySwapchainKHR)}, {0},
};

static PFN_vkVoidFunction find(const hook *hooks, const char *name)
{
    while (hooks->name && strcmp(hooks->name, name) != 0)
        hooks++;
    return hooks->function;
}

/* A function that the device lacks must stay missing. */
static PFN_vkVoidFunction in_place_of(PFN_vkVoidFunction next, const char *name)
{
    PFN_vkVoidFunction ours = next ? find(device_hooks, name) : NULL;
    return ours ? ours : next;
}

static PFN_vkVoidFunction nr_GetInstanceProcAddr(VkInstance handle, const char *name)
{
    PFN_vkVoidFunction ours = find(instance_hooks, name);
    const nr_instance *instance = handle && !ours ? nr_instance_of(handle) : NULL;
    return instance ? in_place_of(instance->GetInstanceProcAddr(handle, name), name) : ours;
}

static PFN_vkVoidFunction nr_GetDeviceProcAddr(VkDevice handle, const char *name)
{
    const nr_device *device = handle ? nr_device_of(handle) : NULL;
    return device ? in_place_of(device->GetDeviceProcAddr(handle, name), name) : NULL;
}

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    enum { VERSION = 2 };
    if (pVersionStruct->loaderLayerInterfaceVersion < VERSION)
        return VK_ERROR_INITIALIZATION_FAILED;
    pVersionStruct->loaderLayerInterfaceVersion = VERSION;
    pVersionStruct->pfnGetInstanceProcAddr = nr_GetInstanceProcAddr;
    pVersionStruct->pfnGetDeviceProcAddr = nr_GetDeviceProcAddr;
    pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
