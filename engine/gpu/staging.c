#include "engine/gpu/staging.h"

#include "base/util.h"
#include "engine/engine.h"

enum { PLANE_ALIGNMENT = 16, CUT_FLAG_BYTES = sizeof(vec4) };

/* With no host memory it copies nothing. */
typedef struct packer {
    uint8_t *host;
    uint64_t device;
    size_t used;
} packer;

/* Returns where the plane will lie on the device, and sets its stride there. */
static memory add_plane(packer *all, const uint8_t *data, size_t *stride, size_t row_bytes, size_t rows)
{
    size_t offset = nr_round_up(all->used, PLANE_ALIGNMENT);
    all->used = offset + rows * row_bytes;
    if (all->host)
        nr_copy_rows(all->host + offset, row_bytes, data, *stride, row_bytes, rows);
    *stride = row_bytes;
    return nr_device_memory(all->device + offset);
}

static bool is_read(const frame_parameters *p, nr_guide guide, bool has_history)
{
    const guide_view *views[NR_GUIDE_COUNT] = {&p->motion, &p->depth, &p->mask, &p->confidence};
    return views[guide]->plane.type != SAMPLE_ABSENT && (has_history || guide == NR_MASK);
}

/* Returns the frame as it will lie on the device. */
static nr_frame add_frame(packer *all, const nr_submission *submission, bool has_history)
{
    nr_frame frame = submission->context->frame;
    nr_picture *colour = &frame.colour;
    for (uint32_t i = 0; i < nr_format_planes(&colour->format); i++)
        colour->data[i] = add_plane(all, colour->data[i], &colour->stride[i],
                                    nr_format_row_bytes(&colour->format, colour->size, i),
                                    nr_format_plane_size(&colour->format, colour->size, i).height);
    for (nr_guide guide = 0; guide < NR_GUIDE_COUNT; guide++) {
        nr_plane *plane = &frame.guides[guide];
        size_t row_bytes = plane->size.width * plane->channels * nr_sample_bytes(plane->type);
        plane->data = is_read(&submission->parameters, guide, has_history)
                          ? add_plane(all, plane->data, &plane->stride, row_bytes, plane->size.height)
                          : NULL;
    }
    return frame;
}

nr_traffic nr_traffic_of(const nr_submission *submission)
{
    packer now = {.used = sizeof(frame_parameters)}, later = now;
    if (submission->uploads)
        add_frame(&now, submission, submission->context->reads_guides);
    add_frame(&later, submission, true);
    const nr_picture *output = &submission->context->output;
    return (nr_traffic){now.used, CUT_FLAG_BYTES + nr_picture_packed_bytes(&output->format, output->size),
                        later.used};
}

size_t nr_usual_frame_bytes(nr_size size)
{
    enum { RGBA = 4, MOTION = 8 };
    return nr_size_area(size) * NR_MAX_IN_FLIGHT * (RGBA + MOTION + RGBA);
}

void nr_stage(uint8_t *host, const nr_submission *submission, uint64_t up, uint64_t down)
{
    frame_parameters parameters = submission->parameters;
    packer all = {submission->uploads ? host : NULL, up, sizeof parameters};
    nr_frame frame = add_frame(&all, submission, submission->context->reads_guides);
    const nr_picture *wanted = &submission->context->output;
    nr_picture output =
        nr_picture_packed(&wanted->format, wanted->size, nr_device_memory(down + CUT_FLAG_BYTES));
    nr_frame_view(&parameters, &frame, &output);
    parameters.cut_flag = nr_device_memory(down);
    memcpy(host, &parameters, sizeof parameters);
}

bool nr_staged_cut_flag(const uint8_t *host)
{
    return nr_load_le(host, sizeof(uint32_t)) != 0;
}

void nr_unstage(const nr_picture *output, const uint8_t *host)
{
    nr_picture packed = nr_picture_packed(&output->format, output->size, (uint8_t *)host + CUT_FLAG_BYTES);
    nr_picture_copy(output, &packed);
}
