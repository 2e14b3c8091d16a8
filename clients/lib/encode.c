/* From a caller's frame to a "frame" message. */
#include "base/settings_text.h"
#include "base/util.h"
#include "clients/lib/session.h"
#include "protocol/compression.h"
#include "protocol/frame_request.h"

#include <fcntl.h>

/* A plane of the caller's, and the object that will describe it. */
typedef struct rows {
    const uint8_t *data;
    size_t stride, row_bytes, count;
    cJSON *json;
} rows;

typedef struct encoding {
    cJSON *json;
    nrc_gpu_frame gpu;
    rows planes[NR_PIECES]; /* those in the host's memory */
    size_t plane_count, bytes;
    int status;
} encoding;

/* Returns the end of the plane. */
static const uint8_t *add_plane(encoding *frame, const void *data, size_t stride, size_t row_bytes,
                                size_t count, cJSON *json)
{
    stride = stride ? stride : row_bytes;
    if (!data || stride < row_bytes) {
        frame->status =
            nr_fail(&nr_client_error, -EINVAL, "a plane has no data, or a stride shorter than its rows");
        return NULL;
    }
    frame->planes[frame->plane_count++] = (rows){data, stride, row_bytes, count, json};
    frame->bytes += row_bytes * count;
    return (const uint8_t *)data + stride * count;
}

static void mark_on_gpu(cJSON *json, int64_t offset)
{
    cJSON_AddTrueToObject(json, "gpu");
    cJSON_AddNumberToObject(json, "offset", (double)offset);
}

/* Returns the end of the plane. What is out of range is left for check() to find. */
static int64_t add_gpu_plane(int64_t offset, size_t stride, size_t row_bytes, size_t count, cJSON *json)
{
    stride = stride ? stride : row_bytes;
    mark_on_gpu(json, offset);
    cJSON_AddNumberToObject(json, "stride", (double)stride);
    return (int64_t)((uint64_t)offset + stride * count);
}

static void add_colour(encoding *frame, const nrc_session *session, const nrc_frame *given)
{
    cJSON *colour = cJSON_Duplicate(session->format_json, true);
    cJSON_AddItemToObject(frame->json, "colour", colour);
    cJSON *list = cJSON_AddArrayToObject(colour, "planes");
    const uint8_t *end = NULL;
    int64_t offset = frame->gpu.colour;
    for (uint32_t i = 0; i < nr_format_planes(&session->format); i++) {
        cJSON *plane = list ? cJSON_CreateObject() : NULL;
        cJSON_AddItemToArray(list, plane);
        size_t row_bytes = nr_format_row_bytes(&session->format, session->size, i);
        size_t count = nr_format_plane_size(&session->format, session->size, i).height;
        if (frame->gpu.colour != NR_NOT_GIVEN)
            offset = add_gpu_plane(offset, given->strides[i], row_bytes, count, plane);
        else
            end = add_plane(frame, given->planes[i] ? given->planes[i] : end, given->strides[i], row_bytes,
                            count, plane);
    }
}

/* Returns the guide's object, or NULL if there is none. */
static cJSON *add_guide(encoding *frame, nr_size size, nr_guide which, const nrc_guide *guide, int64_t offset)
{
    if (!guide->data && offset == NR_NOT_GIVEN)
        return NULL;
    size = (nr_size){guide->width ? guide->width : size.width, guide->height ? guide->height : size.height};
    uint32_t channels = guide->channels ? guide->channels : nr_guide_channels(which);
    cJSON *json = cJSON_AddObjectToObject(frame->json, nr_guide_keys[which]);
    cJSON_AddStringToObject(json, "sample", guide->sample ? guide->sample : "f32");
    cJSON_AddNumberToObject(json, "channels", channels);
    cJSON_AddNumberToObject(json, "width", size.width);
    cJSON_AddNumberToObject(json, "height", size.height);
    if (guide->rect[2] || guide->rect[3])
        cJSON_AddItemToObject(
            json, "rect",
            cJSON_CreateDoubleArray(
                (double[]){guide->rect[0], guide->rect[1], guide->rect[2], guide->rect[3]}, 4));

    nr_fields fields = nr_fields_of(json, &frame->status, &nr_client_error);
    size_t sample = nr_sample_bytes(nr_get_choice(&fields, "sample", NR_F32, nr_sample_names));
    if (offset != NR_NOT_GIVEN)
        add_gpu_plane(offset, guide->stride, size.width * sample * channels, size.height, json);
    else
        add_plane(frame, guide->data, guide->stride, size.width * sample * channels, size.height, json);
    return json;
}

static void add_guides(encoding *frame, nr_size size, const nrc_frame *given)
{
    cJSON *motion = add_guide(frame, size, NR_MOTION, &given->motion, frame->gpu.motion);
    if (motion) {
        cJSON_AddStringToObject(motion, "units", given->motion_units ? given->motion_units : "pixel");
        cJSON_AddItemToObject(motion, "scale", cJSON_CreateFloatArray(given->motion_scale, 2));
    }
    cJSON *depth = add_guide(frame, size, NR_DEPTH, &given->depth, frame->gpu.depth);
    if (depth) {
        cJSON_AddStringToObject(depth, "mode", nr_depth_mode_names[given->closest_depth]);
        cJSON_AddBoolToObject(depth, "inverted", given->depth_inverted);
    }
    add_guide(frame, size, NR_MASK, &given->mask, frame->gpu.mask);
    add_guide(frame, size, NR_CONFIDENCE, &given->confidence, frame->gpu.confidence);
    cJSON_AddItemToObject(frame->json, "jitter", cJSON_CreateFloatArray(given->jitter, 2));
}

static void add_controls(encoding *frame, const nrc_controls *controls, const char *settings)
{
    cJSON *json = cJSON_AddObjectToObject(frame->json, "controls");
    if (controls->profile)
        cJSON_AddStringToObject(json, "profile", controls->profile);
    if (controls->style_index >= 0)
        cJSON_AddNumberToObject(json, "style_index", controls->style_index);
    if (controls->auto_mask >= 0)
        cJSON_AddBoolToObject(json, "auto_mask", controls->auto_mask != 0);
    const float values[] = {controls->local_tone, controls->local_structure, controls->skin_structure,
                            controls->intensity};
    const char *const keys[] = {"local_tone", "local_structure", "skin_structure", "intensity"};
    for (size_t i = 0; i < NR_COUNT(values); i++)
        if (!isnan(values[i]))
            cJSON_AddNumberToObject(json, keys[i], values[i]);

    nr_setting_changes changes = {0};
    frame->status = nr_changes_parse(settings, NR_PER_FRAME, &changes, &nr_client_error);
    nr_changes_to_json(json, &changes, NR_PER_FRAME);
}

static void add_phases(encoding *frame, const nrc_frame *given)
{
    if (given->phase_count >= NR_MAX_INTERPOLATION || (given->phase_count && !given->phases))
        frame->status = nr_fail(&nr_client_error, -EINVAL, "a frame's phases are missing, or more than %d",
                                NR_MAX_INTERPOLATION - 1);
    else if (given->phase_count)
        cJSON_AddItemToObject(frame->json, "phases",
                              cJSON_CreateFloatArray(given->phases, (int)given->phase_count));
}

/* Reads the message as the daemon will, before any of the caller's memory is touched on its word. */
static int check(nrc_session *session, encoding *frame)
{
    nr_frame_request request;
    nr_fields fields = nr_fields_of(frame->json, &frame->status, &nr_client_error);
    nr_get(&fields, "type");
    nr_get(&fields, "session");
    nr_get_frame_request(
        &fields,
        &(nr_frame_bounds){session->size, session->info.interpolate, {frame->bytes, 0, session->gpu_bytes}},
        &request);
    if (!frame->status)
        nr_note_controls(session, &request.changes);
    return frame->status;
}

static void stage(const encoding *frame, uint8_t *to)
{
    for (const rows *plane = frame->planes; plane < frame->planes + frame->plane_count; plane++) {
        bool in_place = plane->data == to && plane->stride == plane->row_bytes;
        for (size_t y = 0; y < plane->count; y++, to += plane->row_bytes)
            if (!in_place)
                memmove(to, plane->data + y * plane->stride, plane->row_bytes);
    }
}

static void mark_shared(const nrc_session *session, cJSON *json, const uint8_t *at)
{
    cJSON_AddTrueToObject(json, "shared");
    cJSON_AddNumberToObject(json, "offset", (double)(at - session->memory));
}

/* Leaves the payload's length in `frame->bytes`. */
static int compress(encoding *frame, const uint8_t *staged, nr_scratch *packed)
{
    if (!nr_scratch_reserve(packed, nr_compression_bound(frame->bytes) + NR_PIECES * nr_compression_bound(0)))
        return nr_fail_memory(&nr_client_error, "the frame");
    frame->bytes = 0;
    for (const rows *plane = frame->planes; plane < frame->planes + frame->plane_count; plane++) {
        size_t bytes;
        if (nr_compress(packed->data + frame->bytes, &bytes, staged, plane->row_bytes * plane->count,
                        &nr_client_error))
            return -ENOMEM;
        cJSON_AddNumberToObject(plane->json, "zstd", (double)bytes);
        staged += plane->row_bytes * plane->count;
        frame->bytes += bytes;
    }
    return 0;
}

/* Says in the message where the pixels are, and returns the payload. */
static int place(nrc_session *session, nr_client_slot *slot, encoding *frame, const uint8_t **payload)
{
    bool fits = frame->bytes <= session->in_bytes;
    if (!fits && !nr_scratch_reserve(&slot->overflow, frame->bytes))
        return nr_fail_memory(&nr_client_error, "the frame");
    uint8_t *staged = fits ? slot->in : slot->overflow.data;
    stage(frame, staged);
    *payload = staged;

    cJSON *output = frame->gpu.output == NR_NOT_GIVEN ? cJSON_AddObjectToObject(frame->json, "output") : NULL;
    if (output && session->info.shared_memory)
        mark_shared(session, output, slot->out);
    if (session->info.shared_memory && fits) {
        for (const rows *plane = frame->planes; plane < frame->planes + frame->plane_count; plane++) {
            mark_shared(session, plane->json, staged);
            staged += plane->row_bytes * plane->count;
        }
        frame->bytes = 0;
    }
    if (!session->compresses)
        return 0;
    if (output)
        cJSON_AddTrueToObject(output, "zstd");
    int status = compress(frame, staged, &slot->packed);
    *payload = slot->packed.data;
    return status;
}

/* The message may be sent later, when the caller has closed its own descriptor. */
static int keep_fence(const nrc_session *session, nr_client_slot *slot, int fence)
{
    if (!session->link.offers_shared_memory)
        return nr_fail(&nr_client_error, -ENOTSUP, "only a Unix socket can pass a fence");
    if ((slot->message.descriptor = fcntl(fence, F_DUPFD_CLOEXEC, 0)) < 0)
        return nr_fail(&nr_client_error, -EINVAL, "cannot keep the frame's fence: %s", strerror(errno));
    slot->has_fence = true;
    return 0;
}

int nr_encode_frame(nrc_session *session, nr_client_slot *slot, const nrc_frame *given)
{
    encoding frame = {.json = nr_session_json("frame"), .gpu = NRC_GPU_FRAME_INIT};
    if (!frame.json)
        return nr_fail_memory(&nr_client_error, "the frame");
    cJSON_AddNumberToObject(frame.json, "index", given->index);
    cJSON_AddBoolToObject(frame.json, "reset", given->reset);
    if (given->gpu)
        nr_take_struct(&frame.gpu, sizeof frame.gpu, given->gpu);
    if (frame.gpu.fence >= 0)
        cJSON_AddTrueToObject(frame.json, "wait");
    if (frame.gpu.output != NR_NOT_GIVEN)
        mark_on_gpu(cJSON_AddObjectToObject(frame.json, "output"), frame.gpu.output);
    add_controls(&frame, &given->controls, given->settings);
    add_colour(&frame, session, given);
    add_guides(&frame, session->size, given);
    add_phases(&frame, given);

    const uint8_t *payload = NULL;
    int status = check(session, &frame);
    if (!status)
        status = place(session, slot, &frame, &payload);
    if (status) {
        cJSON_Delete(frame.json);
        return status;
    }
    slot->index = given->index;
    slot->pictures = (uint32_t)given->phase_count + 1;
    slot->output_is_on_gpu = frame.gpu.output != NR_NOT_GIVEN;
    nr_outgoing_clear(&slot->message);
    if (nr_outgoing_make(&slot->message, frame.json, payload, frame.bytes))
        return nr_fail_memory(&nr_client_error, "the frame");
    return frame.gpu.fence >= 0 ? keep_fence(session, slot, frame.gpu.fence) : 0;
}
