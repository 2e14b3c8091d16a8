#include "clients/layer/device.h"

#include "base/util.h"
#include "clients/layer/messages.h"

#include <stdlib.h>

static nr_dispatch *instances, *devices;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A handle begins with the loader's table, which an object shares with its children. */
static void *key_of(void *handle)
{
    return *(void **)handle;
}

static void remember(nr_dispatch **list, nr_dispatch *entry, void *handle)
{
    pthread_mutex_lock(&lock);
    *entry = (nr_dispatch){*list, key_of(handle)};
    *list = entry;
    pthread_mutex_unlock(&lock);
}

static void *look_up(nr_dispatch **list, void *handle, bool forget)
{
    pthread_mutex_lock(&lock);
    while (*list && (*list)->key != key_of(handle))
        list = &(*list)->next;
    nr_dispatch *found = *list;
    if (found && forget)
        *list = found->next;
    pthread_mutex_unlock(&lock);
    return found;
}

nr_instance *nr_instance_of(void *handle)
{
    return look_up(&instances, handle, false);
}

nr_device *nr_device_of(void *handle)
{
    return look_up(&devices, handle, false);
}

/* The loader's structures for instances and for devices begin alike. */
static void *from_loader(const void *chain, VkStructureType type, VkLayerFunction function)
{
    const VkLayerDeviceCreateInfo *each = chain;
    while (each && !(each->sType == type && each->function == function))
        each = each->pNext;
    return (void *)each;
}

/* Extensions */

static bool is_among(const char *name, const char *const *names, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

/* Points `names` at a longer list, which the caller frees. Without memory it returns NULL. Any of the `added`
 * may be NULL. */
static void *add_extensions(const char *const **names, uint32_t *count, const char *const *added,
                            size_t added_count)
{
    const char **all = calloc(*count + added_count, sizeof *all);
    if (!all)
        return NULL;
    for (uint32_t i = 0; i < *count; i++)
        all[i] = (*names)[i];
    for (size_t i = 0; i < added_count; i++)
        if (added[i] && !is_among(added[i], all, *count))
            all[(*count)++] = added[i];
    *names = all;
    return all;
}

static bool offers(const nr_instance *instance, VkPhysicalDevice physical, const char *name)
{
    uint32_t count = 0;
    instance->EnumerateDeviceExtensionProperties(physical, NULL, &count, NULL);
    VkExtensionProperties *all = calloc(count + 1, sizeof *all);
    bool found = false;
    if (all && instance->EnumerateDeviceExtensionProperties(physical, NULL, &count, all) >= VK_SUCCESS)
        for (uint32_t i = 0; i < count && !found; i++)
            found = strcmp(all[i].extensionName, name) == 0;
    free(all);
    return found;
}

static bool can_export(const nr_instance *instance, VkPhysicalDevice physical)
{
    const char *through_host = secure_getenv(NR_PLAY_THROUGH_HOST);
    if ((through_host && strcmp(through_host, "1") == 0) ||
        !instance->GetPhysicalDeviceExternalBufferProperties ||
        !offers(instance, physical, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME))
        return false;
    const VkPhysicalDeviceExternalBufferInfo wanted = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO, .usage = NR_BUFFER_USAGE,
        .handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    VkExternalBufferProperties offered = {VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    instance->GetPhysicalDeviceExternalBufferProperties(physical, &wanted, &offered);
    const VkFlags features = offered.externalMemoryProperties.externalMemoryFeatures;
    return features & VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT &&
           !(features & VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT);
}

/* Finds how the device can share memory, and enables that. Returns as add_extensions() does. */
static void *enable_sharing(nr_device *device, VkDeviceCreateInfo *info)
{
    const nr_instance *instance = device->instance;
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT host = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &device->identity};
    instance->GetPhysicalDeviceProperties(device->physical, &all.properties);
    if (all.properties.apiVersion < VK_API_VERSION_1_1 || !instance->GetPhysicalDeviceProperties2 ||
        !offers(instance, device->physical, VK_KHR_EXTERNAL_MEMORY_EXTENSION_NAME))
        return NULL;
    const bool imports = offers(instance, device->physical, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
    const bool exports = can_export(instance, device->physical);
    device->identity = (VkPhysicalDeviceIDProperties){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES,
                                                      imports ? &host : NULL};
    instance->GetPhysicalDeviceProperties2(device->physical, &all);
    device->identity.pNext = NULL;

    const char *const added[] = {VK_KHR_EXTERNAL_MEMORY_EXTENSION_NAME,
                                 imports ? VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME : NULL,
                                 exports ? VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME : NULL};
    void *names =
        add_extensions(&info->ppEnabledExtensionNames, &info->enabledExtensionCount, added, NR_COUNT(added));
    device->import_alignment = names ? host.minImportedHostPointerAlignment : 0;
    device->exports = names && exports;
    return names;
}

/* Instances */

static void load_instance(nr_instance *instance)
{
#define LOAD(name) instance->name = (PFN_vk##name)instance->GetInstanceProcAddr(instance->handle, "vk" #name);
    NR_INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
#define LOAD(name)                                                \
    instance->name = (PFN_vk##name)instance->GetInstanceProcAddr( \
        instance->handle, instance->is_version_1_0 ? "vk" #name "KHR" : "vk" #name)
    LOAD(GetPhysicalDeviceProperties2);
    LOAD(GetPhysicalDeviceExternalBufferProperties);
#undef LOAD
}

VkResult nr_CreateInstance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                           VkInstance *handle)
{
    VkLayerInstanceCreateInfo *link =
        from_loader(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
    if (!link)
        return VK_ERROR_INITIALIZATION_FAILED;
    nr_instance *instance = calloc(1, sizeof *instance);
    if (!instance)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    instance->GetInstanceProcAddr = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;

    /* Sharing memory rests on these two. The loader keeps them from a driver that lacks them. */
    static const char *const added[] = {VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME,
                                        VK_KHR_EXTERNAL_MEMORY_CAPABILITIES_EXTENSION_NAME};
    VkInstanceCreateInfo ours = *info;
    instance->is_version_1_0 =
        !info->pApplicationInfo || info->pApplicationInfo->apiVersion < VK_API_VERSION_1_1;
    void *names = !instance->is_version_1_0
                      ? NULL
                      : add_extensions(&ours.ppEnabledExtensionNames, &ours.enabledExtensionCount, added,
                                       NR_COUNT(added));
    PFN_vkCreateInstance create =
        (PFN_vkCreateInstance)instance->GetInstanceProcAddr(NULL, "vkCreateInstance");
    VkResult result = create(&ours, allocator, handle);
    free(names);
    if (result != VK_SUCCESS) {
        free(instance);
        return result;
    }
    instance->handle = *handle;
    load_instance(instance);
    remember(&instances, &instance->dispatch, *handle);
    return VK_SUCCESS;
}

void nr_DestroyInstance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
    nr_instance *instance = handle ? look_up(&instances, handle, true) : NULL;
    if (instance)
        instance->DestroyInstance(handle, allocator);
    free(instance);
}

/* Devices */

static void load_device(nr_device *device)
{
#define LOAD(name) device->name = (PFN_vk##name)device->GetDeviceProcAddr(device->handle, "vk" #name);
    NR_DEVICE_FUNCTIONS(LOAD)
#undef LOAD
    device->instance->GetPhysicalDeviceMemoryProperties(device->physical, &device->memory);
    device->instance->GetPhysicalDeviceQueueFamilyProperties(device->physical, &(uint32_t){NR_MOST_FAMILIES},
                                                             device->families);
    pthread_mutex_init(&device->lock, NULL);
}

VkResult nr_CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                         const VkAllocationCallbacks *allocator, VkDevice *handle)
{
    const nr_instance *instance = nr_instance_of(physical);
    const VkStructureType type = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
    VkLayerDeviceCreateInfo *link = from_loader(info->pNext, type, VK_LAYER_LINK_INFO),
                            *callback = from_loader(info->pNext, type, VK_LOADER_DATA_CALLBACK);
    if (!instance || !link || !callback)
        return VK_ERROR_INITIALIZATION_FAILED;
    nr_device *device = calloc(1, sizeof *device);
    if (!device)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    device->physical = physical;
    device->instance = instance;
    device->SetDeviceLoaderData = callback->u.pfnSetDeviceLoaderData;
    device->GetDeviceProcAddr = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    PFN_vkCreateDevice create = (PFN_vkCreateDevice)link->u.pLayerInfo->pfnNextGetInstanceProcAddr(
        instance->handle, "vkCreateDevice");
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;

    VkDeviceCreateInfo ours = *info;
    bool presents =
        is_among(VK_KHR_SWAPCHAIN_EXTENSION_NAME, info->ppEnabledExtensionNames, info->enabledExtensionCount);
    void *names = presents ? enable_sharing(device, &ours) : NULL;
    VkResult result = create(physical, &ours, allocator, handle);
    free(names);
    if (result != VK_SUCCESS) {
        free(device);
        return result;
    }
    device->handle = *handle;
    load_device(device);
    remember(&devices, &device->dispatch, *handle);
    return VK_SUCCESS;
}

void nr_DestroyDevice(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    nr_device *device = handle ? look_up(&devices, handle, true) : NULL;
    if (!device)
        return;
    device->DestroyDevice(handle, allocator);
    pthread_mutex_destroy(&device->lock);
    free(device);
}

bool nr_choose_memory_type(const nr_device *device, uint32_t allowed, VkMemoryPropertyFlags wanted,
                           uint32_t *type)
{
    for (*type = 0; *type < device->memory.memoryTypeCount; ++*type)
        if (allowed >> *type & 1 && (device->memory.memoryTypes[*type].propertyFlags & wanted) == wanted)
            return true;
    return false;
}

/* Queues */

static uint32_t place_of(const nr_device *device, VkQueue queue)
{
    uint32_t place = 0;
    while (place < device->queue_count && device->queues[place].handle != queue)
        place++;
    return place;
}

static void note_queue(nr_device *device, VkQueue queue, uint32_t family)
{
    const VkQueueFlags copying = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT;
    if (family >= NR_MOST_FAMILIES || !(device->families[family].queueFlags & copying))
        return;
    pthread_mutex_lock(&device->lock);
    uint32_t place = place_of(device, queue);
    if (place == device->queue_count && place < NR_MOST_QUEUES) {
        device->queues[place].handle = queue;
        device->queues[place].family = family;
        device->queue_count++;
    }
    pthread_mutex_unlock(&device->lock);
}

bool nr_find_family(nr_device *device, VkQueue queue, uint32_t *family)
{
    pthread_mutex_lock(&device->lock);
    uint32_t place = place_of(device, queue);
    bool found = place < device->queue_count;
    if (found)
        *family = device->queues[place].family;
    pthread_mutex_unlock(&device->lock);
    return found;
}

void nr_GetDeviceQueue(VkDevice handle, uint32_t family, uint32_t index, VkQueue *queue)
{
    nr_device *device = nr_device_of(handle);
    device->GetDeviceQueue(handle, family, index, queue);
    note_queue(device, *queue, family);
}

void nr_GetDeviceQueue2(VkDevice handle, const VkDeviceQueueInfo2 *info, VkQueue *queue)
{
    nr_device *device = nr_device_of(handle);
    device->GetDeviceQueue2(handle, info, queue);
    note_queue(device, *queue, info->queueFamilyIndex);
}
