/* The game's instances and devices, each with the functions of the next layer down. */
#pragma once

#define VK_NO_PROTOTYPES
#include <pthread.h>
#include <stdbool.h>
#include <vulkan/vk_layer.h>

#define NR_INSTANCE_FUNCTIONS(X)              \
    X(DestroyInstance)                        \
    X(EnumerateDeviceExtensionProperties)     \
    X(GetPhysicalDeviceFormatProperties)      \
    X(GetPhysicalDeviceMemoryProperties)      \
    X(GetPhysicalDeviceProperties)            \
    X(GetPhysicalDeviceQueueFamilyProperties) \
    X(GetPhysicalDeviceSurfaceCapabilitiesKHR)

#define NR_DEVICE_FUNCTIONS(X)           \
    X(AllocateCommandBuffers)            \
    X(AllocateMemory)                    \
    X(BeginCommandBuffer)                \
    X(BindBufferMemory)                  \
    X(BindImageMemory)                   \
    X(CmdBlitImage)                      \
    X(CmdCopyBufferToImage)              \
    X(CmdCopyImage)                      \
    X(CmdCopyImageToBuffer)              \
    X(CmdPipelineBarrier)                \
    X(CreateBuffer)                      \
    X(CreateCommandPool)                 \
    X(CreateFence)                       \
    X(CreateImage)                       \
    X(CreateSemaphore)                   \
    X(CreateSwapchainKHR)                \
    X(DestroyBuffer)                     \
    X(DestroyCommandPool)                \
    X(DestroyDevice)                     \
    X(DestroyFence)                      \
    X(DestroyImage)                      \
    X(DestroySemaphore)                  \
    X(DestroySwapchainKHR)               \
    X(EndCommandBuffer)                  \
    X(FreeMemory)                        \
    X(GetBufferMemoryRequirements)       \
    X(GetDeviceQueue)                    \
    X(GetDeviceQueue2)                   \
    X(GetImageMemoryRequirements)        \
    X(GetMemoryFdKHR)                    \
    X(GetMemoryHostPointerPropertiesEXT) \
    X(GetSwapchainImagesKHR)             \
    X(MapMemory)                         \
    X(QueuePresentKHR)                   \
    X(QueueSubmit)                       \
    X(ResetFences)                       \
    X(WaitForFences)

#define NR_BUFFER_USAGE (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)

#define NR_DECLARE_FUNCTION(name) PFN_vk##name name;

/* The start of an instance or a device. */
typedef struct nr_dispatch {
    struct nr_dispatch *next;
    void *key;
} nr_dispatch;

typedef struct nr_instance {
    nr_dispatch dispatch;
    VkInstance handle;
    bool is_version_1_0;
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
    PFN_vkGetPhysicalDeviceProperties2 GetPhysicalDeviceProperties2;
    PFN_vkGetPhysicalDeviceExternalBufferProperties GetPhysicalDeviceExternalBufferProperties;
    NR_INSTANCE_FUNCTIONS(NR_DECLARE_FUNCTION)
} nr_instance;

enum { NR_MOST_FAMILIES = 32, NR_MOST_QUEUES = 128 };

typedef struct nr_device {
    nr_dispatch dispatch;
    VkDevice handle;
    VkPhysicalDevice physical;
    const nr_instance *instance;
    VkPhysicalDeviceMemoryProperties memory;
    VkQueueFamilyProperties families[NR_MOST_FAMILIES];
    VkDeviceSize import_alignment; /* of host memory; 0 if it can import none */
    bool exports;                  /* its own memory, which then has this identity */
    VkPhysicalDeviceIDProperties identity;
    PFN_vkSetDeviceLoaderData SetDeviceLoaderData;
    PFN_vkGetDeviceProcAddr GetDeviceProcAddr;
    NR_DEVICE_FUNCTIONS(NR_DECLARE_FUNCTION)

    pthread_mutex_t lock; /* for the rest */
    struct nr_swapchain *swapchains;
    struct {
        VkQueue handle;
        uint32_t family;
    } queues[NR_MOST_QUEUES];
    uint32_t queue_count;
} nr_device;

/* The first takes an instance or a physical device, and the second a device or a queue. */
nr_instance *nr_instance_of(void *handle);
nr_device *nr_device_of(void *handle);

/* The first `allowed` one that has the `wanted` flags, and so the one with the fewest others. */
bool nr_choose_memory_type(const nr_device *device, uint32_t allowed, VkMemoryPropertyFlags wanted,
                           uint32_t *type);

/* Returns false if the queue cannot copy. */
bool nr_find_family(nr_device *device, VkQueue queue, uint32_t *family);

/* These stand in for Vulkan's functions of the same names. */
VKAPI_ATTR VkResult VKAPI_CALL nr_CreateInstance(const VkInstanceCreateInfo *info,
                                                 const VkAllocationCallbacks *allocator, VkInstance *handle);
VKAPI_ATTR void VKAPI_CALL nr_DestroyInstance(VkInstance handle, const VkAllocationCallbacks *allocator);
VKAPI_ATTR VkResult VKAPI_CALL nr_CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                                               const VkAllocationCallbacks *allocator, VkDevice *handle);
VKAPI_ATTR void VKAPI_CALL nr_DestroyDevice(VkDevice handle, const VkAllocationCallbacks *allocator);
VKAPI_ATTR void VKAPI_CALL nr_GetDeviceQueue(VkDevice handle, uint32_t family, uint32_t index,
                                             VkQueue *queue);
VKAPI_ATTR void VKAPI_CALL nr_GetDeviceQueue2(VkDevice handle, const VkDeviceQueueInfo2 *info,
                                              VkQueue *queue);
