#include "engine/vulkan/pipelines.h"

#include "base/util.h"
#include "engine/vulkan/cache.h"
#include "engine/vulkan/shaders.h"
#include "shaders/common/convolution.h"

#include <stdio.h>
#include <stdlib.h>

const char *const nr_vulkan_layout_names[LAYOUT_COUNT] = {
    [LAYOUT_NVIDIA] = "nvidia", [LAYOUT_RDNA3] = "rdna3", [LAYOUT_RDNA4] = "rdna4"};

enum {
    PIXEL_WARPS = PIXEL_COLUMNS * PIXEL_ROWS / PLAIN_WARP,
    CONVOLVING_WARPS = CONVOLVING_THREADS / PLAIN_WARP
};

#define RECIPE(kernel, ...) [NR_KERNEL_##kernel] = {#kernel, __VA_ARGS__}

static const struct recipe {
    const char *name, *shader;
    uint32_t warps, form;
} recipes[NR_KERNEL_COUNT] = {
    RECIPE(pre, "pre", 1),
    RECIPE(post, "post", 1),
    RECIPE(window32, "window", 1),
    RECIPE(window64, "window", 2),
    RECIPE(window128, "window", 4),
    RECIPE(window256, "window", MOST_WARPS),
    RECIPE(split_paths, "split_paths", WIDE_WARPS),
    RECIPE(split_attention, "split_attention", WIDE_WARPS),
    RECIPE(product, "product", WIDE_WARPS, FORM_TENSOR),
    RECIPE(global_hidden, "product", WIDE_WARPS, FORM_HIDDEN),
    RECIPE(global_qkv, "product", WIDE_WARPS, FORM_QKV),
    RECIPE(global_attention, "global_attention", WIDE_WARPS),
    RECIPE(merge, "merge", 1),
    RECIPE(unpack, "unpack", PIXEL_WARPS),
    RECIPE(reproject, "reproject", PIXEL_WARPS),
    RECIPE(features, "features", PIXEL_WARPS),
    RECIPE(compose, "compose", PIXEL_WARPS),
    RECIPE(pack, "pack", PIXEL_WARPS),
    RECIPE(search, "search", PIXEL_WARPS),
    RECIPE(analysis, "analysis", PIXEL_WARPS),
    RECIPE(conditioning, "conditioning", PIXEL_WARPS),
    RECIPE(finishing, "finishing", PIXEL_WARPS),
    RECIPE(interpolation, "interpolation", PIXEL_WARPS),
    RECIPE(tracking, "tracking", PIXEL_WARPS),
    RECIPE(refinement, "refinement", PIXEL_WARPS),
    RECIPE(overlap, "overlap", PIXEL_WARPS),
    RECIPE(convolve16, "convolve", CONVOLVING_WARPS, 1),
    RECIPE(convolve32, "convolve", CONVOLVING_WARPS, 2),
    RECIPE(convolve_exact, "convolve", CONVOLVING_WARPS, 1),
    RECIPE(instructions, "instructions", 1),
};

const char *nr_vulkan_kernel_name(nr_kernel kernel)
{
    return recipes[kernel].name;
}

nr_grid nr_vulkan_grid(const nr_launch *launch)
{
    const launch_arguments *all = &launch->arguments;
    int groups = all->target.groups;
    if (nr_kernel_convolves(launch->kernel))
        return nr_convolution_grid(launch);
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

/* Kernels with no product take their shaders from the plain set. */
static bool uses_matrices(const nr_vulkan_device *device, nr_kernel kernel)
{
    return device->path <= NR_PATH_MATRIX &&
           (kernel < NR_KERNEL_merge || nr_kernel_convolves(kernel) || kernel == NR_KERNEL_instructions);
}

static bool uses_fragments(const nr_vulkan_device *device, nr_kernel kernel)
{
    return uses_matrices(device, kernel) && nr_vulkan_has_fragments(device) && !nr_kernel_convolves(kernel);
}

static nr_spirv choose_shader(const nr_vulkan_device *device, nr_kernel kernel)
{
    const char *name = recipes[kernel].shader;
    char variant[32];
    if (nr_kernel_runs_passes(kernel) && !nr_kernel_convolves(kernel))
        return nr_vulkan_shader("pixels", name);
    if (uses_fragments(device, kernel)) {
        snprintf(variant, sizeof variant, "%s_%s", nr_vulkan_path_names[device->path],
                 nr_vulkan_layout_names[device->lane_layout]);
        return nr_vulkan_shader(variant, kernel == NR_KERNEL_window32 ? "narrow" : name);
    }
    bool rolled =
        device->path == NR_PATH_EXACT || device->traits.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    snprintf(variant, sizeof variant, "%s%s", uses_matrices(device, kernel) ? "matrix" : "plain",
             rolled ? "_rolled" : "");
    return nr_vulkan_shader(variant, name);
}

static VkShaderModule make_module(nr_vulkan_calls *calls, const nr_vulkan_device *device, nr_kernel kernel)
{
    /* Only fragments compute in halves. */
    nr_float_controls controls = device->traits.controls;
    if (!uses_fragments(device, kernel))
        controls.keeps_subnormals = 0;
    nr_spirv strict = nr_spirv_strict(choose_shader(device, kernel), controls);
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

int nr_vulkan_build_pipeline(nr_vulkan_calls *calls, nr_vulkan_device *device, VkPipelineCache cache,
                             nr_kernel kernel)
{
    const struct recipe *recipe = &recipes[kernel];
    const nr_matrix_shape *shape = &device->traits.matrices;
    bool matrices = uses_matrices(device, kernel);
    uint32_t warp_size = matrices ? shape->warp_size : PLAIN_WARP;
    const uint32_t constants[ID_COUNT] = {[ID_THREADS] = recipe->warps * warp_size,
                                          [ID_WARP_SIZE] = warp_size,
                                          [ID_EXACT] = device->path == NR_PATH_EXACT,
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
                  VK_SHADER_STAGE_COMPUTE_BIT, make_module(calls, device, kernel), "main",
                  &(VkSpecializationInfo){ID_COUNT, entries, sizeof constants, constants}},
        .layout = device->layout};
    vkDestroyPipeline(device->handle, device->pipelines[kernel], NULL);
    device->pipelines[kernel] = VK_NULL_HANDLE;
    NR_VULKAN(calls, vkCreateComputePipelines, device->handle, cache, 1, &info, NULL,
              &device->pipelines[kernel]);
    vkDestroyShaderModule(device->handle, info.stage.module, NULL);
    return calls->status;
}

void nr_vulkan_make_pipeline_layout(nr_vulkan_calls *calls, nr_vulkan_device *device)
{
    const VkPushConstantRange pushed = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(dispatch_arguments)};
    const VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .pushConstantRangeCount = 1, .pPushConstantRanges = &pushed};
    NR_VULKAN(calls, vkCreatePipelineLayout, device->handle, &layout, NULL, &device->layout);
}

void nr_vulkan_need_pipelines(nr_vulkan_calls *calls, nr_vulkan_device *device, nr_kernel_set wanted)
{
    for (nr_kernel kernel = 0; kernel < NR_KERNEL_COUNT; kernel++)
        if (device->pipelines[kernel])
            wanted &= ~nr_set_of(kernel);
    if (calls->status || !wanted)
        return;
    nr_pipeline_cache cache;
    nr_pipeline_cache_open(&cache, device, nr_vulkan_path_names[device->path]);
    for (nr_kernel kernel = 0; kernel < NR_KERNEL_COUNT && !calls->status; kernel++)
        if (wanted & nr_set_of(kernel))
            nr_vulkan_build_pipeline(calls, device, cache.handle, kernel);
    nr_pipeline_cache_close(&cache, device);
}
