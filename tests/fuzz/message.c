#include "protocol/message.h"
#include "base/util.h"
#include "protocol/frame_request.h"
#include "protocol/state.h"
#include "tests/fuzz/fuzz.h"

enum { SHARED_BYTES = 4096, LARGEST = 1 << 20 };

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
    nr_get_frame_request(&fields, &(nr_frame_bounds){size, reader->payload_bytes, SHARED_BYTES}, &request);
    if (status)
        require_one_sentence(&error);
    if (status || request.decoded_bytes > LARGEST)
        return;

    uint8_t *shared = calloc(1, SHARED_BYTES), *decoded = malloc(request.decoded_bytes + 1);
    const nr_frame *frame = &request.frame;
    require(shared && decoded);
    if (!nr_frame_request_bind(&request, reader->payload, shared, decoded, &error) &&
        !nr_frame_check(frame, size, &error)) {
        const nr_picture *colour = &frame->colour;
        for (uint32_t i = 0; i < nr_format_planes(&colour->format); i++)
            touch(colour->data[i], colour->stride[i], nr_format_row_bytes(&colour->format, colour->size, i),
                  nr_format_plane_size(&colour->format, colour->size, i).height);
        for (const nr_plane *plane = frame->guides; plane < frame->guides + NR_GUIDE_COUNT; plane++)
            if (plane->data)
                touch(plane->data, plane->stride,
                      nr_sample_bytes(plane->type) * plane->channels * plane->size.width, plane->size.height);
        if (request.output.shared)
            touch(shared + request.output.offset, 0, request.output.bytes, 1);
    }
    free(shared);
    free(decoded);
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
            nr_state_read(&(nr_state){0}, reader.payload, reader.payload_bytes, &error);
            free(reader.payload);
            nr_reader_reset(&reader);
        }
    }
    free(reader.payload);
    nr_reader_reset(&reader);
    return 0;
}
