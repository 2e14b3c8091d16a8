#include "engine/vulkan/pipelines.h"

#include "base/embed.h"
#include "base/util.h"
#include "engine/vulkan/cache.h"
#include "engine/vulkan/spirv.h"

#include <stdlib.h>

typedef struct embedded {
    const char *start, *end;
} embedded;

#define EMBED(path, name) NR_EMBED(nr_spirv_##path##_##name, NR_SPIRV "/" #path "/" #name ".spv")
#define EMBEDDED(path, name)                                     \
    {                                                            \
        nr_spirv_##path##_##name, nr_spirv_##path##_##name##_end \
    }

#define EMBED_PAIR(path, name) \
    EMBED(path, name);         \
    EMBED(path##_rolled, name)
#define PAIR(path, name)                                    \
    {                                                       \
        EMBEDDED(path, name), EMBEDDED(path##_rolled, name) \
    }

/* This defines an array of a shader's variants, as [matrices][rolled]. */
#ifdef NR_VULKAN_MATRICES
#define SHADER(name)          \
    EMBED_PAIR(plain, name);  \
    EMBED_PAIR(matrix, name); \
    static const embedded name##_shader[2][2] = {PAIR(plain, name), PAIR(matrix, name)}
#else
#define SHADER(name)         \
    EMBED_PAIR(plain, name); \
    static const embedded name##_shader[2][2] = {PAIR(plain, name)}
#endif

SHADER(pre);
SHADER(post);
SHADER(window);
SHADER(split_paths);
SHADER(split_attention);
SHADER(product);
SHADER(global_attention);
SHADER(instructions);
SHADER(merge);

#define PIXEL_SHADER(name) \
    EMBED(pixels, name);   \
    static const embedded name##_shader[2][2] = {{EMBEDDED(pixels, name), EMBEDDED(pixels, name)}}

PIXEL_SHADER(unpack);
PIXEL_SHADER(reproject);
PIXEL_SHADER(features);
PIXEL_SHADER(compose);
PIXEL_SHADER(pack);
PIXEL_SHADER(search);
PIXEL_SHADER(analysis);
PIXEL_SHADER(finishing);

enum { PIXEL_WARPS = PIXEL_COLUMNS * PIXEL_ROWS / PLAIN_WARP };

static const struct recipe {
    const embedded (*shader)[2];
    uint32_t warps, form;
} recipes[NR_KERNEL_COUNT] = {
    [NR_KERNEL_pre] = {pre_shader, 1},
    [NR_KERNEL_post] = {post_shader, 1},
    [NR_KERNEL_window32] = {window_shader, 1},
    [NR_KERNEL_window64] = {window_shader, 2},
    [NR_KERNEL_window128] = {window_shader, 4},
    [NR_KERNEL_window256] = {window_shader, MOST_WARPS},
    [NR_KERNEL_split_paths] = {split_paths_shader, WIDE_WARPS},
    [NR_KERNEL_split_attention] = {split_attention_shader, WIDE_WARPS},
    [NR_KERNEL_product] = {product_shader, WIDE_WARPS, FORM_TENSOR},
    [NR_KERNEL_global_hidden] = {product_shader, WIDE_WARPS, FORM_HIDDEN},
    [NR_KERNEL_global_qkv] = {product_shader, WIDE_WARPS, FORM_QKV},
    [NR_KERNEL_global_attention] = {global_attention_shader, WIDE_WARPS},
    [NR_KERNEL_merge] = {merge_shader, 1},
    [NR_KERNEL_unpack] = {unpack_shader, PIXEL_WARPS},
    [NR_KERNEL_reproject] = {reproject_shader, PIXEL_WARPS},
    [NR_KERNEL_features] = {features_shader, PIXEL_WARPS},
    [NR_KERNEL_compose] = {compose_shader, PIXEL_WARPS},
    [NR_KERNEL_pack] = {pack_shader, PIXEL_WARPS},
    [NR_KERNEL_search] = {search_shader, PIXEL_WARPS},
    [NR_KERNEL_analysis] = {analysis_shader, PIXEL_WARPS},
    [NR_KERNEL_finishing] = {finishing_shader, PIXEL_WARPS},
    [NR_KERNEL_instructions] = {instructions_shader, 1},
};

nr_grid nr_vulkan_grid(const nr_launch *launch)
{
    const launch_arguments *all = &launch->arguments;
    int groups = all->target.groups;
    switch (launch->kernel) {
    case NR_KERNEL_split_paths:
        return nr_product_grid(all, PAIR_TILES, groups, PATH_GROUPS * WIDE_WARPS);
    case NR_KERNEL_split_attention:
        return nr_window_grid(all, (uint32_t)groups / WIDE_WARPS);
    case NR_KERNEL_product:
        return nr_product_grid(all, PRODUCT_TILES, groups, WIDE_WARPS);
    case NR_KERNEL_global_hidden:
        return nr_product_grid(all, PRODUCT_TILES, groups, 2 * WIDE_WARPS);
    case NR_KERNEL_global_qkv:
        return nr_product_grid(all, PRODUCT_TILES, HEAD_GROUPS * groups, 2 * WIDE_WARPS);
    case NR_KERNEL_global_attention:
        return nr_product_grid(all, PAIR_TILES * WIDE_WARPS, groups, 1);
    case NR_KERNEL_merge:
        return nr_pixel_grid(all, (nr_size){TILE_SIDE, TILE_SIDE}, (uint32_t)groups);
    case NR_KERNEL_instructions:
        return nr_product_grid(all, 1, 1, 1);
    default:
        return launch->kernel <= NR_KERNEL_window256
                   ? nr_window_grid(all, 1)
                   : nr_pixel_grid(all, (nr_size){PIXEL_COLUMNS, PIXEL_ROWS}, 1);
    }
}

static VkShaderModule make_module(nr_vulkan_calls *calls, const nr_vulkan_device *device, embedded shader)
{
    const nr_spirv code = {(uint32_t *)shader.start, (size_t)(shader.end - shader.start) / sizeof(uint32_t)};
    nr_spirv strict = nr_spirv_strict(code, &device->traits);
    if (!strict.words)
        calls->status = nr_fail_memory(calls->error, "a shader");
    const VkShaderModuleCreateInfo info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = strict.count * sizeof(uint32_t),
                                           .pCode = strict.words};
    VkShaderModule module = VK_NULL_HANDLE;
    NR_VULKAN(calls, vkCreateShaderModule, device->handle, &info, NULL, &module);
    free(strict.words);
    return calls->status ? VK_NULL_HANDLE : module;
}

static void build(nr_vulkan_calls *calls, nr_vulkan_device *device, VkPipelineCache cache, nr_kernel kernel)
{
    const struct recipe *recipe = &recipes[kernel];
    const nr_matrix_shape *shape = &device->traits.matrices;
    bool matrices = device->path == NR_PATH_MATRIX && recipe->shader[1]->start;
    bool exact = device->path == NR_PATH_EXACT;
    bool rolled = exact || device->traits.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    uint32_t warp_size = matrices ? shape->warp_size : PLAIN_WARP;
    const uint32_t constants[ID_COUNT] = {[ID_THREADS] = recipe->warps * warp_size,
                                          [ID_WARP_SIZE] = warp_size,
                                          [ID_EXACT] = exact,
                                          [ID_MATRIX_ROWS] = shape->rows,
                                          [ID_MATRIX_COLUMNS] = shape->columns,
                                          [ID_MATRIX_DEPTH] = shape->depth,
                                          [ID_WARPS] = recipe->warps,
                                          [ID_FORM] = recipe->form};
    VkSpecializationMapEntry entries[ID_COUNT];
    for (uint32_t id = 0; id < ID_COUNT; id++)
        entries[id] = (VkSpecializationMapEntry){id, id * sizeof *constants, sizeof *constants};

    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, NULL, warp_size};
    const VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  matrices && shape->pinned ? &subgroups : NULL,
                  matrices ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0,
                  VK_SHADER_STAGE_COMPUTE_BIT, make_module(calls, device, recipe->shader[matrices][rolled]),
                  "main", &(VkSpecializationInfo){ID_COUNT, entries, sizeof constants, constants}},
        .layout = device->layout};
    NR_VULKAN(calls, vkCreateComputePipelines, device->handle, cache, 1, &info, NULL,
              &device->pipelines[kernel]);
    vkDestroyShaderModule(device->handle, info.stage.module, NULL);
}

void nr_vulkan_build_pipelines(nr_vulkan_calls *calls, nr_vulkan_device *device, const char *kernels)
{
    const VkPushConstantRange pushed = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(dispatch_arguments)};
    const VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .pushConstantRangeCount = 1, .pPushConstantRanges = &pushed};
    if (NR_VULKAN(calls, vkCreatePipelineLayout, device->handle, &layout, NULL, &device->layout))
        return;
    nr_pipeline_cache cache;
    nr_pipeline_cache_open(&cache, device, kernels);
    for (nr_kernel kernel = 0; kernel < NR_KERNEL_COUNT && !calls->status; kernel++)
        build(calls, device, cache.handle, kernel);
    nr_pipeline_cache_close(&cache, device);
}
