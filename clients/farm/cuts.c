#include "clients/farm/cuts.h"

#include "base/util.h"
#include "clients/common/renderer.h"

#include <half.h>

enum { SIDE = NR_THUMBNAIL_SIDE, SAMPLES_ACROSS = 4 * SIDE };

static float sample_at(const uint8_t *at, nr_sample_type type)
{
    float value;
    uint32_t bits = (uint32_t)nr_load_le(at, nr_sample_bytes(type));
    memcpy(&value, &bits, sizeof value);
    if (type == NR_F16)
        return imath_half_to_float((uint16_t)bits);
    return type == NR_F32 ? value : (float)bits / (type == NR_U8 ? 255.0F : 65535.0F);
}

static float rough_luma(const nr_picture *picture, uint32_t x, uint32_t y)
{
    static const float weights[] = {0.2126F, 0.7152F, 0.0722F};
    const nr_format *format = &picture->format;
    size_t bytes = nr_sample_bytes(format->type);
    const uint8_t *pixel =
        picture->data[0] + y * picture->stride[0] + x * bytes * (3 + (format->layout == NR_RGBA));
    float luma = 0;
    for (size_t c = 0; c < NR_COUNT(weights); c++) {
        float value = fminf(fmaxf(sample_at(pixel + c * bytes, format->type), 0), 1);
        luma += weights[c] * (format->transfer == NR_LINEAR ? sqrtf(value) : value);
    }
    return luma;
}

static void make_thumbnail(float *thumbnail, const nr_picture *picture)
{
    memset(thumbnail, 0, sizeof(float) * SIDE * SIDE);
    for (uint32_t y = 0; y < SAMPLES_ACROSS; y++)
        for (uint32_t x = 0; x < SAMPLES_ACROSS; x++)
            thumbnail[y / 4 * SIDE + x / 4] += rough_luma(picture, x * picture->size.width / SAMPLES_ACROSS,
                                                          y * picture->size.height / SAMPLES_ACROSS) /
                                               16;
}

/* A cut that this misses costs a lead-in, and no more. */
static bool may_be_cut(const nr_cut_finder *finder)
{
    const float *first = finder->thumbnails[0], *second = finder->thumbnails[1];
    float change = 0, mean = 0, contrast = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        change += fabsf(first[i] - second[i]) / (SIDE * SIDE);
        mean += first[i] / (SIDE * SIDE);
    }
    for (int i = 0; i < SIDE * SIDE; i++)
        contrast += fabsf(first[i] - mean) / (SIDE * SIDE);
    return change >
           NR_MIN(nr_stream_settings_of(&finder->inputs->job->stream, false).scene_cut / 3, contrast / 2);
}

static int render(nrc_session *session, const nr_frame *frame, nrc_result *result, nr_error *error)
{
    int status = nr_send_frame(session, frame, error);
    return status ? status : nr_client_result(nrc_receive(session, result, -1), error);
}

/* Cut detection depends on the two frames alone, so the built-in model will do. */
static int ask_engine(nr_cut_finder *finder, nr_frame before, const nr_frame *after, nr_error *error)
{
    const nr_server_choice here = {
        .engine = {
            [NR_ENGINE_MODEL] = "builtin", [NR_ENGINE_BACKEND] = "cpu", [NR_ENGINE_PRECISION] = "fast"}};
    const nr_inputs *inputs = finder->inputs;
    nr_stream_settings settings = nr_stream_settings_of(&inputs->job->stream, false);
    settings.warmup = 0;
    settings.passes = settings.interpolate = 1;
    int status = finder->session ? 0
                                 : nr_open_session(&here, (nrc_options)NRC_OPTIONS_INIT, &inputs->format,
                                                   inputs->size, &settings, &finder->session, error);
    nrc_result result = NRC_RESULT_INIT;
    before.reset = true;
    if (status || (status = render(finder->session, &before, &result, error)) ||
        (status = render(finder->session, after, &result, error)))
        return status;
    return result.reset != NULL;
}

int nr_cut_finder_next(nr_cut_finder *finder, int32_t frame, nr_error *error)
{
    uint32_t place = finder->seen++ % 2;
    nr_input_frame *input = &finder->frames[place];
    nr_input_frame_free(input);
    int status = nr_inputs_read(finder->inputs, frame, input, error);
    if (status)
        return status;
    make_thumbnail(finder->thumbnails[place], &input->views[0].frame.colour);
    if (finder->seen == 1 || !may_be_cut(finder))
        return 0;
    return ask_engine(finder, finder->frames[!place].views[0].frame, &input->views[0].frame, error);
}

void nr_cut_finder_close(nr_cut_finder *finder)
{
    nr_input_frame_free(&finder->frames[0]);
    nr_input_frame_free(&finder->frames[1]);
    nr_close_session(finder->session);
}
