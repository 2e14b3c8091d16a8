#include "clients/cli/mlxdlss_stream.h"

#include "base/util.h"
#include "clients/common/renderer.h"

#include <stdlib.h>

typedef struct renderer {
    nrc_session *session;
    nr_size size;   /* that the network sees */
    uint32_t index; /* since the last reset */
    nr_mlx_filter to_network, to_output, blur;
    float *composed; /* NULL if both strengths are 1 */
} renderer;

static int open_renderer(renderer *self, const nr_mlx_job *job, nr_error *error)
{
    const nr_size given = job->input.size, wanted = job->output.size;
    self->size = nr_processing_size(&(nr_stream_settings){.scale = job->processing_scale}, given);
    nrc_options options = NRC_OPTIONS_INIT;
    options.credits = 1;
    const nr_format format = nr_mlx_format(NR_F32);
    int status =
        nr_open_session(&job->renderer, options, &format, self->size, &job->settings, &self->session, error);
    if (!status)
        status = nr_mlx_resizer_open(&self->to_network, given, self->size, error);
    if (!status)
        status = nr_mlx_resizer_open(&self->to_output, self->size, wanted, error);
    if (status || (job->strengths.detail == 1 && job->strengths.colour == 1))
        return status;
    self->composed = malloc(nr_picture_packed_bytes(&format, wanted));
    return self->composed ? nr_mlx_blur_open(&self->blur, wanted, job->detail_radius, error)
                          : nr_fail_memory(error, "a frame");
}

static void close_renderer(renderer *self)
{
    nrc_close(self->session);
    nr_mlx_filter_close(&self->to_network);
    nr_mlx_filter_close(&self->to_output);
    nr_mlx_filter_close(&self->blur);
    free(self->composed);
}

static nr_plane guide_of(const nr_mlx_input *input, nr_guide guide, const float *values)
{
    const uint32_t channels = nr_guide_channels(guide);
    return (nr_plane){(const uint8_t *)values, NR_F32, channels, input->size,
                      .stride = sizeof(float) * channels * input->size.width};
}

/* The depth stays here, since neither MLX-DLSS nor the vendor's runtime uses it. */
static int send_frame(renderer *self, const nr_mlx_job *job, nr_error *error)
{
    const nr_mlx_input *input = &job->input;
    const nr_format format = nr_mlx_format(NR_F32);
    nr_frame frame = nr_default_frame(nr_picture_packed(
        &format, self->size, (uint8_t *)nr_mlx_filter_apply(&self->to_network, input->colour)));
    self->index = input->reset ? 0 : self->index;
    frame.index = self->index++;
    frame.reset = input->reset || !input->temporal;
    frame.controls = job->controls;
    frame.reprojection.units = NR_MOTION_UV;
    if (input->temporal)
        frame.guides[NR_MOTION] = guide_of(input, NR_MOTION, input->motion);
    if (input->has_confidence)
        frame.guides[NR_CONFIDENCE] = guide_of(input, NR_CONFIDENCE, input->confidence);
    return nr_send_frame(self->session, &frame, error);
}

static int render_frame(renderer *self, nr_mlx_job *job, nr_error *error)
{
    nrc_result result = NRC_RESULT_INIT;
    int status = send_frame(self, job, error);
    if (status || (status = nr_client_result(nrc_receive(self->session, &result, -1), error)))
        return status;
    const float *rendered = nr_mlx_filter_apply(&self->to_output, result.pixels);
    if (self->composed)
        nr_mlx_compose(&self->blur, job->strengths, job->input.source, rendered, self->composed);
    return nr_mlx_output_add(&job->output, self->composed ? self->composed : rendered, error);
}

/* Returns 1 for a frame, 0 at the end, or a negative errno value. */
static int pass_frame(nr_mlx_job *job, renderer *through, nr_error *error)
{
    int status = through ? nr_mlx_read_frame(&job->input, error)
                         : nr_mlx_read_bare_frame(&job->input, job->output.given_type, error);
    if (status <= 0)
        return status;
    status = through ? render_frame(through, job, error)
                     : nr_mlx_output_add(&job->output, job->input.colour, error);
    return status ? status : 1;
}

/* With no renderer, the frames go straight to the output. */
static int run(nr_mlx_job *job, renderer *through, nr_error *error)
{
    int status = through ? open_renderer(through, job, error) : 0;
    if (!status)
        status = nr_mlx_output_open(&job->output, &job->generator, error);
    if (!status)
        status = nr_mlx_input_open(&job->input, error);
    const double start = nr_now();
    for (bool more = !status; more; more = status > 0)
        status = pass_frame(job, through, error);
    if (!status)
        status = nr_mlx_output_flush(&job->output, error);
    job->seconds = nr_now() - start;

    nr_mlx_input_close(&job->input);
    nr_mlx_output_close(&job->output);
    if (through)
        close_renderer(through);
    nr_close_session(NULL);
    return status;
}

int nr_mlx_run_stream(nr_mlx_job *job, nr_error *error)
{
    return run(job, &(renderer){0}, error);
}

int nr_mlx_run_generation(nr_mlx_job *job, nr_error *error)
{
    return run(job, NULL, error);
}
