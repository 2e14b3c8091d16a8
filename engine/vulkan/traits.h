/* What a physical device can do, and what must be asked for to use it. */
#pragma once

#include "engine/engine.h"
#include "engine/vulkan/loader.h"
#include "engine/vulkan/spirv.h"

/* The sets of kernels, fastest first. The first two are shaders/vulkan/fragments/. */
typedef enum nr_vulkan_path {
    NR_PATH_FP8,
    NR_PATH_HALF,
    NR_PATH_MATRIX,
    NR_PATH_PLAIN,
    NR_PATH_EXACT,
    NR_PATH_COUNT
} nr_vulkan_path;

extern const char *const nr_vulkan_path_names[NR_PATH_COUNT];

typedef struct nr_matrix_shape {
    uint32_t rows, columns, depth; /* each 8 or 16 */
    uint32_t warp_size;            /* the subgroups', or 0 if there are no usable matrices */
    bool pinned;                   /* the subgroups have that size only if it is asked for */
} nr_matrix_shape;

typedef struct nr_vulkan_traits {
    VkPhysicalDevice handle;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    uint8_t uuid[VK_UUID_SIZE], driver_uuid[VK_UUID_SIZE];
    uint64_t largest_buffer;
    uint64_t import_alignment; /* of host memory that the device can copy in place, or 0 if it cannot */
    uint32_t family, queue_count, timestamp_bits;
    bool usable, imports_descriptors;
    bool offers_matrices; /* whether or not they suit this build */
    VkDriverId driver;
    nr_float_controls controls; /* that a shader may ask for */
    nr_matrix_shape matrices;
    uint32_t layouts[NR_PATH_MATRIX]; /* a bit for each lane layout that these kernels may find */
} nr_vulkan_traits;

int nr_vulkan_list(nr_device_list *list, nr_error *error);

/* `id` is a listing's. */
int nr_vulkan_find(VkInstance instance, const char *id, nr_vulkan_traits *traits, nr_error *error);

/* What the shaders want, as far as the device allows it. */
nr_float_controls nr_vulkan_float_controls(const VkPhysicalDeviceVulkan12Properties *v12);

bool nr_vulkan_has_path(const nr_vulkan_traits *traits, nr_vulkan_path path);

/* With the traits' queues, and the features that the kernels need. */
int nr_vulkan_create_device(const nr_vulkan_traits *traits, nr_vulkan_path path, VkDevice *device,
                            nr_error *error);

bool nr_vulkan_has_extension(VkPhysicalDevice device, const char *name);

/* `info` is nr_vulkan_create_device's, whose list has room for every extension that the backend knows. */
void nr_vulkan_enable_extension(VkDeviceCreateInfo *info, const char *name);
