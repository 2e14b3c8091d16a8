/* nr-client stream: pipe mode through a server. */
#include "base/util.h"
#include "clients/cli/server.h"
#include "protocol/names.h"
#include "protocol/pump.h"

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
    wanted->width = size.width;
    wanted->height = size.height;
    wanted->format = (nrc_format){
        nr_layout_names[format->layout], nr_sample_names[format->type], format->bits,
        format->premultiplied,           nr_subsampling_name(format),   nr_siting_names[format->siting],
        nr_matrix_names[format->matrix], nr_range_names[format->range]};
    int status = nr_open_session(&run->choice, wanted, &run->session, error);
    if (status)
        return status;

    const nrc_info *info = nrc_describe(run->session);
    *pipelining = (nr_pipelining){info->credits, nrc_descriptor(run->session)};
    if (!run->options.quiet)
        nr_say("%ux%u frames on %s, through %s", size.width, size.height, info->description,
               run->choice.private_server ? "a private server" : "the daemon");
    if (info->synthetic)
        nr_say(NR_SYNTHETIC_WARNING);
    return 0;
}

static nrc_guide guide_of(const nr_plane *plane)
{
    return (nrc_guide){plane->data,
                       nr_sample_names[plane->type],
                       plane->channels,
                       plane->size.width,
                       plane->size.height,
                       plane->stride,
                       {plane->rect.x, plane->rect.y, plane->rect.width, plane->rect.height}};
}

static int submit(void *context, const nr_frame *frame, const nr_picture *output, nr_error *error)
{
    (void)output;
    const nr_controls *c = &frame->controls;
    const nr_reprojection *how = &frame->reprojection;
    nrc_frame request = {
        .struct_size = sizeof request,
        .index = frame->index,
        .controls = {NULL, (int)c->style, c->auto_mask, c->tone, c->structure, c->skin, c->intensity},
        .planes = {frame->colour.data[0]},
        .motion = guide_of(&frame->guides[NR_MOTION]),
        .depth = guide_of(&frame->guides[NR_DEPTH]),
        .mask = guide_of(&frame->guides[NR_MASK]),
        .confidence = guide_of(&frame->guides[NR_CONFIDENCE]),
        .motion_units = nr_units_names[how->units],
        .motion_scale = {how->scale[0], how->scale[1]},
        .jitter = {how->jitter[0], how->jitter[1]},
        .closest_depth = how->depth_mode == NR_DEPTH_CLOSEST,
        .depth_inverted = how->depth_inverted};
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
