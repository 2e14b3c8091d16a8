#include "server/pipe_mode.h"

#include "base/program.h"

typedef struct pipe_mode {
    nr_engine engine;
    nr_stream *stream;
    nr_stream_settings settings;
    bool quiet, builtin;
} pipe_mode;

static int start(void *context, const nr_format *format, nr_size size, nr_pipelining *pipelining,
                 nr_error *error)
{
    (void)format;
    pipe_mode *mode = context;
    const nr_device_info *device = nr_device_describe(mode->engine.device);
    pipelining->depth = device->in_flight;
    int status = nr_stream_open(mode->engine.network, size, &mode->settings, &mode->stream, error);
    if (!status && !mode->quiet)
        nr_say("%ux%u frames on %s", size.width, size.height, nr_device_format(device).text);
    if (!status && !mode->quiet && mode->builtin)
        nr_say(NR_BUILTIN_NOTICE);
    return status;
}

/* Unlike a device that was never there, one that is lost on the way is worth another try. */
static int outcome(int status)
{
    return status == -ENODEV ? -ECONNABORTED : status;
}

static int submit(void *context, const nr_frame *frame, const nr_picture *output, nr_error *error)
{
    return outcome(nr_stream_submit(((pipe_mode *)context)->stream, frame, output, error));
}

static int collect(void *context, const nr_picture *output, nr_error *error)
{
    (void)output;
    return outcome(nr_stream_collect(((pipe_mode *)context)->stream, NULL, error));
}

static void cancel(void *context)
{
    nr_device_cancel(((pipe_mode *)context)->engine.device);
}

int nr_run_pipe_mode(nr_standard_input *in, const nr_engine_options *engine, const nr_stream_options *stream,
                     nr_error *error)
{
    pipe_mode mode = {.settings = nr_stream_settings_of(stream, false),
                      .quiet = stream->quiet,
                      .builtin = nr_engine_uses_builtin(engine)};
    int status = nr_engine_open(&mode.engine, engine, error);
    if (!status)
        status = nr_pump(in, stream, &(nr_renderer){&mode, start, submit, collect, cancel, nr_say}, error);
    nr_stream_close(mode.stream);
    nr_engine_close(&mode.engine);
    return status;
}
