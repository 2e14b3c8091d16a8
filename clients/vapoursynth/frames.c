#include "clients/vapoursynth/frames.h"

#include <VSConstants4.h>
#include <VSHelper4.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SD_LINES = 576, ABSENT = -1 };

static int property(const VSFrame *frame, const char *name, const VSAPI *api)
{
    int missing, value = api->mapGetIntSaturated(api->getFramePropertiesRO(frame), name, 0, &missing);
    return missing ? ABSENT : value;
}

const char *nr_vs_subsampling(const VSVideoFormat *format)
{
    static const char *const names[2][3] = {{"444", "422", "411"}, {"440", "420", "410"}};
    return format->subSamplingH < 2 && format->subSamplingW < 3
               ? names[format->subSamplingH][format->subSamplingW]
               : NULL;
}

static const char *matrix_of(const VSFrame *frame, const VSAPI *api)
{
    int matrix = property(frame, "_Matrix", api);
    if (matrix == VSC_MATRIX_BT2020_NCL || matrix == VSC_MATRIX_BT2020_CL)
        return "bt2020";
    if (matrix == VSC_MATRIX_BT470_BG || matrix == VSC_MATRIX_ST170_M)
        return "bt601";
    return matrix == VSC_MATRIX_BT709 || api->getFrameHeight(frame, 0) > MOST_SD_LINES ? "bt709" : "bt601";
}

nrc_format nr_vs_format(const VSFrame *frame, const VSAPI *api)
{
    const VSVideoFormat *own = api->getVideoFrameFormat(frame);
    int siting = property(frame, "_ChromaLocation", api), transfer = property(frame, "_Transfer", api);
    int primaries = property(frame, "_Primaries", api);
    bool is_hdr = transfer == VSC_TRANSFER_ST2084 || transfer == VSC_TRANSFER_ARIB_B67;
    bool says_none = primaries == ABSENT || primaries == VSC_PRIMARIES_UNSPECIFIED;
    static const char *const samples[2][3] = {{"u8", "u16"}, {NULL, "f16", "f32"}};
    return (nrc_format){
        .layout = own->colorFamily == cfRGB    ? "rgb"
                  : own->colorFamily == cfGray ? "grey"
                                               : "yuv",
        .sample = samples[own->sampleType == stFloat][own->bytesPerSample / 2],
        .bits = (uint32_t)own->bitsPerSample,
        .subsampling = nr_vs_subsampling(own),
        .siting = siting == VSC_CHROMA_CENTER     ? "centre"
                  : siting == VSC_CHROMA_TOP_LEFT ? "top-left"
                                                  : "left",
        .matrix = matrix_of(frame, api),
        .range = property(frame, "_ColorRange", api) == VSC_RANGE_FULL ? "full" : "limited",
        .transfer = transfer == VSC_TRANSFER_ST2084   ? "pq"
                    : is_hdr                          ? "hlg"
                    : transfer == VSC_TRANSFER_LINEAR ? "linear"
                                                      : "srgb",
        .primaries = primaries == VSC_PRIMARIES_BT2020 || (is_hdr && says_none)                 ? "bt2020"
                     : primaries == VSC_PRIMARIES_ST431_2 || primaries == VSC_PRIMARIES_ST432_1 ? "p3"
                                                                                                : "bt709"};
}

static void copy_samples(uint8_t *to, size_t to_step, const uint8_t *from, size_t from_step, size_t bytes,
                         size_t count)
{
    if (to_step == from_step)
        memcpy(to, from, bytes * count);
    else
        for (size_t i = 0; i < count; i++)
            for (size_t byte = 0; byte < bytes; byte++)
                to[i * to_step + byte] = from[i * from_step + byte];
}

void nr_vs_take_colour(nrc_frame *request, const VSFrame *frame, void *room, const VSAPI *api)
{
    const VSVideoFormat *format = api->getVideoFrameFormat(frame);
    size_t bytes = (size_t)format->bytesPerSample, width = (size_t)api->getFrameWidth(frame, 0);
    for (int plane = 0; plane < format->numPlanes; plane++) {
        const uint8_t *data = api->getReadPtr(frame, plane);
        size_t stride = (size_t)api->getStride(frame, plane);
        if (format->colorFamily != cfRGB) {
            request->planes[plane] = data;
            request->strides[plane] = stride;
            continue;
        }
        request->planes[0] = room;
        for (size_t y = 0; y < (size_t)api->getFrameHeight(frame, 0); y++)
            copy_samples((uint8_t *)room + (3 * y * width + (size_t)plane) * bytes, 3 * bytes,
                         data + y * stride, bytes, bytes, width);
    }
}

void nr_vs_fill(VSFrame *frame, const uint8_t *pixels, const VSAPI *api)
{
    const VSVideoFormat *format = api->getVideoFrameFormat(frame);
    bool interleaved = format->colorFamily == cfRGB;
    size_t bytes = (size_t)format->bytesPerSample, step = interleaved ? 3 * bytes : bytes;
    for (int plane = 0; plane < format->numPlanes; plane++) {
        size_t width = (size_t)api->getFrameWidth(frame, plane),
               height = (size_t)api->getFrameHeight(frame, plane);
        uint8_t *data = api->getWritePtr(frame, plane);
        for (size_t y = 0; y < height; y++)
            copy_samples(data + y * (size_t)api->getStride(frame, plane), bytes, pixels + y * width * step,
                         step, bytes, width);
        pixels += interleaved ? bytes : width * height * bytes;
    }
}

void nr_vs_divide_time(VSFrame *frame, int part, int parts, const VSAPI *api)
{
    VSMap *properties = api->getFramePropertiesRW(frame);
    if (part > 0) {
        api->mapDeleteKey(properties, "_SceneChangePrev");
        api->mapDeleteKey(properties, "_SceneChangeNext");
    }
    int lacks_time;
    const double time = api->mapGetFloat(properties, "_AbsoluteTime", 0, &lacks_time);
    int64_t numerator = api->mapGetInt(properties, "_DurationNum", 0, &(int){0});
    int64_t denominator = api->mapGetInt(properties, "_DurationDen", 0, &(int){0});
    if (numerator <= 0 || denominator <= 0 || denominator > INT64_MAX / parts)
        return;
    vsh_muldivRational(&numerator, &denominator, 1, parts);
    api->mapSetInt(properties, "_DurationNum", numerator, maReplace);
    api->mapSetInt(properties, "_DurationDen", denominator, maReplace);
    if (!lacks_time)
        api->mapSetFloat(properties, "_AbsoluteTime", time + part * (double)numerator / (double)denominator,
                         maReplace);
}

static float guide_value(const VSVideoFormat *format, const uint8_t *row, size_t x)
{
    if (format->sampleType == stFloat)
        return ((const float *)row)[x];
    float count = (float)(format->bytesPerSample == 1 ? row[x] : ((const uint16_t *)row)[x]);
    return count / (float)((1 << format->bitsPerSample) - 1);
}

nrc_guide nr_vs_guide(const VSFrame *frame, uint32_t channels, const VSAPI *api)
{
    const VSVideoFormat *format = api->getVideoFrameFormat(frame);
    size_t width = (size_t)api->getFrameWidth(frame, 0), height = (size_t)api->getFrameHeight(frame, 0);
    float *values = malloc(width * height * channels * sizeof *values);
    for (uint32_t c = 0; values && c < channels; c++) {
        int plane = format->numPlanes == 1 ? 0 : (int)c;
        for (size_t y = 0; y < height; y++) {
            const uint8_t *row = api->getReadPtr(frame, plane) + y * (size_t)api->getStride(frame, plane);
            for (size_t x = 0; x < width; x++)
                values[(y * width + x) * channels + c] = guide_value(format, row, x);
        }
    }
    return (nrc_guide){values, "f32", channels, (uint32_t)width, (uint32_t)height};
}
