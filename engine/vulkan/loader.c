#include "engine/vulkan/loader.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VkInstance shared_instance;
static unsigned holders;

static int create_instance(nr_error *error)
{
    if (!vkGetInstanceProcAddr && volkInitialize() != VK_SUCCESS)
        return nr_fail(error, -ENOENT,
                       "there is no Vulkan loader (libvulkan.so.1); install it and your GPU's driver, or use "
                       "another backend");
    if (volkGetInstanceVersion() < VK_API_VERSION_1_2)
        return nr_fail(error, -ENODEV, "the Vulkan loader is older than 1.2; update it");

    const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .pApplicationName = "nr-server", .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application};
    VkResult result = vkCreateInstance(&info, NULL, &shared_instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        return nr_fail(
            error, -ENOENT,
            "there is no Vulkan driver; install your GPU's (mesa-vulkan-drivers for AMD and Intel), "
            "or use another backend");
    if (result != VK_SUCCESS)
        return nr_fail(error, -ENODEV, "Vulkan does not start (error %d); check vulkaninfo", result);
    /* Device functions then go through the loader, which finds each device's own driver. */
    volkLoadInstance(shared_instance);
    return 0;
}

int nr_vulkan_hold_instance(VkInstance *instance, nr_error *error)
{
    pthread_mutex_lock(&lock);
    int status = holders ? 0 : create_instance(error);
    if (!status) {
        holders++;
        *instance = shared_instance;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void nr_vulkan_release_instance(void)
{
    pthread_mutex_lock(&lock);
    if (--holders == 0)
        vkDestroyInstance(shared_instance, NULL);
    pthread_mutex_unlock(&lock);
}

static int explain(VkResult result, const char *function, nr_error *error)
{
    switch (result) {
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
        return nr_fail(error, -ENOMEM,
                       "the GPU is out of memory; close other programs on it, or use smaller frames");
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_MEMORY_MAP_FAILED:
    case VK_ERROR_TOO_MANY_OBJECTS:
        return nr_fail_memory(error, "the Vulkan driver");
    case VK_ERROR_DEVICE_LOST:
        return nr_fail(error, -ENODEV,
                       "the GPU is lost (in %s); start again, and look for a reset in dmesg if it recurs",
                       function);
    default:
        return nr_fail(error, -ENODEV, "the Vulkan driver has failed (error %d in %s); update it", result,
                       function);
    }
}

int nr_vulkan_note(nr_vulkan_calls *calls, VkResult result, const char *function)
{
    if (result < VK_SUCCESS && !calls->status)
        calls->status = explain(result, function, calls->error);
    return calls->status;
}
