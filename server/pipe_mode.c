#include "server/pipe_mode.h"

#include "base/program.h"

typedef struct pipe_mode {
    nr_engine engine;
    nr_stream *stream;
    bool quiet, builtin;
} pipe_mode;

static int start(void *context, const nr_format *format, nr_size size, nr_pipelining *pipelining,
                 nr_error *error)
{
    (void)format;
    (void)pipelining;
    pipe_mode *mode = context;
    int status = nr_stream_open(mode->engine.network, size, &mode->stream, error);
    if (!status && !mode->quiet)
        nr_say("%ux%u frames on %s", size.width, size.height,
               nr_device_format(nr_device_describe(mode->engine.device)).text);
    if (!status && mode->builtin)
        nr_say(NR_SYNTHETIC_WARNING);
    return status;
}

static int render(void *context, const nr_frame *frame, const nr_picture *output, nr_error *error)
{
    return nr_stream_process(((pipe_mode *)context)->stream, frame, output, NULL, error);
}

static void cancel(void *context)
{
    nr_device_cancel(((pipe_mode *)context)->engine.device);
}

int nr_run_pipe_mode(nr_standard_input *in, const nr_engine_options *engine, const nr_stream_options *stream,
                     nr_error *error)
{
    pipe_mode mode = {.quiet = stream->quiet, .builtin = nr_engine_uses_builtin(engine)};
    int status = nr_engine_open(&mode.engine, engine, error);
    if (!status)
        status = nr_pump(in, stream, &(nr_renderer){&mode, start, render, NULL, cancel, nr_say}, error);
    nr_stream_close(mode.stream);
    nr_engine_close(&mode.engine);
    return status;
}
