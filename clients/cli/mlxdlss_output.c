#include "clients/cli/mlxdlss_output.h"

#include "base/util.h"
#include "clients/common/renderer.h"
#include "media/descriptor.h"

#include <stdlib.h>
#include <unistd.h>

/* The server works on one frame while the next is read. */
enum { CREDITS = 2 };

nr_format nr_mlx_format(nr_sample_type type)
{
    return (nr_format){NR_RGB, type, 8 * (uint32_t)nr_sample_bytes(type)};
}

int nr_mlx_output_open(nr_mlx_output *output, const nr_server_choice *choice, nr_error *error)
{
    if (output->generation.factor == 1)
        return 0;
    nr_stream_settings settings = nr_default_stream_settings(false);
    settings.interpolate = output->generation.factor;
    settings.scene_cut = output->generation.scene_cut;
    settings.no_render = true;
    nrc_options options = NRC_OPTIONS_INIT;
    options.credits = CREDITS;
    const nr_format format = nr_mlx_format(output->given_type);
    return nr_open_session(choice, options, &format, output->size, &settings, &output->session, error);
}

void nr_mlx_output_close(nr_mlx_output *output)
{
    nrc_close(output->session);
    free(output->held);
}

static void quantise(uint8_t *to, const float *values, size_t count, nr_sample_type type)
{
    for (size_t i = 0; i < count; i++) {
        const float value = values[i] > 0 ? NR_MIN(values[i], 1) : 0;
        if (type == NR_U8)
            to[i] = (uint8_t)floorf(value * UINT8_MAX + 0.5F);
        else
            nr_store_le(to + 2 * i, (uint16_t)floorf(value * UINT16_MAX + 0.5F), 2);
    }
}

static int hold(nr_mlx_output *output, const void *pictures, size_t count, nr_error *error)
{
    const size_t samples = count * 3 * nr_size_area(output->size),
                 bytes = samples * nr_sample_bytes(output->type);
    if (!count)
        return 0;
    if (output->held_bytes + bytes > output->capacity) {
        uint8_t *larger = realloc(output->held, output->held_bytes + bytes);
        if (!larger)
            return nr_fail_memory(error, "a batch of frames");
        output->held = larger;
        output->capacity = output->held_bytes + bytes;
    }
    if (output->type == output->given_type)
        memcpy(output->held + output->held_bytes, pictures, bytes);
    else
        quantise(output->held + output->held_bytes, pictures, samples, output->type);
    output->held_bytes += bytes;
    output->written += count;
    return 0;
}

static int receive(nr_mlx_output *output, nr_error *error)
{
    nrc_result result = NRC_RESULT_INIT;
    int status = nr_client_result(nrc_receive(output->session, &result, -1), error);
    output->received++;
    return status ? status
                  : hold(output, result.between, result.between_count + output->has_originals, error);
}

int nr_mlx_output_flush(nr_mlx_output *output, nr_error *error)
{
    int status = 0;
    while (!status && output->received < output->given)
        status = receive(output, error);
    if (!status && (status = nr_write_all(STDOUT_FILENO, output->held, output->held_bytes)))
        nr_error_set(error, "cannot write the output: %s", strerror(-status));
    output->held_bytes = 0;
    return status;
}

int nr_mlx_output_add(nr_mlx_output *output, const void *pixels, nr_error *error)
{
    if (!output->session) {
        int status = hold(output, pixels, 1, error);
        return status ? status : nr_mlx_output_flush(output, error);
    }
    const uint64_t pairs = output->given;
    const nr_format format = nr_mlx_format(output->given_type);
    nr_frame frame = nr_default_frame(nr_picture_packed(&format, output->size, (uint8_t *)pixels));
    frame.index = (uint32_t)pairs;
    frame.between = nr_evenly_between(pairs ? output->generation.factor : 1);
    int status = nrc_buffer(output->session) ? 0 : receive(output, error);
    if (status || (status = nr_send_frame(output->session, &frame, error)))
        return status;
    output->given++;
    return pairs % output->generation.batch == 0 ? nr_mlx_output_flush(output, error) : 0;
}
