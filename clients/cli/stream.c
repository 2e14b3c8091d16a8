/* nr-client stream: pipe mode through a server. */
#include "base/util.h"
#include "clients/common/convert.h"
#include "clients/common/server.h"
#include "media/pump.h"

typedef struct stream {
    nr_server_choice choice;
    nr_stream_options options;
    nrc_options session_options;
    nrc_session *session;
} stream;

static const nr_option options[] = {
    {"--live", NULL, nr_read_switch, offsetof(nrc_options, live), .help = "be served before batch sessions"},
    {"--transport", "auto|plain|zstd|shared", nr_read_choice, offsetof(nrc_options, transport),
     .help = "default auto: shared memory on a Unix socket, else plain"},
    {0},
};

static int start(void *context, const nr_format *format, nr_size size, nr_pipelining *pipelining,
                 nr_error *error)
{
    stream *run = context;
    nrc_options *wanted = &run->session_options;
    nr_stream_settings settings = nr_stream_settings_of(&run->options, wanted->live);
    nr_request_stream(wanted, format, size, &settings);
    int status = nr_open_session(&run->choice, wanted, &run->session, error);
    if (status)
        return status;

    const nrc_info *info = nrc_describe(run->session);
    *pipelining = (nr_pipelining){info->credits, nrc_descriptor(run->session)};
    if (!run->options.quiet)
        nr_announce_session(&run->choice, run->session, size);
    return 0;
}

static int submit(void *context, const nr_frame *frame, const nr_picture *output, nr_error *error)
{
    (void)output;
    nrc_frame request = nr_request_frame(frame);
    return nr_client_result(nrc_send(((stream *)context)->session, &request), error);
}

static int collect(void *context, const nr_picture *output, nr_error *error)
{
    nrc_session *session = ((stream *)context)->session;
    nrc_result result = NRC_RESULT_INIT;
    int status = nrc_receive(session, &result, 0);
    if (!status)
        memcpy(output->data[0], result.pixels, nrc_describe(session)->frame_bytes);
    return nr_client_result(status, error);
}

int nr_command_stream(int argc, char **argv)
{
    stream run = {.options = nr_default_stream_options(), .session_options = NRC_OPTIONS_INIT};
    nr_command_line line = {
        "Usage: nr-client stream [OPTIONS]\n"
        "Does what nr-server --stdio does, through a daemon. With no --server it takes the default\n"
        "daemon, unless none answers or an engine option is given: then it starts a private server.",
        {{"Server", nr_server_options, &run.choice.server},
         {"Session", options, &run.session_options},
         {"Engine", nr_engine_choice_options, &run.choice},
         {"Stream", nr_stream_option_table, &run.options},
         {"Look", nr_look_option_table, &run.options},
         {"Messages", nr_message_option_table, &run.options}}};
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

    status = nr_pump(&in, &run.options, &(nr_renderer){&run, start, submit, collect, NULL, nr_say}, &error);
    int server_status = nr_close_session(&run.choice, run.session, status != 0);
    return server_status ? server_status : nr_program_end(status, &error);
}
