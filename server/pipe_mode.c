#include "server/pipe_mode.h"

#include "base/program.h"

typedef struct pipe_mode {
    const nr_stream_options *options;
    bool builtin;
    nr_engine engine;
    nr_stream *stream;
} pipe_mode;

/* Unlike a device that was never there, one that is lost on the way is worth another try. */
static int outcome(int status)
{
    return status == -ENODEV ? -ECONNABORTED : status;
}

static int submit(void *context, nr_item *item, nr_error *error)
{
    return outcome(nr_stream_submit(((pipe_mode *)context)->stream, &item->frame, &item->output, error));
}

static int collect(void *context, nr_item *item, nr_error *error)
{
    nr_frame_report report = {0};
    int status = nr_stream_collect(((pipe_mode *)context)->stream, &report, error);
    item->reset = report.reset;
    return outcome(status);
}

static void cancel(void *context)
{
    nr_device_cancel(((pipe_mode *)context)->engine.device);
}

static void register_memory(void *context, void *memory, size_t bytes)
{
    nr_stream_register_memory(((pipe_mode *)context)->stream, memory, bytes);
}

static void close_stream(void *context)
{
    nr_stream_close(((pipe_mode *)context)->stream);
}

static int open_stream(void *context, const nr_format *format, nr_size size, uint32_t interpolate,
                       nr_renderer *renderer, nr_error *error)
{
    (void)format;
    pipe_mode *mode = context;
    const nr_device_info *device = nr_device_describe(mode->engine.device);
    nr_stream_settings settings = nr_stream_settings_of(mode->options, false);
    settings.interpolate = interpolate;
    int status = nr_stream_open(mode->engine.networks, size, &settings, &mode->stream, error);
    if (status)
        return status;
    *renderer =
        (nr_renderer){mode, device->in_flight, -1, submit, collect, cancel, register_memory, close_stream};
    if (!mode->options->quiet)
        nr_say("%ux%u frames on %s", size.width, size.height, nr_device_format(device).text);
    if (mode->builtin)
        nr_announce_builtin(mode->options);
    return 0;
}

int nr_run_pipe_mode(nr_standard_input *in, const nr_engine_options *engine, const nr_stream_options *stream,
                     nr_error *error)
{
    pipe_mode mode = {stream, nr_is_builtin(engine->model)};
    nr_warn_of_idle_model(stream, engine->interpolation_model);
    int status = nr_engine_open(&mode.engine, engine, error);
    for (size_t i = 0; i < mode.engine.warning_count; i++)
        nr_say("warning: %s", mode.engine.warnings[i].message);
    if (!status)
        status = nr_pipe_run(in, stream, open_stream, &mode, error);
    nr_engine_close(&mode.engine);
    return status;
}
