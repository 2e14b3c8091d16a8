/* Makes the device seem a chip that shaders/vulkan/fragments/ knows. Lavapipe's subgroups are too small for
 * those shaders, so each is swapped for the same source compiled on this folder's hardware.glsl. */
#include "tests/vulkan-watcher/watcher.h"

#ifdef NR_VULKAN_FP8

#include "engine/vulkan/shapes.h"
#include "engine/vulkan/spirv.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TWINS NR_SPIRV "/../vulkan-watcher/twins"

enum { MOST_WORDS = 1 << 18, MOST_EXTENSIONS = 32, HEADER_WORDS = 5, OP_FUNCTION = 54, LAVAPIPE_SIDE = 8 };

static VkShaderModule swapped; /* the last module made, if it was */

static bool is_on(void)
{
    return *text_setting("CHIP");
}

/* Any other name is a chip whose layout no shader has. */
static uint32_t chip(void)
{
    static const char *const names[] = {
        [LAYOUT_NVIDIA] = "nvidia", [LAYOUT_RDNA3] = "rdna3", [LAYOUT_RDNA4] = "rdna4"};
    uint32_t layout = 0;
    while (layout < LAYOUT_COUNT && strcmp(names[layout], text_setting("CHIP")) != 0)
        layout++;
    return layout;
}

static bool has_fp8(void)
{
    return is_on() && setting("FP8", 0);
}

static void *link_of(const void *chain, VkStructureType type)
{
    const VkBaseInStructure *link = chain;
    while (link && link->sType != type)
        link = link->pNext;
    return (void *)link;
}

REPLACE(void, vkGetPhysicalDeviceProperties2)(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *all)
{
    real_vkGetPhysicalDeviceProperties2(device, all);
    VkPhysicalDeviceSubgroupSizeControlProperties *sizes =
        link_of(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
    if (is_on() && sizes)
        sizes->minSubgroupSize = sizes->maxSubgroupSize = PLAIN_WARP;
}

REPLACE(VkResult, vkEnumerateDeviceExtensionProperties)
(VkPhysicalDevice device, const char *layer, uint32_t *count, VkExtensionProperties *all)
{
    VkResult result = real_vkEnumerateDeviceExtensionProperties(device, layer, count, all);
    if (has_fp8() && all)
        all[*count] = (VkExtensionProperties){VK_EXT_SHADER_FLOAT8_EXTENSION_NAME, 1};
    *count += has_fp8();
    return result;
}

REPLACE(void, vkGetPhysicalDeviceFeatures2)(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *all)
{
    real_vkGetPhysicalDeviceFeatures2(device, all);
    VkPhysicalDeviceShaderFloat8FeaturesEXT *fp8 =
        link_of(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT8_FEATURES_EXT);
    if (fp8)
        fp8->shaderFloat8 = fp8->shaderFloat8CooperativeMatrix = has_fp8();
}

static VkCooperativeMatrixPropertiesKHR block_of(uint32_t depth, VkComponentTypeKHR operands,
                                                 VkComponentTypeKHR sums)
{
    return (VkCooperativeMatrixPropertiesKHR){VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR,
                                              NULL,
                                              16,
                                              16,
                                              depth,
                                              operands,
                                              operands,
                                              sums,
                                              sums,
                                              .scope = VK_SCOPE_SUBGROUP_KHR};
}

REPLACE(VkResult, vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)
(VkPhysicalDevice device, uint32_t *count, VkCooperativeMatrixPropertiesKHR *shapes)
{
    const VkComponentTypeKHR codes = VK_COMPONENT_TYPE_FLOAT8_E4M3_EXT,
                             halves = VK_COMPONENT_TYPE_FLOAT16_KHR, floats = VK_COMPONENT_TYPE_FLOAT32_KHR;
    const VkCooperativeMatrixPropertiesKHR listed[] = {
        block_of(16, halves, halves), block_of(16, halves, floats),
        chip() == LAYOUT_NVIDIA ? block_of(32, codes, halves) : block_of(16, codes, floats)};
    if (!is_on())
        return real_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(device, count, shapes);
    *count = 2 + has_fp8();
    if (shapes)
        memcpy(shapes, listed, *count * sizeof *listed);
    return VK_SUCCESS;
}

/* The real device must not be asked for FP8. */
REPLACE(VkResult, vkCreateDevice)
(VkPhysicalDevice physical, const VkDeviceCreateInfo *asked, const VkAllocationCallbacks *allocator,
 VkDevice *device)
{
    VkDeviceCreateInfo info = *asked;
    const char *extensions[MOST_EXTENSIONS];
    info.ppEnabledExtensionNames = extensions;
    info.enabledExtensionCount = 0;
    for (uint32_t i = 0; i < asked->enabledExtensionCount; i++)
        if (strcmp(asked->ppEnabledExtensionNames[i], VK_EXT_SHADER_FLOAT8_EXTENSION_NAME) != 0)
            extensions[info.enabledExtensionCount++] = asked->ppEnabledExtensionNames[i];
    VkBaseOutStructure *fp8 = link_of(&info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT8_FEATURES_EXT);
    if (!fp8 != (info.enabledExtensionCount == asked->enabledExtensionCount))
        complain("FP8's extension and its features must be asked for together");
    for (VkBaseOutStructure *link = (void *)&info; fp8 && link; link = link->pNext)
        if (link->pNext == fp8)
            link->pNext = fp8->pNext;
    return real_vkCreateDevice(physical, &info, allocator, device);
}

/* It lasts until the next call. */
static nr_spirv read_spirv(const char *path)
{
    static uint32_t words[MOST_WORDS];
    FILE *file = fopen(path, "rb");
    if (!file)
        complain("%s is missing", path);
    size_t count = fread(words, sizeof *words, MOST_WORDS, file);
    fclose(file);
    return (nr_spirv){words, count};
}

/* The host adds only to what lies before the first function. */
static bool has_functions_of(const VkShaderModuleCreateInfo *module, nr_spirv original)
{
    size_t first = HEADER_WORDS;
    while (first < original.count && (original.words[first] & 0xffff) != OP_FUNCTION)
        first += original.words[first] >> 16;
    size_t bytes = (original.count - first) * sizeof(uint32_t);
    return bytes < module->codeSize &&
           memcmp((const char *)module->pCode + module->codeSize - bytes, original.words + first, bytes) == 0;
}

/* The caller frees it. It has no words if the module is not one of fragments. */
static nr_spirv twin_of(const VkShaderModuleCreateInfo *module)
{
    nr_spirv twin = {0};
    glob_t twins;
    if (glob(TWINS "/*/*.spv", 0, NULL, &twins))
        complain(TWINS " has no shaders");
    for (size_t i = 0; i < twins.gl_pathc && !twin.words; i++) {
        char original[4096];
        snprintf(original, sizeof original, NR_SPIRV "%s", twins.gl_pathv[i] + strlen(TWINS));
        if (has_functions_of(module, read_spirv(original)))
            twin = nr_spirv_strict(read_spirv(twins.gl_pathv[i]),
                                   (nr_float_controls){.keeps_signs = NR_HALVES | NR_FLOATS});
    }
    globfree(&twins);
    return twin;
}

REPLACE(VkResult, vkCreateShaderModule)
(VkDevice device, const VkShaderModuleCreateInfo *asked, const VkAllocationCallbacks *allocator,
 VkShaderModule *module)
{
    nr_spirv twin = is_on() ? twin_of(asked) : (nr_spirv){0};
    const VkShaderModuleCreateInfo info = {asked->sType, .codeSize = twin.count * sizeof(uint32_t),
                                           .pCode = twin.words};
    VkResult result = real_vkCreateShaderModule(device, twin.words ? &info : asked, allocator, module);
    swapped = twin.words ? *module : VK_NULL_HANDLE;
    free(twin.words);
    return result;
}

/* A twin needs no size of subgroup, and has the chip as one more constant. Other shaders with matrices assume
 * no layout, so they get lavapipe's own subgroups and shape. */
REPLACE(VkResult, vkCreateComputePipelines)
(VkDevice device, VkPipelineCache cache, uint32_t count, const VkComputePipelineCreateInfo *asked,
 const VkAllocationCallbacks *allocator, VkPipeline *pipelines)
{
    if (!is_on() || !(asked->stage.flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT))
        return real_vkCreateComputePipelines(device, cache, count, asked, allocator, pipelines);
    uint32_t constants[ID_COUNT + 1] = {[ID_COUNT] = chip()};
    VkSpecializationMapEntry entries[ID_COUNT + 1];
    memcpy(constants, asked->stage.pSpecializationInfo->pData, ID_COUNT * sizeof *constants);
    for (uint32_t id = 0; id <= ID_COUNT; id++)
        entries[id] = (VkSpecializationMapEntry){id, id * sizeof *constants, sizeof *constants};
    VkComputePipelineCreateInfo info = *asked;
    info.stage.pNext = NULL;
    if (asked->stage.module == swapped) {
        info.stage.flags = 0;
    } else {
        constants[ID_THREADS] = constants[ID_WARPS] * LAVAPIPE_SIDE;
        constants[ID_WARP_SIZE] = constants[ID_MATRIX_ROWS] = constants[ID_MATRIX_COLUMNS] =
            constants[ID_MATRIX_DEPTH] = LAVAPIPE_SIDE;
    }
    info.stage.pSpecializationInfo =
        &(VkSpecializationInfo){ID_COUNT + 1, entries, sizeof constants, constants};
    return real_vkCreateComputePipelines(device, cache, 1, &info, allocator, pipelines);
}

const hook chip_hooks[] = {HOOK(vkGetPhysicalDeviceProperties2),
                           HOOK(vkEnumerateDeviceExtensionProperties),
                           HOOK(vkGetPhysicalDeviceFeatures2),
                           HOOK(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR),
                           HOOK(vkCreateDevice),
                           HOOK(vkCreateShaderModule),
                           HOOK(vkCreateComputePipelines),
                           {0}};

#else
const hook chip_hooks[] = {{0}};
#endif
