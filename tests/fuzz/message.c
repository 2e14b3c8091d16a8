#include "protocol/message.h"
#include "base/util.h"
#include "protocol/frame_request.h"
#include "protocol/state.h"
#include "tests/fuzz/fuzz.h"

#include <openssl/sha.h>

enum { SHARED_BYTES = 4096, GPU_BYTES = 1024, LARGEST = 1 << 20, INTERPOLATE = 4 };

static void touch(const uint8_t *data, size_t stride, size_t row_bytes, size_t rows)
{
    volatile uint8_t sink = data[0] ^ data[(rows - 1) * stride + row_bytes - 1];
    (void)sink;
}

/* Whatever is accepted must lie inside its memory, which AddressSanitizer judges. */
static void use_as_frame(const nr_reader *reader)
{
    int status = 0;
    nr_error error = {""};
    nr_frame_request request;
    const nr_size size = {4, 2};
    nr_fields fields = nr_fields_of(reader->json, &status, &error);
    nr_get_frame_request(
        &fields, &(nr_frame_bounds){size, INTERPOLATE, {reader->payload_bytes, SHARED_BYTES, GPU_BYTES}},
        &request);
    if (status)
        require_one_sentence(&error);
    if (status || request.decoded_bytes > LARGEST)
        return;

    uint8_t *shared = calloc(1, SHARED_BYTES), *gpu = calloc(1, GPU_BYTES),
            *decoded = malloc(request.decoded_bytes + 1);
    const nr_frame *frame = &request.frame;
    require(shared && gpu && decoded);
    uint8_t *const places[NR_PLACES] = {reader->payload, shared, gpu};
    if (!nr_frame_request_bind(&request, places, decoded, &error) && !nr_frame_check(frame, size, &error)) {
        const nr_picture *colour = &frame->colour;
        for (uint32_t i = 0; i < nr_format_planes(&colour->format); i++)
            touch(colour->data[i], colour->stride[i], nr_format_row_bytes(&colour->format, colour->size, i),
                  nr_format_plane_size(&colour->format, colour->size, i).height);
        for (const nr_plane *plane = frame->guides; plane < frame->guides + NR_GUIDE_COUNT; plane++)
            if (plane->data)
                touch(plane->data, plane->stride,
                      nr_sample_bytes(plane->type) * plane->channels * plane->size.width, plane->size.height);
        require(request.output.bytes == (frame->between.count + 1) * request.picture_bytes &&
                frame->between.count < INTERPOLATE);
        if (request.output.place != NR_IN_PAYLOAD)
            touch(places[request.output.place] + request.output.offset, 0, request.output.bytes, 1);
    }
    free(shared);
    free(gpu);
    free(decoded);
}

static void use_as_attach(const nr_reader *reader)
{
    int status = 0;
    nr_error error = {""};
    nr_fields fields = nr_fields_of(reader->json, &status, &error), gpu = nr_get_object(&fields, "gpu");
    const nr_gpu_memory exported = nr_get_gpu_memory(&gpu);
    if (status)
        require_one_sentence(&error);
    else if (gpu.object)
        require(exported.bytes > 0 && strlen(exported.device.text) == 36 &&
                strlen(exported.driver.text) == 36);
}

/* The digest is mended, or no changed state would get past it. */
static void use_as_state(uint8_t *bytes, size_t count)
{
    nr_state state;
    nr_error error = {""};
    if (count >= SHA256_DIGEST_LENGTH)
        SHA256(bytes, count - SHA256_DIGEST_LENGTH, bytes + count - SHA256_DIGEST_LENGTH);
    if (nr_state_read(&state, bytes, count, &error))
        require_one_sentence(&error);
    else
        touch(state.history.bytes, 0,
              nr_history_bytes(&state.settings, state.size) + nr_kept_bytes(&state.history, state.size), 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    nr_reader reader = {.max_text_bytes = 4096};
    nr_error error = {""};
    for (size_t at = 0, step = 1 + size % 61;;) {
        size_t wanted;
        uint8_t *place = nr_reader_space(&reader, &wanted);
        size_t count = NR_MIN(NR_MIN(wanted, step), size - at);
        if (wanted && !count)
            break;
        if (place)
            memcpy(place, data + at, count);
        at += count;
        if (nr_reader_advance(&reader, count, &error)) {
            require_one_sentence(&error);
            break;
        }
        if (reader.stage == NR_READING_PAYLOAD && !reader.payload && reader.payload_bytes <= size)
            reader.payload = malloc(NR_MAX(reader.payload_bytes, 1));
        if (reader.stage == NR_MESSAGE_WHOLE) {
            use_as_frame(&reader);
            use_as_attach(&reader);
            use_as_state(reader.payload, reader.payload_bytes);
            free(reader.payload);
            nr_reader_reset(&reader);
        }
    }
    free(reader.payload);
    nr_reader_reset(&reader);
    return 0;
}
