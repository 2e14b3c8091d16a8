#include "protocol/frame_request.h"

#include "base/util.h"
#include "protocol/compression.h"

#include <inttypes.h>
#include <math.h>

#define LARGEST_FACTOR 1e9

static nr_setting_changes get_controls(nr_fields *message)
{
    nr_fields controls = nr_get_object(message, "controls");
    nr_setting_changes changes = nr_get_changes(&controls, NR_PER_FRAME);
    nr_fields_finish(&controls);
    return changes;
}

static void get_pair(nr_fields *fields, const char *key, float pair[2])
{
    double values[2];
    if (nr_get_numbers(fields, key, values, 2, LARGEST_FACTOR)) {
        pair[0] = (float)values[0];
        pair[1] = (float)values[1];
    }
}

static nr_rect get_rect(nr_fields *fields, const char *key)
{
    double v[4];
    if (!nr_get_numbers(fields, key, v, 4, NR_MAX_SIDE))
        return (nr_rect){0};
    for (int i = 0; i < 4; i++) {
        if (v[i] < (i < 2 ? 0 : 1) || v[i] != floor(v[i])) {
            nr_reject(fields, key, "x, y, width and height in whole pixels");
            return (nr_rect){0};
        }
    }
    return (nr_rect){(uint32_t)v[0], (uint32_t)v[1], (uint32_t)v[2], (uint32_t)v[3]};
}

static nr_size get_size(nr_fields *fields, nr_size fallback)
{
    nr_size size = {.width = (uint32_t)nr_get_count(fields, "width", fallback.width, 1, NR_MAX_SIDE)};
    size.height = (uint32_t)nr_get_count(fields, "height", fallback.height, 1, NR_MAX_SIDE);
    return size;
}

static nr_place get_place(nr_fields *fields)
{
    bool shared = nr_get_flag(fields, "shared", false), on_gpu = nr_get_flag(fields, "gpu", false);
    if (shared && on_gpu)
        nr_reject(fields, "gpu", "false for what lies in shared memory");
    if (shared || on_gpu)
        nr_require(fields, "offset");
    return shared ? NR_IN_SHARED_MEMORY : on_gpu ? NR_IN_GPU_MEMORY : NR_IN_PAYLOAD;
}

/* Returns the stride. `next` is where a piece of the payload lies if it does not say. */
static size_t get_piece(nr_fields *fields, nr_piece *piece, size_t row_bytes, uint32_t rows, uint64_t *next)
{
    size_t stride = nr_get_count(fields, "stride", row_bytes, row_bytes, INT32_MAX / rows);
    piece->bytes = (uint64_t)stride * rows;
    piece->place = get_place(fields);
    piece->zstd_bytes = nr_get_count(fields, "zstd", 0, 1, UINT32_MAX);
    piece->offset = nr_get_count(fields, "offset", *next, 0, NR_MAX_COUNT);
    /* The client could change shared bytes under the decoder. */
    if (piece->place != NR_IN_PAYLOAD && piece->zstd_bytes)
        nr_reject(fields, "zstd", "absent from a shared plane");
    if (piece->place == NR_IN_PAYLOAD)
        *next = piece->offset + (piece->zstd_bytes ? piece->zstd_bytes : piece->bytes);
    return stride;
}

static void get_colour(nr_fields *message, nr_size size, nr_frame_request *request, uint64_t *next)
{
    nr_require(message, "colour");
    nr_fields colour = nr_get_object(message, "colour");
    nr_picture *picture = &request->frame.colour;
    picture->format = nr_get_format(&colour);
    picture->size = get_size(&colour, size);
    picture->rect = get_rect(&colour, "rect");
    if (!picture->rect.width && !nr_size_equal(picture->size, size))
        nr_reject(&colour, "rect", "given when the colour's size is not the session's");

    const cJSON *planes = nr_get(&colour, "planes");
    uint32_t count = nr_format_planes(&picture->format);
    if (planes && (!cJSON_IsArray(planes) || cJSON_GetArraySize(planes) != (int)count))
        nr_reject(&colour, "planes", "an array with an object for each plane of the layout");
    for (uint32_t i = 0; i < count && !*message->status; i++) {
        nr_fields plane = nr_element_object(&colour, "planes", cJSON_GetArrayItem(planes, (int)i));
        picture->stride[i] =
            get_piece(&plane, &request->pieces[i], nr_format_row_bytes(&picture->format, picture->size, i),
                      nr_format_plane_size(&picture->format, picture->size, i).height, next);
        nr_fields_finish(&plane);
    }
    nr_fields_finish(&colour);
}

static void get_guide(nr_fields *message, nr_guide guide, nr_size size, nr_frame_request *request,
                      uint64_t *next)
{
    nr_fields fields = nr_get_object(message, nr_guide_keys[guide]);
    if (!fields.object)
        return;
    nr_plane *plane = &request->frame.guides[guide];
    plane->type = nr_get_choice(&fields, "sample", NR_F32, nr_sample_names);
    plane->channels =
        (uint32_t)nr_get_count(&fields, "channels", nr_guide_channels(guide), nr_guide_channels(guide), 4);
    plane->size = get_size(&fields, size);
    plane->rect = get_rect(&fields, "rect");
    size_t row_bytes = (size_t)plane->size.width * plane->channels * nr_sample_bytes(plane->type);
    plane->stride =
        get_piece(&fields, &request->pieces[NR_MAX_PLANES + guide], row_bytes, plane->size.height, next);

    nr_reprojection *how = &request->frame.reprojection;
    if (guide == NR_MOTION) {
        how->units = nr_get_choice(&fields, "units", NR_MOTION_PIXEL, nr_units_names);
        get_pair(&fields, "scale", how->scale);
    } else if (guide == NR_DEPTH) {
        how->depth_mode = nr_get_choice(&fields, "mode", NR_DEPTH_UNUSED, nr_depth_mode_names);
        how->depth_inverted = nr_get_flag(&fields, "inverted", false);
    }
    nr_fields_finish(&fields);
}

static void get_phases(nr_fields *message, uint32_t interpolate, nr_between *between)
{
    const cJSON *list = nr_get(message, "phases");
    const int count = cJSON_GetArraySize(list);
    double phases[NR_COUNT(between->phases)];
    if (list && (!cJSON_IsArray(list) || count > (int)NR_COUNT(phases)))
        nr_reject(message, "phases", "an array of at most 15 numbers");
    else if (nr_get_numbers(message, "phases", phases, count, LARGEST_FACTOR))
        for (; between->count < (uint32_t)count; between->count++)
            between->phases[between->count] = (float)phases[between->count];
    if (!*message->status)
        *message->status =
            nr_between_check(between, &(nr_stream_settings){.interpolate = interpolate}, message->error);
}

static void get_output(nr_fields *message, nr_size size, nr_frame_request *request)
{
    nr_fields output = nr_get_object(message, "output");
    request->picture_bytes = nr_picture_packed_bytes(&request->frame.colour.format, size);
    request->output.bytes = (request->frame.between.count + 1) * request->picture_bytes;
    request->output.place = get_place(&output);
    if (request->output.place != NR_IN_PAYLOAD) {
        request->output.offset = nr_get_count(&output, "offset", 0, 0, NR_MAX_COUNT);
    } else {
        request->compress_output = nr_get_flag(&output, "zstd", false);
    }
    nr_fields_finish(&output);
}

static int check_places(nr_frame_request *request, const nr_frame_bounds *bounds, nr_error *error)
{
    static const char *const names[NR_PLACES] = {[NR_IN_SHARED_MEMORY] = "shared memory", "GPU memory"};
    const nr_piece *output = &request->output;
    const bool is_attached = output->place != NR_IN_PAYLOAD;
    uint64_t ends[NR_PLACES] = {0};
    ends[output->place] = is_attached ? output->offset + output->bytes : 0;
    for (const nr_piece *piece = request->pieces; piece < request->pieces + NR_PIECES; piece++) {
        uint64_t *end = &ends[piece->place];
        *end = NR_MAX(*end, piece->offset + (piece->zstd_bytes ? piece->zstd_bytes : piece->bytes));
        if (is_attached && piece->place == output->place && piece->offset < output->offset + output->bytes &&
            output->offset < piece->offset + piece->bytes)
            return nr_fail(error, -EINVAL, "the output overlaps one of the frame's planes in %s",
                           names[output->place]);
        request->decoded_bytes += piece->zstd_bytes ? piece->bytes : 0;
    }
    if (ends[NR_IN_PAYLOAD] != bounds->bytes[NR_IN_PAYLOAD])
        return nr_fail(error, -EINVAL, "the payload has %" PRIu64 " bytes, but its planes end at %" PRIu64,
                       bounds->bytes[NR_IN_PAYLOAD], ends[NR_IN_PAYLOAD]);
    for (nr_place place = NR_IN_SHARED_MEMORY; place < NR_PLACES; place++)
        if (ends[place] > bounds->bytes[place])
            return nr_fail(error, -EINVAL,
                           "the frame reaches byte %" PRIu64 " of %s, but %" PRIu64 " are attached",
                           ends[place], names[place], bounds->bytes[place]);
    return 0;
}

static bool can_render_in_place(const nr_frame_request *request)
{
    const nr_picture *colour = &request->frame.colour;
    bool suits = request->output.place == NR_IN_PAYLOAD && !request->compress_output && !colour->rect.width &&
                 !request->frame.between.count;
    uint64_t next = request->pieces[0].offset;
    for (uint32_t i = 0; suits && i < nr_format_planes(&colour->format); i++) {
        const nr_piece *piece = &request->pieces[i];
        suits = piece->place == NR_IN_PAYLOAD && !piece->zstd_bytes && piece->offset == next &&
                colour->stride[i] == nr_format_row_bytes(&colour->format, colour->size, i);
        next += piece->bytes;
    }
    return suits;
}

void nr_get_frame_request(nr_fields *message, const nr_frame_bounds *bounds, nr_frame_request *request)
{
    *request = (nr_frame_request){.frame.reprojection = nr_default_reprojection()};
    nr_frame *frame = &request->frame;
    nr_require(message, "index");
    frame->index = (uint32_t)nr_get_count(message, "index", 0, 0, UINT32_MAX);
    frame->reset = nr_get_flag(message, "reset", false);
    request->waits = nr_get_flag(message, "wait", false);
    request->changes = get_controls(message);
    get_pair(message, "jitter", frame->reprojection.jitter);
    frame->reprojection.history_rect = get_rect(message, "history_rect");

    uint64_t next = 0;
    get_colour(message, bounds->size, request, &next);
    for (nr_guide guide = 0; guide < NR_GUIDE_COUNT; guide++)
        get_guide(message, guide, bounds->size, request, &next);
    get_phases(message, bounds->interpolate, &frame->between);
    get_output(message, bounds->size, request);
    nr_fields_finish(message);
    request->in_place = can_render_in_place(request);
    if (!*message->status)
        *message->status = check_places(request, bounds, message->error);
}

int nr_frame_request_bind(nr_frame_request *request, uint8_t *const places[NR_PLACES], uint8_t *decoded,
                          nr_error *error)
{
    bool uses_gpu = request->output.place == NR_IN_GPU_MEMORY;
    for (int i = 0; i < NR_PIECES; i++)
        uses_gpu |= request->pieces[i].place == NR_IN_GPU_MEMORY;
    if (uses_gpu && !places[NR_IN_GPU_MEMORY])
        return nr_fail(error, -EINVAL, "the frame lies in GPU memory that could not be attached");

    for (int i = 0; i < NR_PIECES; i++) {
        const nr_piece *piece = &request->pieces[i];
        if (!piece->bytes)
            continue;
        uint8_t *data = places[piece->place] + piece->offset;
        if (piece->zstd_bytes) {
            int status = nr_decompress(decoded, piece->bytes, data, piece->zstd_bytes, error);
            if (status)
                return status;
            data = decoded;
            decoded += piece->bytes;
        }
        if (i < NR_MAX_PLANES)
            request->frame.colour.data[i] = data;
        else
            request->frame.guides[i - NR_MAX_PLANES].data = data;
    }
    return 0;
}
