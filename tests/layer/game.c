/* A game with no window, which takes orders on stdin, a line each, and answers on stdout.
 *
 * "open WINDOW WIDTH HEIGHT FORMAT SPACE" makes a swapchain, in place of the window's last.
 *
 * "present" is followed by each window's pixels, and presents them all at once. It answers with the VkResult
 * on a line, and the pixels as they were shown.
 *
 * "time FRAMES COPIES" presents window 0, and answers with a frame's median milliseconds. With COPIES 1 it
 * makes the layer's two copies itself, to the host and back.
 *
 * "heap" answers with the bytes that malloc has given out. */
#include "base/statistics.h"
#include "base/util.h"

#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

enum { MOST_WINDOWS = 4, MOST_FRAMES = 1000 };

typedef struct host_buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    void *pixels;
} host_buffer;

typedef struct window {
    VkSurfaceKHR surface;
    VkSwapchainKHR swapchain;
    VkExtent2D size;
    size_t bytes;
    VkImage image;
    VkSemaphore drawn;
    host_buffer in, out;
} window;

static FILE *answers;
static VkInstance instance;
static VkPhysicalDevice physical;
static VkDevice device;
static VkQueue queue;
static VkCommandPool pool;
static VkFence acquired;
static window windows[MOST_WINDOWS];
static uint32_t window_count;

#define MUST(condition) must(condition, #condition)
#define DO(call) must((call) == VK_SUCCESS, #call)

static void must(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "game: failed: %s\n", what);
    exit(1);
}

static void start(void)
{
    const char *const of_instance[] = {"VK_KHR_surface", "VK_EXT_headless_surface",
                                       "VK_EXT_swapchain_colorspace"};
    const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo instance_info = {
        VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application,
        .enabledExtensionCount = NR_COUNT(of_instance), .ppEnabledExtensionNames = of_instance};
    DO(vkCreateInstance(&instance_info, NULL, &instance));
    MUST(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical) >= VK_SUCCESS);

    const VkDeviceQueueCreateInfo queues = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                            .pQueuePriorities = &(float){1}};
    const VkDeviceCreateInfo device_info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                                            .pQueueCreateInfos = &queues, .enabledExtensionCount = 1,
                                            .ppEnabledExtensionNames = &(const char *){"VK_KHR_swapchain"}};
    DO(vkCreateDevice(physical, &device_info, NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
    DO(vkCreateCommandPool(device, &(VkCommandPoolCreateInfo){VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO},
                           NULL, &pool));
    DO(vkCreateFence(device, &(VkFenceCreateInfo){VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, NULL, &acquired));
}

/* Lavapipe has one type of memory. */
static host_buffer make_buffer(size_t bytes)
{
    host_buffer made;
    const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes,
                                     .usage =
                                         VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    DO(vkCreateBuffer(device, &info, NULL, &made.handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, made.handle, &needs);
    const VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size};
    DO(vkAllocateMemory(device, &allocation, NULL, &made.memory));
    DO(vkBindBufferMemory(device, made.handle, made.memory, 0));
    DO(vkMapMemory(device, made.memory, 0, VK_WHOLE_SIZE, 0, &made.pixels));
    memset(made.pixels, 1, bytes);
    return made;
}

static void drop_swapchain(const window *old)
{
    vkDestroySwapchainKHR(device, old->swapchain, NULL);
    vkDestroySemaphore(device, old->drawn, NULL);
    for (int i = 0; i < 2; i++) {
        const host_buffer *buffer = i ? &old->out : &old->in;
        vkDestroyBuffer(device, buffer->handle, NULL);
        vkFreeMemory(device, buffer->memory, NULL);
    }
}

static void acquire(const window *each)
{
    DO(vkAcquireNextImageKHR(device, each->swapchain, UINT64_MAX, VK_NULL_HANDLE, acquired, &(uint32_t){0}));
    DO(vkWaitForFences(device, 1, &acquired, VK_TRUE, UINT64_MAX));
    DO(vkResetFences(device, 1, &acquired));
}

static void open_window(window *each, VkExtent2D size, VkFormat format, VkColorSpaceKHR space)
{
    const VkHeadlessSurfaceCreateInfoEXT headless = {VK_STRUCTURE_TYPE_HEADLESS_SURFACE_CREATE_INFO_EXT};
    if (!each->surface)
        DO(vkCreateHeadlessSurfaceEXT(instance, &headless, NULL, &each->surface));
    const window old = *each;
    const VkSwapchainCreateInfoKHR info = {VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                                           .surface = each->surface,
                                           .minImageCount = 1,
                                           .imageFormat = format,
                                           .imageColorSpace = space,
                                           .imageExtent = size,
                                           .imageArrayLayers = 1,
                                           .imageUsage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                                         VK_IMAGE_USAGE_TRANSFER_DST_BIT,
                                           .preTransform = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR,
                                           .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                                           .presentMode = VK_PRESENT_MODE_FIFO_KHR,
                                           .oldSwapchain = old.swapchain};
    DO(vkCreateSwapchainKHR(device, &info, NULL, &each->swapchain));
    drop_swapchain(&old);

    uint32_t count;
    DO(vkGetSwapchainImagesKHR(device, each->swapchain, &count, NULL));
    MUST(count == 1);
    DO(vkGetSwapchainImagesKHR(device, each->swapchain, &count, &each->image));
    DO(vkCreateSemaphore(device, &(VkSemaphoreCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO}, NULL,
                         &each->drawn));
    bool is_wide = format == VK_FORMAT_R16G16B16A16_SFLOAT || format == VK_FORMAT_R16G16B16A16_UNORM;
    each->size = size;
    each->bytes = (size_t)size.width * size.height * (is_wide ? 8 : 4);
    each->in = make_buffer(each->bytes);
    each->out = make_buffer(each->bytes);
    acquire(each);
}

static void change_layout(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to)
{
    const VkImageMemoryBarrier barrier = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                          NULL,
                                          VK_ACCESS_MEMORY_WRITE_BIT,
                                          VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                          from,
                                          to,
                                          VK_QUEUE_FAMILY_IGNORED,
                                          VK_QUEUE_FAMILY_IGNORED,
                                          image,
                                          {VK_IMAGE_ASPECT_COLOR_BIT, .levelCount = 1, .layerCount = 1}};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                         0, NULL, 0, NULL, 1, &barrier);
}

typedef enum work { KEEP, DRAW, READ } work;

/* All but READ leave the image to be presented. The caller frees the commands once they have run. */
static VkCommandBuffer submit(const window *each, work what)
{
    VkCommandBuffer commands;
    const VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool,
                                             VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    DO(vkAllocateCommandBuffers(device, &one, &commands));
    DO(vkBeginCommandBuffer(commands,
                            &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    VkImage image = each->image;
    const VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL, presentable = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR;
    const VkBufferImageCopy whole = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, .layerCount = 1},
                                     .imageExtent = {each->size.width, each->size.height, 1}};
    change_layout(commands, image, what == READ ? presentable : VK_IMAGE_LAYOUT_UNDEFINED, general);
    if (what == DRAW)
        vkCmdCopyBufferToImage(commands, each->in.handle, image, general, 1, &whole);
    if (what == READ)
        vkCmdCopyImageToBuffer(commands, image, general, each->out.handle, 1, &whole);
    change_layout(commands, image, general, presentable);
    DO(vkEndCommandBuffer(commands));
    const VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                               .pCommandBuffers = &commands, .signalSemaphoreCount = what != READ,
                               .pSignalSemaphores = &each->drawn};
    DO(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
    return commands;
}

static void read_back(const window *each)
{
    VkCommandBuffer commands = submit(each, READ);
    DO(vkQueueWaitIdle(queue));
    vkFreeCommandBuffers(device, pool, 1, &commands);
}

/* A swapchain has one image, which comes back at once and still holds what was shown. */
static VkResult present(uint32_t count, work what)
{
    VkCommandBuffer commands[MOST_WINDOWS];
    VkSwapchainKHR swapchains[MOST_WINDOWS];
    VkSemaphore drawn[MOST_WINDOWS];
    uint32_t indices[MOST_WINDOWS] = {0};
    for (uint32_t i = 0; i < count; i++) {
        commands[i] = submit(&windows[i], what);
        swapchains[i] = windows[i].swapchain;
        drawn[i] = windows[i].drawn;
    }
    const VkPresentInfoKHR info = {
        VK_STRUCTURE_TYPE_PRESENT_INFO_KHR, NULL, count, drawn, count, swapchains, indices};
    VkResult result = vkQueuePresentKHR(queue, &info);
    DO(vkQueueWaitIdle(queue));
    vkFreeCommandBuffers(device, pool, count, commands);
    for (uint32_t i = 0; i < count; i++)
        acquire(&windows[i]);
    return result;
}

static void show_frames(void)
{
    for (window *each = windows; each < windows + window_count; each++)
        MUST(fread(each->in.pixels, each->bytes, 1, stdin) == 1);
    fprintf(answers, "%d\n", present(window_count, DRAW));
    for (const window *each = windows; each < windows + window_count; each++) {
        read_back(each);
        fwrite(each->out.pixels, each->bytes, 1, answers);
    }
}

/* Returns the seconds of the copy between its buffers. That stands for the pass-through device: without it
 * the way back would read unchanged bytes from a warm cache, as no real frame does. */
static double pass_through(const window *each)
{
    read_back(each);
    double start = nr_now();
    memcpy(each->in.pixels, each->out.pixels, each->bytes);
    return nr_now() - start;
}

static void time_frames(uint32_t frames, bool copies)
{
    double times[MOST_FRAMES];
    MUST(frames <= MOST_FRAMES);
    DO(present(1, DRAW));
    for (uint32_t i = 0; i < frames; i++) {
        double start = nr_now();
        if (copies)
            start += pass_through(windows);
        DO(present(1, copies ? DRAW : KEEP));
        times[i] = 1e3 * (nr_now() - start);
    }
    fprintf(answers, "%f\n", nr_quantile(times, frames, 0.5));
}

static void obey(char *line)
{
    const char *order = strsep(&line, " \n");
    uint32_t values[5];
    for (size_t i = 0; i < NR_COUNT(values); i++)
        values[i] = line ? (uint32_t)strtoul(line, &line, 10) : 0;
    if (strcmp(order, "open") == 0) {
        MUST(values[0] <= window_count && values[0] < MOST_WINDOWS);
        window_count += values[0] == window_count;
        open_window(&windows[values[0]], (VkExtent2D){values[1], values[2]}, values[3], values[4]);
    } else if (strcmp(order, "present") == 0) {
        show_frames();
    } else if (strcmp(order, "time") == 0) {
        time_frames(values[0], values[1]);
    } else {
        MUST(strcmp(order, "heap") == 0);
        fprintf(answers, "%zu\n", mallinfo2().uordblks + mallinfo2().hblkhd);
    }
}

int main(void)
{
    /* The validation layer writes to stdout. */
    MUST((answers = fdopen(dup(STDOUT_FILENO), "w")) && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0);
    start();
    for (char line[256]; fgets(line, sizeof line, stdin); fflush(answers))
        obey(line);
    for (const window *each = windows; each < windows + window_count; each++) {
        drop_swapchain(each);
        vkDestroySurfaceKHR(instance, each->surface, NULL);
    }
    vkDestroyFence(device, acquired, NULL);
    vkDestroyCommandPool(device, pool, NULL);
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
    return 0;
}
