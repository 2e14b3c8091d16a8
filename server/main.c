#include "base/program.h"
#include "base/util.h"
#include "protocol/message.h"
#include "server/daemon.h"
#include "server/pipe_mode.h"

#include <fcntl.h>
#include <unistd.h>

typedef struct arguments {
    bool stdio, version;
    nr_config_sources sources;
    nr_stream_options stream;
    const char *stream_option; /* one that was given */
} arguments;

static bool read_listen(const nr_option *option, const char *text, void *field, nr_error *wanted)
{
    (void)option;
    nr_address_list *list = field;
    return (list->count < NR_MAX_LISTENERS &&
            nr_address_parse(text, &list->addresses[list->count++], NULL) == 0) ||
           nr_fail(wanted, false, "up to 16 of unix:PATH (at most 107 bytes) or tcp:HOST:PORT");
}

#define AT(field) offsetof(arguments, field)

static const nr_option options[] = {
    {"--config", "FILE", nr_read_text, AT(sources.file),
     .help = "the settings, which these options override"},
    {"--listen", "unix:PATH|tcp:HOST:PORT", read_listen, AT(sources.listen),
     .help = "may be repeated (default: nr-server.sock in $XDG_RUNTIME_DIR, or in /run)"},
    {"--key-file", "FILE", nr_read_text, AT(sources.key_file), .help = "the shared key that TCP needs"},
    {"--stdio", NULL, nr_read_switch, AT(stdio),
     .help = "serve Y4M, raw frames or the protocol on stdin and stdout"},
    {"--version", NULL, nr_read_switch, AT(version), .help = "print the version"},
    {0},
};

static int parse(arguments *given, int argc, char **argv, nr_error *error)
{
    nr_config_sources *sources = &given->sources;
    const nr_precision unset = (nr_precision)NR_NOT_GIVEN;
    sources->engine.device.precision = unset;
    nr_command_line line = {
        "Usage: nr-server [--config FILE] [--listen ADDRESS]... [OPTIONS]\n"
        "       nr-server --stdio [OPTIONS]\n"
        "Serves the DLSS 5 Neural Rendering network to many clients, or to one pipe:\n"
        "  ffmpeg -i in.mp4 -f yuv4mpegpipe - | nr-server --stdio --model nvngx_dlssnr.dll |\n"
        "      ffmpeg -i - out.mp4",
        {{"Options", options, given},
         {"Model", nr_model_options, &sources->engine},
         {"Device", nr_device_option_table, &sources->engine},
         {"Stream, with --stdio", nr_stream_option_table, &given->stream, &given->stream_option},
         {"Look, with --stdio", nr_look_option_table, &given->stream, &given->stream_option},
         {"Messages, with --stdio", nr_message_option_table, &given->stream}}};
    int status = nr_options_parse(&line, argc, argv, error);
    if (status)
        return status;
    sources->precision_given = sources->engine.device.precision != unset;
    if (!sources->precision_given)
        sources->engine.device.precision = NR_FAST;

    if (given->stdio && (sources->file || sources->key_file || sources->listen.count))
        return nr_fail(error, -EINVAL,
                       "--config, --listen and --key-file are for the daemon, not for --stdio");
    if (!given->stdio && (given->stream_option || given->stream.quiet))
        return nr_fail(error, -EINVAL, "%s goes with --stdio, or with nr-client",
                       given->stream_option ? given->stream_option : "--quiet");
    return nr_stream_options_check(&given->stream, error);
}

/* Reads no more than the magic, and leaves it in the input's buffer for Y4M. */
static bool speaks_protocol(nr_input *input)
{
    ssize_t count = 1;
    while (input->end < NR_MAGIC_BYTES && count > 0)
        if ((count = input->read(input->source, input->buffer + input->end, NR_MAGIC_BYTES - input->end)) > 0)
            input->end += (size_t)count;
    return memcmp(input->buffer, NR_MESSAGE_MAGIC, NR_MAGIC_BYTES) == 0;
}

static int serve_protocol_on_stdio(const arguments *given, nr_error *error)
{
    if (given->stream_option)
        return nr_fail(error, -EINVAL, "%s is for Y4M and raw frames; in the protocol, the messages say it",
                       given->stream_option);
    /* The loop makes them non-blocking, which the shell that shares them would not expect. */
    int in_flags = fcntl(STDIN_FILENO, F_GETFL), out_flags = fcntl(STDOUT_FILENO, F_GETFL);
    int status = nr_daemon_run(&given->sources, true, error);
    fcntl(STDIN_FILENO, F_SETFL, in_flags);
    fcntl(STDOUT_FILENO, F_SETFL, out_flags);
    return status;
}

int main(int argc, char **argv)
{
    nr_program_start("nr-server");
    arguments given = {.stream = nr_default_stream_options()};
    nr_standard_input in;
    nr_error error;
    int status = parse(&given, argc, argv, &error);
    if (!status && given.stdio && !given.version)
        status = nr_standard_streams_open(&in, &error);
    if (status)
        return nr_program_end_usage(status, &error);

    if (given.version)
        puts("nr-server " NR_VERSION);
    else if (!given.stdio)
        status = nr_daemon_run(&given.sources, false, &error);
    else if (!given.stream.raw && speaks_protocol(&in.input))
        status = serve_protocol_on_stdio(&given, &error);
    else
        status = nr_run_pipe_mode(&in, &given.sources.engine, &given.stream, &error);
    return nr_program_end(status, &error);
}
