/* An engine whose frames, motion and depth stay on its GPU. It draws a fade, and reads one pixel back to
 * show. Build it with: cc engine.c $(pkg-config --cflags --libs nrclient vulkan) */
#define _POSIX_C_SOURCE 200809L
#include <nrclient.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

/* One buffer holds RGBA, motion as two halves, depth as a float, and the result. */
enum { WIDTH = 160, HEIGHT = 96, PLANE = 4 * WIDTH * HEIGHT };
enum { COLOUR = 0, MOTION = PLANE, DEPTH = 2 * PLANE, RESULT = 3 * PLANE, BYTES = 4 * PLANE };

#define OPAQUE VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT
#define SYNC_FILE VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_SYNC_FD_BIT
#define FUNCTION(name) ((PFN_##name)vkGetDeviceProcAddr(device, #name))
#define CHECK(call) check((call) == 0, #call)

static VkPhysicalDevice gpu;
static VkDevice device;
static VkQueue queue;
static VkCommandBuffer commands;
static VkSemaphore drawn; /* if the driver exports sync files */

static void check(bool succeeded, const char *call)
{
    if (!succeeded) {
        fprintf(stderr, "%s has failed. %s\n", call, nrc_error());
        exit(1);
    }
}

static void start_vulkan(void)
{
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};
    VkInstance instance;
    CHECK(vkCreateInstance(&info, NULL, &instance));
    vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu);
    check(gpu != NULL, "vkEnumeratePhysicalDevices");

    VkPhysicalDeviceExternalSemaphoreInfo wanted = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_SEMAPHORE_INFO,
                                                    NULL, SYNC_FILE};
    VkExternalSemaphoreProperties offered = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_PROPERTIES};
    vkGetPhysicalDeviceExternalSemaphoreProperties(gpu, &wanted, &offered);
    bool has_sync_files = offered.externalSemaphoreFeatures & VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT;

    const char *extensions[] = {"VK_KHR_external_memory_fd", "VK_KHR_external_semaphore_fd"};
    VkDeviceQueueCreateInfo first = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, 0, 1, &(float){1}};
    CHECK(vkCreateDevice(gpu,
                         &(VkDeviceCreateInfo){VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, NULL, 0, 1, &first, 0,
                                               NULL, 1 + has_sync_files, extensions, NULL},
                         NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
    VkCommandPool pool;
    VkCommandPoolCreateInfo reused = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                      VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, 0};
    CHECK(vkCreateCommandPool(device, &reused, NULL, &pool));
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool, 0, 1};
    CHECK(vkAllocateCommandBuffers(device, &one, &commands));
    VkExportSemaphoreCreateInfo exporting = {VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, NULL, SYNC_FILE};
    VkSemaphoreCreateInfo semaphore = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &exporting, 0};
    if (has_sync_files)
        CHECK(vkCreateSemaphore(device, &semaphore, NULL, &drawn));
}

/* On the GPU if it is to be `exported`, and otherwise where the host can read it. */
static VkBuffer make_buffer(VkDeviceSize bytes, VkDeviceMemory *memory, nrc_gpu_memory *exported)
{
    VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL,
                                                 OPAQUE};
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .pNext = exported ? &external : NULL,
                               .size = bytes,
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    CHECK(vkCreateBuffer(device, &info, NULL, &buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    VkPhysicalDeviceMemoryProperties all;
    vkGetPhysicalDeviceMemoryProperties(gpu, &all);
    VkFlags flag = exported ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT : VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1 && all.memoryTypes[type].propertyFlags & flag))
        type++;
    VkExportMemoryAllocateInfo exporting = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, NULL, OPAQUE};
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, exported ? &exporting : NULL,
                                       needs.size, type};
    CHECK(vkAllocateMemory(device, &allocation, NULL, memory));
    CHECK(vkBindBufferMemory(device, buffer, *memory, 0));
    if (exported) {
        exported->bytes = needs.size;
        exported->memory_type = type;
    }
    return buffer;
}

static VkBuffer share_buffer(nrc_session *session)
{
    nrc_gpu_memory exported = NRC_GPU_MEMORY_INIT;
    VkMemoryGetFdInfoKHR info = {.sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, .handleType = OPAQUE};
    VkBuffer buffer = make_buffer(BYTES, &info.memory, &exported);
    CHECK(FUNCTION(vkGetMemoryFdKHR)(device, &info, &exported.descriptor));
    VkPhysicalDeviceIDProperties identity = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    vkGetPhysicalDeviceProperties2(
        gpu, &(VkPhysicalDeviceProperties2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                            .pNext = &identity});
    memcpy(exported.device_uuid, identity.deviceUUID, VK_UUID_SIZE);
    memcpy(exported.driver_uuid, identity.driverUUID, VK_UUID_SIZE);

    /* After -ENOTSUP a real engine would go on with frames in the host's memory, as fade.c does. */
    CHECK(nrc_attach_gpu_memory(session, &exported));
    close(exported.descriptor);
    return buffer;
}

static void transfer_ownership(VkBuffer shared, uint32_t from, uint32_t to)
{
    VkAccessFlags access = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    VkBufferMemoryBarrier barrier = {
        VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER, NULL, access, access, from, to, shared, 0, BYTES};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL,
                         1, &barrier, 0, NULL);
}

static void begin(VkBuffer shared)
{
    CHECK(vkQueueWaitIdle(queue));
    CHECK(vkBeginCommandBuffer(
        commands, &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    transfer_ownership(shared, VK_QUEUE_FAMILY_EXTERNAL, 0);
}

/* Returns a sync file for the work. With no semaphore to `signal` it waits instead, and returns -1. */
static int submit(VkBuffer shared, VkSemaphore signal)
{
    transfer_ownership(shared, 0, VK_QUEUE_FAMILY_EXTERNAL);
    CHECK(vkEndCommandBuffer(commands));
    VkSubmitInfo work = {VK_STRUCTURE_TYPE_SUBMIT_INFO, NULL, 0, NULL, NULL, 1, &commands, !!signal, &signal};
    CHECK(vkQueueSubmit(queue, 1, &work, VK_NULL_HANDLE));
    VkSemaphoreGetFdInfoKHR info = {VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, NULL, signal, SYNC_FILE};
    int fence = -1;
    CHECK(signal ? FUNCTION(vkGetSemaphoreFdKHR)(device, &info, &fence) : vkQueueWaitIdle(queue));
    return fence;
}

int main(int argc, char **argv)
{
    nrc_options options = NRC_OPTIONS_INIT;
    options.server.address = argc > 1 ? argv[1] : "auto";
    options.width = WIDTH;
    options.height = HEIGHT;
    options.live = true;
    nrc_session *session;
    CHECK(nrc_open(&options, &session));
    start_vulkan();
    VkDeviceMemory memory;
    VkBuffer shared = share_buffer(session), shown = make_buffer(4, &memory, NULL);
    void *pixel;
    CHECK(vkMapMemory(device, memory, 0, 4, 0, &pixel));

    nrc_gpu_frame places = NRC_GPU_FRAME_INIT;
    places.colour = COLOUR;
    places.motion = MOTION;
    places.depth = DEPTH;
    places.output = RESULT;
    nrc_frame frame = NRC_FRAME_INIT;
    frame.gpu = &places;
    frame.motion.sample = "f16";
    frame.closest_depth = true;
    for (; frame.index < 3; frame.index++) {
        /* An engine copies its images here, with vkCmdCopyImageToBuffer. */
        begin(shared);
        vkCmdFillBuffer(commands, shared, COLOUR, PLANE, 0xff000000 + 0x101010 * (6 + frame.index));
        vkCmdFillBuffer(commands, shared, MOTION, PLANE, 0);
        vkCmdFillBuffer(commands, shared, DEPTH, PLANE, 0);
        places.fence = submit(shared, drawn);
        CHECK(nrc_process(session, &frame, &(nrc_result)NRC_RESULT_INIT));
        if (places.fence >= 0)
            close(places.fence);

        begin(shared);
        vkCmdCopyBuffer(commands, shared, shown, 1, &(VkBufferCopy){RESULT, 0, 4});
        VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                                   VK_ACCESS_HOST_READ_BIT};
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                             &to_host, 0, NULL, 0, NULL);
        submit(shared, VK_NULL_HANDLE);
        printf("frame %u: red %d\n", frame.index, *(const unsigned char *)pixel);
    }
    nrc_close(session);
    return 0;
}
