#include "clients/layer/handover.h"

#include "base/util.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* One place for frames, and one for results. */
enum { MOST_IMPORTS = 2 };

#define HOST_PAGES VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT

typedef struct buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    void *mapped;
} buffer;

/* The frames' way, or the results'. */
typedef struct direction {
    uint8_t *shared;
    const buffer *current; /* the import of `shared`, or else `staging` */
    buffer staging;
} direction;

struct nr_handover {
    const nr_device *device;
    const nr_image_format *format;
    uint8_t *shared;
    size_t shared_bytes;
    bool may_import;
    buffer imports[MOST_IMPORTS];
    direction in, out;
    const nr_export *exported; /* in place of all those, or NULL */
};

static void drop_buffer(const nr_device *device, buffer *dropped)
{
    device->DestroyBuffer(device->handle, dropped->handle, NULL);
    device->FreeMemory(device->handle, dropped->memory, NULL);
    *dropped = (buffer){0};
}

/* Cached if there is such, since the host reads other memory a hundred times slower. */
static bool choose_type(const nr_device *device, uint32_t allowed, uint32_t *type)
{
    const VkMemoryPropertyFlags needed =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    return nr_choose_memory_type(device, allowed, needed | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, type) ||
           nr_choose_memory_type(device, allowed, needed, type);
}

/* On `pages`, or with none on memory of its own. */
static bool make_buffer(const nr_device *device, VkDeviceSize bytes, void *pages, buffer *made)
{
    const VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                       .handleTypes = HOST_PAGES};
    const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, pages ? &external : NULL,
                                     .size = bytes, .usage = NR_BUFFER_USAGE};
    VkMemoryHostPointerPropertiesEXT host = {VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT,
                                             .memoryTypeBits = ~0U};
    VkBuffer handle;
    if ((pages && device->GetMemoryHostPointerPropertiesEXT(device->handle, HOST_PAGES, pages, &host)) ||
        device->CreateBuffer(device->handle, &info, NULL, &handle))
        return false;
    *made = (buffer){handle, .mapped = pages};

    VkMemoryRequirements needs;
    device->GetBufferMemoryRequirements(device->handle, handle, &needs);
    const VkImportMemoryHostPointerInfoEXT import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
                                                     .handleType = HOST_PAGES, .pHostPointer = pages};
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, pages ? &import : NULL,
                                       pages ? bytes : needs.size};
    VkDeviceMemory memory;
    if (needs.size <= allocation.allocationSize &&
        choose_type(device, needs.memoryTypeBits & host.memoryTypeBits, &allocation.memoryTypeIndex) &&
        !device->AllocateMemory(device->handle, &allocation, NULL, &memory))
        made->memory = memory;
    if (made->memory && !device->BindBufferMemory(device->handle, handle, made->memory, 0) &&
        (pages || !device->MapMemory(device->handle, made->memory, 0, VK_WHOLE_SIZE, 0, &made->mapped)))
        return true;
    drop_buffer(device, made);
    return false;
}

/* Only the places in use are imported, since that pins them, and most of a session's memory is for guides. */
static const buffer *import_of(nr_handover *handover, size_t offset)
{
    uint8_t *pages = handover->shared + offset;
    buffer *each = handover->imports;
    while (each->mapped && each->mapped != pages)
        if (++each == handover->imports + MOST_IMPORTS)
            return NULL;
    if (!each->mapped && handover->may_import) {
        size_t alignment = handover->device->import_alignment;
        size_t bytes = nr_round_up(handover->format->image_bytes, alignment);
        handover->may_import = (uintptr_t)pages % alignment == 0 &&
                               bytes <= handover->shared_bytes - offset &&
                               make_buffer(handover->device, bytes, pages, each);
    }
    return each->mapped ? each : NULL;
}

static bool move_to(nr_handover *handover, direction *way, uint64_t offset)
{
    if (offset > handover->shared_bytes || handover->format->sent_bytes > handover->shared_bytes - offset)
        return false;
    way->shared = handover->shared + offset;
    if ((way->current = import_of(handover, offset)))
        return true;
    way->current = &way->staging;
    return way->staging.mapped ||
           make_buffer(handover->device, handover->format->image_bytes, NULL, &way->staging);
}

nr_handover *nr_handover_open(const nr_device *device, const nr_image_format *format,
                              const nr_export *exported, const nr_play_message *ready, int descriptor)
{
    struct stat file = {0};
    bool has_memory = ready->on_gpu ? exported->buffer != VK_NULL_HANDLE : fstat(descriptor, &file) == 0;
    nr_handover *handover = has_memory ? calloc(1, sizeof *handover) : NULL;
    if (!handover)
        return NULL;
    if (ready->on_gpu) {
        *handover = (nr_handover){device, format, .exported = exported};
        return handover;
    }
    void *shared = mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    *handover = (nr_handover){device, format, shared == MAP_FAILED ? NULL : shared, (size_t)file.st_size,
                              device->import_alignment && format->image_bytes == format->sent_bytes};
    if (handover->shared && move_to(handover, &handover->in, ready->in))
        return handover;
    nr_handover_close(handover);
    return NULL;
}

void nr_handover_close(nr_handover *handover)
{
    if (!handover)
        return;
    for (size_t i = 0; i < MOST_IMPORTS; i++)
        drop_buffer(handover->device, &handover->imports[i]);
    drop_buffer(handover->device, &handover->in.staging);
    drop_buffer(handover->device, &handover->out.staging);
    if (handover->shared)
        munmap(handover->shared, handover->shared_bytes);
    free(handover);
}

nr_pixels nr_handover_in(const nr_handover *handover)
{
    const nr_export *exported = handover->exported;
    return exported ? (nr_pixels){exported->buffer, 0, handover->format->image_bytes, true}
                    : (nr_pixels){handover->in.current->handle};
}

nr_pixels nr_handover_out(const nr_handover *handover)
{
    const nr_export *exported = handover->exported;
    return exported
               ? (nr_pixels){exported->buffer, exported->described.out, handover->format->image_bytes, true}
               : (nr_pixels){handover->out.current->handle};
}

void nr_handover_send(nr_handover *handover)
{
    if (!handover->exported)
        handover->format->to_server(handover->in.shared, handover->in.current->mapped,
                                    handover->format->pixels);
}

bool nr_handover_receive(nr_handover *handover, const nr_play_message *picture)
{
    if (handover->exported)
        return true;
    if (!move_to(handover, &handover->out, picture->out) || !move_to(handover, &handover->in, picture->in))
        return false;
    handover->format->from_server(handover->out.current->mapped, handover->out.shared,
                                  handover->format->pixels);
    return true;
}
