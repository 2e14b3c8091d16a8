#include "engine/vulkan/traits.h"

#include "base/util.h"
#include "engine/gpu/uuid.h"
#include "engine/vulkan/imports.h"
#include "engine/vulkan/matrices.h"
#include "engine/vulkan/shapes.h"

#include <stdlib.h>

enum { MOST_QUEUES = 3, MOST_FAMILIES = 32, MOST_EXTENSIONS = 16 };

const char *const nr_vulkan_path_names[NR_PATH_COUNT] = {"fp8", "half", "matrix", "plain", "exact"};

bool nr_vulkan_has_extension(VkPhysicalDevice device, const char *name)
{
    uint32_t count = 0;
    vkEnumerateDeviceExtensionProperties(device, NULL, &count, NULL);
    VkExtensionProperties *all = calloc(count + 1, sizeof *all);
    bool found = false;
    if (all && vkEnumerateDeviceExtensionProperties(device, NULL, &count, all) == VK_SUCCESS)
        for (uint32_t i = 0; i < count && !found; i++)
            found = strcmp(all[i].extensionName, name) == 0;
    free(all);
    return found;
}

void nr_vulkan_enable_extension(VkDeviceCreateInfo *info, const char *name)
{
    ((const char **)info->ppEnabledExtensionNames)[info->enabledExtensionCount++] = name;
}

/* All queues are of one family, so that buffers never change owner. One without graphics leaves the desktop
 * responsive. */
static void choose_family(nr_vulkan_traits *traits)
{
    VkQueueFamilyProperties families[MOST_FAMILIES];
    uint32_t count = MOST_FAMILIES, best = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(traits->handle, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t queues = NR_MIN(families[i].queueCount, MOST_QUEUES);
        uint32_t merit = 2 * queues + !(families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT);
        if ((families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) && merit > best) {
            best = merit;
            traits->family = i;
            traits->queue_count = queues;
            traits->timestamp_bits = families[i].timestampValidBits;
        }
    }
}

static bool has_features(VkPhysicalDevice device)
{
    VkPhysicalDeviceVulkan11Features v11 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
    VkPhysicalDeviceVulkan12Features v12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &v11};
    vkGetPhysicalDeviceFeatures2(
        device, &(VkPhysicalDeviceFeatures2){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v12});
    return v11.storageBuffer16BitAccess && v12.storageBuffer8BitAccess && v12.bufferDeviceAddress &&
           v12.timelineSemaphore;
}

/* Of the wanted widths that support a mode, with those that the device cannot set apart from them. */
static uint32_t widths_for(uint32_t wanted, uint32_t supported,
                           VkShaderFloatControlsIndependence independence)
{
    uint32_t tied =
        independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE ? NR_HALVES | NR_FLOATS | NR_DOUBLES
        : independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY ? NR_HALVES | NR_DOUBLES
                                                                            : 0;
    wanted &= supported;
    if (!(wanted & tied))
        return wanted;
    return (supported & tied) == tied ? wanted | tied : wanted & ~tied;
}

#define SUPPORTING(v12, mode) \
    ((v12)->mode##Float16 * NR_HALVES | (v12)->mode##Float32 * NR_FLOATS | (v12)->mode##Float64 * NR_DOUBLES)

nr_float_controls nr_vulkan_float_controls(const VkPhysicalDeviceVulkan12Properties *v12)
{
    nr_float_controls controls;
    controls.keeps_signs = SUPPORTING(v12, shaderSignedZeroInfNanPreserve) & (NR_HALVES | NR_FLOATS);
    controls.rounds_to_even = widths_for(NR_HALVES | NR_FLOATS, SUPPORTING(v12, shaderRoundingModeRTE),
                                         v12->roundingModeIndependence);
    controls.keeps_subnormals =
        widths_for(NR_HALVES, SUPPORTING(v12, shaderDenormPreserve), v12->denormBehaviorIndependence);
    return controls;
}

static void read_properties(nr_vulkan_traits *traits)
{
    VkPhysicalDeviceMaintenance4Properties buffers = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, .maxBufferSize = UINT64_MAX};
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT imports = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
    VkPhysicalDeviceVulkan11Properties v11 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
    VkPhysicalDeviceVulkan12Properties v12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES, &v11};
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &v12};
    if (nr_vulkan_has_extension(traits->handle, VK_KHR_MAINTENANCE_4_EXTENSION_NAME))
        nr_vulkan_chain(&all, &buffers);
    if (nr_vulkan_has_extension(traits->handle, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME))
        nr_vulkan_chain(&all, &imports);
    vkGetPhysicalDeviceProperties2(traits->handle, &all);
    traits->properties = all.properties;
    memcpy(traits->uuid, v11.deviceUUID, sizeof traits->uuid);
    memcpy(traits->driver_uuid, v11.driverUUID, sizeof traits->driver_uuid);
    traits->imports_descriptors = nr_vulkan_imports_descriptors(traits->handle);
    traits->largest_buffer = NR_MIN(v11.maxMemoryAllocationSize, buffers.maxBufferSize);
    traits->import_alignment = imports.minImportedHostPointerAlignment;
    traits->driver = v12.driverID;
    traits->offers_matrices = nr_vulkan_has_extension(traits->handle, "VK_KHR_cooperative_matrix");
    traits->controls = nr_vulkan_float_controls(&v12);
}

static void read_traits(VkInstance instance, VkPhysicalDevice handle, nr_vulkan_traits *traits)
{
    *traits = (nr_vulkan_traits){handle};
    vkGetPhysicalDeviceProperties(handle, &traits->properties);
    vkGetPhysicalDeviceMemoryProperties(handle, &traits->memory);
    if (traits->properties.apiVersion < VK_API_VERSION_1_2)
        return;
    read_properties(traits);
    choose_family(traits);
    const VkPhysicalDeviceLimits *limits = &traits->properties.limits;
    traits->usable = traits->queue_count && has_features(handle) &&
                     limits->maxComputeSharedMemorySize >= MOST_SHARED_BYTES &&
                     limits->maxComputeWorkGroupInvocations >= MOST_THREADS &&
                     limits->maxComputeWorkGroupSize[0] >= MOST_THREADS;
    if (traits->usable)
        nr_vulkan_choose_matrices(instance, traits);
}

static int enumerate(VkInstance instance, VkPhysicalDevice handles[NR_MAX_LISTED], uint32_t *count,
                     nr_error *error)
{
    *count = NR_MAX_LISTED;
    if (vkEnumeratePhysicalDevices(instance, count, handles) < VK_SUCCESS || *count == 0)
        return nr_fail(error, -ENOENT,
                       "the Vulkan drivers find no device; check vulkaninfo, and access to /dev/dri");
    return 0;
}

int nr_vulkan_find(VkInstance instance, const char *id, nr_vulkan_traits *traits, nr_error *error)
{
    VkPhysicalDevice handles[NR_MAX_LISTED];
    uint32_t count, index = (uint32_t)strtoul(id, NULL, 10);
    if (enumerate(instance, handles, &count, NULL) || index >= count)
        return nr_fail(error, -ENODEV, "Vulkan device %s has gone; check vulkaninfo", id);
    read_traits(instance, handles[index], traits);
    return 0;
}

bool nr_vulkan_has_path(const nr_vulkan_traits *traits, nr_vulkan_path path)
{
    return path < NR_PATH_MATRIX    ? traits->layouts[path]
           : path == NR_PATH_MATRIX ? traits->matrices.warp_size
                                    : traits->usable;
}

static void describe(const nr_vulkan_traits *traits, uint32_t index, nr_device_listing *listing)
{
    snprintf(listing->id, sizeof listing->id, "%u", index);
    snprintf(listing->name, sizeof listing->name, "%.95s", traits->properties.deviceName);
    nr_listing_set_uuid(listing, "", traits->uuid);
    listing->software = traits->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    for (uint32_t i = 0; i < traits->memory.memoryHeapCount; i++)
        if (traits->memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
            listing->memory_bytes = NR_MAX(listing->memory_bytes, traits->memory.memoryHeaps[i].size);
    const char **kernels = listing->kernels;
    for (nr_vulkan_path path = 0; path < NR_PATH_EXACT; path++)
        if (nr_vulkan_has_path(traits, path))
            *kernels++ = nr_vulkan_path_names[path];
}

/* From 0, the best. */
enum { RANKS = 4 };
static int rank_of(const nr_vulkan_traits *traits)
{
    VkPhysicalDeviceType type = traits->properties.deviceType;
    return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? 3
           : !traits->usable                   ? 2
                                               : type != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

int nr_vulkan_list(nr_device_list *list, nr_error *error)
{
    VkInstance instance;
    int status = nr_vulkan_hold_instance(&instance, error);
    if (status)
        return status;
    VkPhysicalDevice handles[NR_MAX_LISTED];
    nr_vulkan_traits traits[NR_MAX_LISTED];
    uint32_t count;
    status = enumerate(instance, handles, &count, error);
    for (uint32_t i = 0; !status && i < count; i++)
        read_traits(instance, handles[i], &traits[i]);
    for (int rank = 0; !status && rank < RANKS; rank++)
        for (uint32_t i = 0; i < count; i++)
            if (rank_of(&traits[i]) == rank)
                describe(&traits[i], i, &list->devices[list->count++]);
    nr_vulkan_release_instance();
    return status;
}

int nr_vulkan_create_device(const nr_vulkan_traits *traits, nr_vulkan_path path, VkDevice *device,
                            nr_error *error)
{
    const bool with_matrices = path <= NR_PATH_MATRIX;
    const float priorities[MOST_QUEUES] = {0.5F, 0.5F, 0.5F};
    const VkDeviceQueueCreateInfo queues = {
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = traits->family,
        .queueCount = traits->queue_count, .pQueuePriorities = priorities};
    VkPhysicalDeviceVulkan11Features v11 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                            .storageBuffer16BitAccess = true};
    VkPhysicalDeviceVulkan12Features v12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                            &v11,
                                            .storageBuffer8BitAccess = true,
                                            .timelineSemaphore = true,
                                            .bufferDeviceAddress = true,
                                            .shaderFloat16 = with_matrices,
                                            .shaderInt8 = path == NR_PATH_FP8,
                                            .vulkanMemoryModel = with_matrices};
    const char *extensions[MOST_EXTENSIONS];
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &v12, .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queues, .ppEnabledExtensionNames = extensions};
    if (traits->import_alignment)
        nr_vulkan_enable_extension(&info, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
    if (traits->imports_descriptors)
        nr_vulkan_enable_extension(&info, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME);
    VkResult result = with_matrices ? nr_vulkan_create_with_matrices(traits, path, info, device)
                                    : vkCreateDevice(traits->handle, &info, NULL, device);
    return nr_vulkan_note(&(nr_vulkan_calls){0, error}, result, "vkCreateDevice");
}
