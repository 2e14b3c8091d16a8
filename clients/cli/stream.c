/* nr-client stream: pipe mode through a server. */
#include "clients/cli/commands.h"
#include "clients/common/renderer.h"
#include "media/pipe.h"

typedef struct stream {
    nr_server_choice choice;
    nr_stream_options options;
    nrc_options session_options;
    nrc_session *session;
} stream;

static const nr_option options[] = {
    {"--live", NULL, nr_read_switch, offsetof(nrc_options, live),
     .help = "go before the daemon's other work, as a player does, and skip the warm-up"},
    {"--transport", "auto|plain|zstd|shared", nr_read_choice, offsetof(nrc_options, transport),
     .help = "how pixels reach the daemon; zstd suits a slow network (default auto: shared memory on a Unix "
             "socket, else plain)"},
    {0},
};

static int open_session(void *context, const nr_format *format, nr_size size, uint32_t interpolate,
                        nr_renderer *renderer, nr_error *error)
{
    stream *run = context;
    nr_stream_settings settings = nr_stream_settings_of(&run->options, run->session_options.live);
    settings.interpolate = interpolate;
    int status =
        nr_open_session(&run->choice, run->session_options, format, size, &settings, &run->session, error);
    if (status)
        return status;
    *renderer = nr_session_renderer(run->session);
    nr_announce_session(run->session, size, &run->options);
    return 0;
}

int nr_command_stream(int argc, char **argv)
{
    stream run = {.options = nr_default_stream_options(), .session_options = NRC_OPTIONS_INIT};
    nr_command_line line = {"Usage: nr-client stream [OPTIONS]\n"
                            "Renders Y4M or raw frames from stdin to stdout.\n" NR_SERVER_USAGE,
                            "ffmpeg -i in.mp4 -f yuv4mpegpipe - | nr-client stream | ffmpeg -i - out.mp4\n"
                            "nr-client stream --raw rgba --size 1280x720 --live < in.rgba > out.rgba\n"
                            "nr-client stream --server tcp:render1:7650 --key-file nr.key < in.y4m > out.y4m",
                            {NR_SERVER_OPTION_GROUPS(&run.choice),
                             {"Server", options, &run.session_options},
                             {"Frames", nr_raw_options, &run.options},
                             {"Colour", nr_yuv_options, &run.options},
                             NR_RENDER_OPTION_GROUPS(&run.options, NULL)}};
    nr_error error;
    nr_standard_input in;
    int status = nr_options_parse(&line, argc, argv, &error);
    if (!status)
        status = nr_server_choice_check(&run.choice, &error);
    if (!status)
        status = nr_stream_options_check(&run.options, &error);
    if (!status)
        status = nr_standard_streams_open(&in, &error);
    if (status)
        return nr_program_end_usage(status, &error);

    nr_warn_of_idle_model(&run.options, run.choice.engine[NR_ENGINE_INTERPOLATION_MODEL]);
    status = nr_pipe_run(&in, &run.options, open_session, &run, &error);
    nr_close_session(run.session);
    return nr_program_end(status, &error);
}
