#include "clients/cli/mlxdlss_input.h"

#include "base/util.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

enum { RESET = 1, HAS_CONFIDENCE = 2, OMITS_DEPTH = 4, IS_U8 = 8, IS_U16 = 16 };

int nr_mlx_input_open(nr_mlx_input *input, nr_error *error)
{
    const size_t area = nr_size_area(input->size), guide_area = input->temporal ? area : 0;
    const size_t source_area =
        nr_size_equal(input->size, input->output_size) ? 0 : nr_size_area(input->output_size);
    input->colour = malloc((3 * area + 4 * guide_area + 3 * source_area) * sizeof(float));
    if (!input->colour)
        return nr_fail_memory(error, "a frame");
    input->motion = input->colour + 3 * area;
    input->depth = input->motion + 2 * guide_area;
    input->confidence = input->depth + guide_area;
    input->source = source_area ? input->confidence + guide_area : input->colour;
    return 0;
}

void nr_mlx_input_close(nr_mlx_input *input)
{
    free(input->colour);
}

static int read_part(nr_mlx_input *input, const char *name, void *to, size_t bytes, nr_error *error)
{
    ssize_t count = nr_input_read(input->bytes, to, bytes, error);
    if (count < 0)
        return (int)count;
    return (size_t)count == bytes
               ? 0
               : nr_fail(error, -EINVAL,
                         "it is truncated: the input ends after %zd of the %zu bytes of its %s", count, bytes,
                         name);
}

static bool all_within(const float *values, size_t count, float low, float high)
{
    bool within = true;
    for (size_t i = 0; i < count; i++)
        within &= values[i] >= low && values[i] <= high;
    return within;
}

static int read_floats(nr_mlx_input *input, const char *name, float *to, size_t count, nr_error *error)
{
    int status = read_part(input, name, to, count * sizeof *to, error);
    if (!status && !all_within(to, count, -FLT_MAX, FLT_MAX))
        return nr_fail(error, -EINVAL, "its %s holds a value that is not finite", name);
    return status;
}

static int read_colour(nr_mlx_input *input, nr_sample_type type, nr_error *error)
{
    const size_t count = 3 * nr_size_area(input->size);
    return type == NR_F32 ? read_floats(input, "colour", input->colour, count, error)
                          : read_part(input, "colour", input->colour, count * nr_sample_bytes(type), error);
}

/* From the end, since the floats take the integers' place. */
static void widen(float *values, size_t count, nr_sample_type type)
{
    const uint8_t *codes = (const uint8_t *)values;
    for (size_t i = count; type != NR_F32 && i-- > 0;)
        values[i] =
            type == NR_U8 ? (float)codes[i] / UINT8_MAX : (float)nr_load_le(codes + 2 * i, 2) / UINT16_MAX;
}

static int check_flags(const nr_mlx_input *input, uint32_t flags, nr_error *error)
{
    const uint32_t known = RESET | (input->version >= 2 ? HAS_CONFIDENCE : 0) |
                           (input->version >= 3 ? OMITS_DEPTH | IS_U8 | IS_U16 : 0);
    if (flags & ~known)
        return nr_fail(error, -EINVAL, "its flags, 0x%x, have bits that are unknown in --protocol-version %u",
                       flags, input->version);
    if (!input->temporal && flags & (HAS_CONFIDENCE | OMITS_DEPTH))
        return nr_fail(error, -EINVAL, "its flags for confidence and depth need --mode temporal");
    if (flags & IS_U8 && flags & IS_U16)
        return nr_fail(error, -EINVAL, "its flags say that the colour is both u8 and u16");
    return 0;
}

static int read_guides(nr_mlx_input *input, uint32_t flags, nr_error *error)
{
    const size_t area = nr_size_area(input->size);
    int status = read_floats(input, "motion", input->motion, 2 * area, error);
    if (!status && !(flags & OMITS_DEPTH))
        status = read_floats(input, "depth", input->depth, area, error);
    if (status || !input->has_confidence)
        return status;
    status = read_floats(input, "confidence", input->confidence, area, error);
    if (!status && !all_within(input->confidence, area, 0, 1))
        return nr_fail(error, -EINVAL, "its confidence holds a value outside 0 to 1");
    return status;
}

static int read_parts(nr_mlx_input *input, nr_error *error)
{
    uint32_t flags = 0;
    int status = read_part(input, "flags", &flags, sizeof flags, error);
    if (status || (status = check_flags(input, flags, error)))
        return status;
    input->reset = flags & RESET;
    input->has_confidence = flags & HAS_CONFIDENCE;
    const nr_sample_type type = flags & IS_U8 ? NR_U8 : flags & IS_U16 ? NR_U16 : NR_F32;
    if ((status = read_colour(input, type, error)))
        return status;
    widen(input->colour, 3 * nr_size_area(input->size), type);
    if (input->temporal)
        status = read_guides(input, flags, error);
    if (!status && input->source != input->colour)
        status = read_floats(input, "source", input->source, 3 * nr_size_area(input->output_size), error);
    return status;
}

static int has_more(nr_mlx_input *input, nr_error *error)
{
    return (int)nr_input_peek(input->bytes, 1, &(const uint8_t *){NULL}, error);
}

static int count_frame(nr_mlx_input *input, int status, nr_error *error)
{
    if (status)
        nr_error_prefix(error, "frame %" PRIu64, input->frames);
    input->frames += !status;
    return status ? status : 1;
}

int nr_mlx_read_frame(nr_mlx_input *input, nr_error *error)
{
    int more = has_more(input, error);
    return more > 0 ? count_frame(input, read_parts(input, error), error) : more;
}

int nr_mlx_read_bare_frame(nr_mlx_input *input, nr_sample_type type, nr_error *error)
{
    int more = has_more(input, error);
    return more > 0 ? count_frame(input, read_colour(input, type, error), error) : more;
}
