#include "engine/vulkan/device.h"

#include "base/numbers.h"
#include "base/util.h"
#include "engine/vulkan/advice.h"
#include "engine/vulkan/buffers.h"
#include "engine/vulkan/commands.h"
#include "engine/vulkan/pipelines.h"

#include <stdio.h>
#include <stdlib.h>

static void open_lanes(nr_vulkan_calls *calls, nr_vulkan_device *device)
{
    const VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                            .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo timeline = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    for (uint32_t i = 0; i < NR_LANE_COUNT; i++) {
        /* With two queues, a download follows its work. On the other it would hold up the next upload. */
        vkGetDeviceQueue(device->handle, device->traits.family, i % device->traits.queue_count,
                         &device->lanes[i].queue);
        NR_VULKAN(calls, vkCreateSemaphore, device->handle, &timeline, NULL, &device->lanes[i].timeline);
    }
    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          .queueFamilyIndex = device->traits.family};
    NR_VULKAN(calls, vkCreateCommandPool, device->handle, &pool, NULL, &device->pool);
}

static void upload_inverses(nr_vulkan_calls *calls, nr_vulkan_device *device)
{
    enum { POSITIVE_HALVES = 1 << 15 };
    uint16_t(*pairs)[2] = malloc(POSITIVE_HALVES * sizeof *pairs);
    if (!pairs) {
        calls->status = nr_fail_memory(calls->error, "a table");
        return;
    }
    for (uint32_t bits = 0; bits < POSITIVE_HALVES; bits++) {
        float x = nr_half_to_float((uint16_t)bits);
        pairs[bits][0] = nr_float_to_half(1 / x);
        pairs[bits][1] = nr_float_to_half(1 / sqrtf(x));
    }
    nr_vulkan_allocate(calls, device, NR_ON_DEVICE, POSITIVE_HALVES * sizeof *pairs, &device->inverses);
    nr_vulkan_copy(calls, device, &device->inverses, 0, pairs, POSITIVE_HALVES * sizeof *pairs, NR_TO_DEVICE);
    free(pairs);
}

/* The test of the instructions passes only in the layout that the driver has. RDNA 3's comes last, since its
 * shader names elements that the others' matrices lack. */
static void find_lane_layout(nr_vulkan_calls *calls, nr_vulkan_device *device)
{
    static const uint32_t order[LAYOUT_COUNT] = {LAYOUT_NVIDIA, LAYOUT_RDNA4, LAYOUT_RDNA3};
    nr_error findings = {""};
    for (const uint32_t *layout = order; layout < order + LAYOUT_COUNT; layout++) {
        if (!(device->traits.layouts[device->path] >> *layout & 1))
            continue;
        device->lane_layout = *layout;
        if (nr_vulkan_build_pipeline(calls, device, VK_NULL_HANDLE, NR_KERNEL_instructions))
            return;
        nr_error why, earlier = findings;
        int status = nr_vulkan_backend.test_instructions(device, NULL, &why);
        if (status != -ENODEV) {
            calls->status = status ? nr_fail(calls->error, status, "%s", why.message) : 0;
            return;
        }
        nr_error_set(&findings, "%s%sas %s, %s", earlier.message, *earlier.message ? "; " : "",
                     nr_vulkan_layout_names[*layout], why.message);
    }
    calls->status =
        nr_fail(calls->error, -ENODEV,
                "the %s kernels know no lane layout that fits %s (%s); try another driver, and report this",
                nr_vulkan_path_names[device->path], device->traits.properties.deviceName, findings.message);
}

int nr_vulkan_open(const nr_device_options *options, nr_device_info *info, void **result, nr_error *error)
{
    const char *const *names = nr_vulkan_path_names;
    nr_vulkan_device *device = *result = calloc(1, sizeof *device);
    if (!device)
        return nr_fail_memory(error, "the device");
    while (device->path < NR_PATH_EXACT && strcmp(options->kernels, names[device->path]) != 0)
        device->path++;
    *info =
        (nr_device_info){NR_BACKEND_VULKAN, options->precision, .kernels = names[device->path],
                         .in_flight = NR_MAX_IN_FLIGHT, .convolves_halves = device->path != NR_PATH_EXACT};

    int status = nr_vulkan_hold_instance(&device->instance, error);
    if (status)
        return -ENODEV;
    status = nr_vulkan_find(device->instance, options->device, &device->traits, error);
    if (!status)
        status = nr_vulkan_create_device(&device->traits, device->path, &device->handle, error);
    if (status)
        return status;
    snprintf(info->name, sizeof info->name, "%.127s", device->traits.properties.deviceName);
    info->software = device->traits.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    if (device->traits.imports_descriptors) {
        info->uuid = nr_uuid_of(device->traits.uuid);
        info->driver_uuid = nr_uuid_of(device->traits.driver_uuid);
    }

    nr_vulkan_calls calls = {0, error};
    open_lanes(&calls, device);
    nr_vulkan_open_staging(&calls, device);
    nr_vulkan_make_pipeline_layout(&calls, device);
    if (nr_vulkan_has_fragments(device))
        find_lane_layout(&calls, device);
    if (!calls.status && device->path == NR_PATH_EXACT)
        upload_inverses(&calls, device);
    if (!calls.status)
        nr_vulkan_explain_speed(device, &info->warning);
    return calls.status;
}

void nr_vulkan_close(void *state)
{
    nr_vulkan_device *device = state;
    if (device && device->handle) {
        nr_vulkan_settle(device);
        nr_vulkan_free(device, &device->inverses);
        nr_vulkan_free(device, &device->staging);
        for (nr_kernel id = 0; id < NR_KERNEL_COUNT; id++)
            vkDestroyPipeline(device->handle, device->pipelines[id], NULL);
        vkDestroyPipelineLayout(device->handle, device->layout, NULL);
        vkDestroyCommandPool(device->handle, device->pool, NULL);
        for (nr_lane_id id = 0; id < NR_LANE_COUNT; id++)
            vkDestroySemaphore(device->handle, device->lanes[id].timeline, NULL);
        vkDestroyDevice(device->handle, NULL);
    }
    if (device && device->instance)
        nr_vulkan_release_instance();
    free(device);
}

void nr_vulkan_cancel(void *device)
{
    ((nr_vulkan_device *)device)->cancelled = true;
}

nr_vulkan_calls nr_vulkan_begin(const nr_vulkan_device *device, nr_error *error)
{
    return (nr_vulkan_calls){device->cancelled ? nr_fail(error, -ECANCELED, "the work was cancelled") : 0,
                             error};
}
