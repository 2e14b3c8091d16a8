#include "engine/gpu/staging.h"

#include "base/util.h"

enum { PLANE_ALIGNMENT = 16, CUT_FLAG_BYTES = sizeof(vec4) };

typedef struct plane {
    uint8_t *data;
    size_t host_stride, row_bytes, rows;
    size_t offset, stride; /* on the device */
    bool direct;           /* it has the same stride there, and may cross with no staging */
} plane;

/* One way's buffer: a head, which is always staged, and then planes. */
typedef struct layout {
    nr_host_memory *host;
    const nr_imported_memory *imported;
    size_t head_bytes, bytes;
    uint32_t count;
    plane planes[NR_MAX_PLANES + NR_GUIDE_COUNT];
} layout;

static size_t span_of(const plane *each)
{
    return (each->rows - 1) * each->stride + each->row_bytes;
}

static plane plane_of(const nr_picture *picture, uint32_t index)
{
    return (plane){picture->data[index], picture->stride[index],
                   nr_format_row_bytes(&picture->format, picture->size, index),
                   nr_format_plane_size(&picture->format, picture->size, index).height};
}

static const plane *add_plane(layout *all, plane added, size_t offset, bool may_be_direct)
{
    added.offset = offset;
    added.stride = added.host_stride;
    added.direct = nr_imported_memory_holds(all->imported, added.data) ||
                   (may_be_direct && nr_host_memory_holds(all->host, added.data, span_of(&added)));
    if (!added.direct)
        added.stride = added.row_bytes;
    all->bytes = offset + span_of(&added);
    all->planes[all->count] = added;
    return &all->planes[all->count++];
}

/* A little padding costs less to send than to remove. */
static const plane *add_input(layout *all, plane added)
{
    size_t padding = added.host_stride - added.row_bytes;
    bool suits = padding == 0 || (padding <= added.row_bytes / 4 && added.host_stride % PLANE_ALIGNMENT == 0);
    return add_plane(all, added, nr_round_up(all->bytes, PLANE_ALIGNMENT), suits);
}

static bool is_read(const frame_parameters *p, nr_guide guide, bool has_history)
{
    const guide_view *views[NR_GUIDE_COUNT] = {&p->motion, &p->depth, &p->mask, &p->confidence};
    return views[guide]->plane.type != SAMPLE_ABSENT && (has_history || guide == NR_MASK);
}

/* Returns the frame as it will lie in a buffer at `address`. */
static nr_frame lay_out_upload(layout *all, const nr_submission *submission, bool has_history,
                               uint64_t address)
{
    *all = (layout){submission->context->host, &submission->context->imported, sizeof(frame_parameters),
                    sizeof(frame_parameters)};
    nr_frame frame = submission->context->frame;
    for (uint32_t i = 0; i < nr_format_planes(&frame.colour.format); i++) {
        const plane *added = add_input(all, plane_of(&frame.colour, i));
        frame.colour.data[i] = nr_device_memory(address + added->offset);
        frame.colour.stride[i] = added->stride;
    }
    for (nr_guide guide = 0; guide < NR_GUIDE_COUNT; guide++) {
        nr_plane *given = &frame.guides[guide];
        if (!is_read(&submission->parameters, guide, has_history)) {
            given->data = NULL;
            continue;
        }
        size_t row_bytes = given->size.width * given->channels * nr_sample_bytes(given->type);
        const plane *added =
            add_input(all, (plane){(uint8_t *)given->data, given->stride, row_bytes, given->size.height});
        given->data = nr_device_memory(address + added->offset);
        given->stride = added->stride;
    }
    return frame;
}

/* An output that replaces the colour is staged, since a cut would need the colour again. */
static void lay_out_download(layout *all, const nr_frame_context *frame)
{
    *all = (layout){frame->host, &frame->imported, CUT_FLAG_BYTES, CUT_FLAG_BYTES};
    bool replaces_colour = frame->output.data[0] == frame->frame.colour.data[0];
    for (uint32_t i = 0; i < nr_format_planes(&frame->output.format); i++) {
        plane added = plane_of(&frame->output, i);
        add_plane(all, added, all->bytes, !replaces_colour && added.host_stride == added.row_bytes);
    }
}

nr_traffic nr_traffic_of(const nr_submission *submission)
{
    layout up, down;
    lay_out_upload(&up, submission, true, 0);
    lay_out_download(&down, submission->context);
    return (nr_traffic){up.bytes, down.bytes};
}

size_t nr_usual_frame_bytes(nr_size size)
{
    enum { RGBA = 4, MOTION = 8 };
    return nr_size_area(size) * NR_MAX_IN_FLIGHT * (RGBA + MOTION + RGBA);
}

/* The copy that takes a plane on from its byte `done`. */
static nr_bus_copy copy_from(const layout *all, const plane *each, size_t done)
{
    size_t offset = each->offset + done, rest = span_of(each) - done;
    if (!each->direct)
        return (nr_bus_copy){NULL, offset, offset, rest};
    if (nr_imported_memory_holds(all->imported, each->data))
        return (nr_bus_copy){all->imported->state, (size_t)(each->data - all->imported->start) + done, offset,
                             rest, true};
    nr_host_piece piece = nr_host_memory_piece(all->host, each->data + done, rest);
    return (nr_bus_copy){piece.pin, piece.pin ? piece.offset : offset, offset, piece.bytes};
}

/* Copies what is not pinned between a plane and the staging buffer. */
static void stage(const layout *all, const plane *each, uint8_t *staging, bool up)
{
    uint8_t *staged = staging + each->offset, *to = up ? staged : each->data,
            *from = up ? each->data : staged;
    if (!each->direct) {
        nr_copy_rows(to, up ? each->stride : each->host_stride, from, up ? each->host_stride : each->stride,
                     each->row_bytes, each->rows);
        return;
    }
    nr_bus_copy copy;
    for (size_t done = 0; done < span_of(each); done += copy.bytes)
        if (!(copy = copy_from(all, each, done)).pin)
            memcpy(to + done, from + done, copy.bytes);
}

/* Only the staging buffer's gaps may go along: they are no one's. */
static bool continues(const nr_bus_copy *first, const nr_bus_copy *next)
{
    return next->pin == first->pin &&
           (!next->pin || (next->host_offset == first->host_offset + first->bytes &&
                           next->device_offset == first->device_offset + first->bytes));
}

static void queue_copies(const layout *all, nr_copy_queuer *queue, void *context)
{
    nr_bus_copy growing = {.bytes = all->head_bytes}, next;
    for (const plane *each = all->planes; each < all->planes + all->count; each++) {
        for (size_t done = 0; done < span_of(each); done += next.bytes) {
            next = copy_from(all, each, done);
            if (!continues(&growing, &next)) {
                queue(context, growing);
                growing = next;
            }
            growing.bytes = next.device_offset + next.bytes - growing.device_offset;
        }
    }
    queue(context, growing);
}

void nr_upload(const nr_submission *submission, uint8_t *staging, uint64_t up, uint64_t down,
               nr_copy_queuer *queue, void *context)
{
    layout all;
    frame_parameters parameters = submission->parameters;
    nr_frame frame = lay_out_upload(&all, submission, submission->context->reads_guides, up);
    const nr_picture *wanted = &submission->context->output;
    nr_picture output =
        nr_picture_packed(&wanted->format, wanted->size, nr_device_memory(down + CUT_FLAG_BYTES));
    nr_frame_view(&parameters, &frame, &output);
    parameters.cut_flag = nr_device_memory(down);
    memcpy(staging, &parameters, sizeof parameters);

    if (!submission->uploads)
        all.count = 0;
    for (uint32_t i = 0; i < all.count; i++)
        stage(&all, &all.planes[i], staging, true);
    queue_copies(&all, queue, context);
}

void nr_download(const nr_frame_context *frame, nr_copy_queuer *queue, void *context)
{
    layout all;
    lay_out_download(&all, frame);
    queue_copies(&all, queue, context);
}

bool nr_staged_cut_flag(const uint8_t *staging)
{
    return nr_load_le(staging, sizeof(uint32_t)) != 0;
}

void nr_unstage(const nr_frame_context *frame, const uint8_t *staging)
{
    layout all;
    lay_out_download(&all, frame);
    for (uint32_t i = 0; i < all.count; i++)
        stage(&all, &all.planes[i], (uint8_t *)staging, false);
}
