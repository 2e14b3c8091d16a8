#include "engine/frame/imported_memory.h"

#include "engine/network.h"

#include <inttypes.h>
#include <strings.h>
#include <sys/mman.h>

/* A plane keeps its stride on the device, where a misaligned load is fatal. */
enum { STRIDE_ALIGNMENT = 16 };

int nr_device_check_import(const nr_device *device, const nr_gpu_memory *exported, nr_error *error)
{
    const nr_device_info *info = &device->info;
    if (!*info->uuid.text)
        return nr_fail(error, -ENOENT, "%s imports no GPU memory", info->name);
    if (strcasecmp(exported->device.text, info->uuid.text) != 0)
        return nr_fail(error, -ENOENT, "the memory is of another GPU than %s", info->name);
    if (*info->driver_uuid.text && strcasecmp(exported->driver.text, info->driver_uuid.text) != 0)
        return nr_fail(error, -ENOENT, "the memory is of another driver than the one that runs %s",
                       info->name);
    return 0;
}

int nr_imported_memory_open(nr_imported_memory *imported, nr_device *device, const nr_gpu_memory *exported,
                            nr_error *error)
{
    if (nr_device_check_import(device, exported, error))
        return -ENOENT;
    void *start = mmap(NULL, exported->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return nr_fail_memory(error, "the GPU memory's addresses");
    *imported = (nr_imported_memory){device, device->backend->import(device->state, exported), start,
                                     exported->bytes};
    if (imported->state)
        return 0;
    nr_imported_memory_close(imported);
    return nr_fail(error, -EINVAL,
                   "the driver does not import the descriptor as %" PRIu64 " bytes of memory type %u",
                   exported->bytes, exported->type);
}

void nr_imported_memory_close(nr_imported_memory *imported)
{
    if (imported->state)
        imported->device->backend->release_import(imported->device->state, imported->state);
    if (imported->start)
        munmap(imported->start, imported->bytes);
    *imported = (nr_imported_memory){0};
}

static bool plane_suits(const nr_imported_memory *imported, const uint8_t *data, size_t stride,
                        size_t row_bytes, size_t rows, bool may_have_gaps)
{
    return !nr_imported_memory_holds(imported, data) ||
           (nr_imported_memory_holds(imported, data + (rows - 1) * stride + row_bytes - 1) &&
            (stride == row_bytes || (may_have_gaps && stride % STRIDE_ALIGNMENT == 0)));
}

static bool picture_suits(const nr_imported_memory *imported, const nr_picture *picture, bool may_have_gaps)
{
    bool suits = true;
    for (uint32_t i = 0; i < nr_format_planes(&picture->format); i++)
        suits &= plane_suits(imported, picture->data[i], picture->stride[i],
                             nr_format_row_bytes(&picture->format, picture->size, i),
                             nr_format_plane_size(&picture->format, picture->size, i).height, may_have_gaps);
    return suits;
}

int nr_imported_memory_check(const nr_imported_memory *imported, const nr_frame *frame,
                             const nr_picture *output, nr_error *error)
{
    bool suits = picture_suits(imported, &frame->colour, true) && picture_suits(imported, output, false);
    for (const nr_plane *guide = frame->guides; guide < frame->guides + NR_GUIDE_COUNT; guide++)
        suits &=
            !guide->data || plane_suits(imported, guide->data, guide->stride,
                                        nr_sample_bytes(guide->type) * guide->channels * guide->size.width,
                                        guide->size.height, true);
    if (!suits)
        return nr_fail(
            error, -EINVAL,
            "a plane in GPU memory must lie inside it, with no gaps or a stride that is a multiple of %d",
            STRIDE_ALIGNMENT);
    if (output->data[0] == frame->colour.data[0] && nr_imported_memory_holds(imported, output->data[0]))
        return nr_fail(error, -EINVAL, "an output in GPU memory cannot replace the colour");
    return 0;
}
