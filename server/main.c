#include "base/program.h"
#include "base/util.h"
#include "server/daemon.h"
#include "server/net/control_socket.h"
#include "server/pipe_mode.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct arguments {
    bool stdio, private, version;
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
     .help = "the daemon's settings file, which these options override (default: the models, devices and "
             "limits of "
             "nr-server/nr-server.jsonc in ~/.config, or else in /etc)"},
    {"--listen", "unix:PATH|tcp:HOST:PORT", read_listen, AT(sources.listen),
     .help = "where the daemon listens; may be repeated (default: nr-server.sock in $XDG_RUNTIME_DIR, or in "
             "/run)"},
    {"--key-file", "FILE", nr_read_text, AT(sources.key_file),
     .help = "the key that the daemon shares with its TCP clients"},
    {"--stdio", NULL, nr_read_switch, AT(stdio),
     .help = "be no daemon: render Y4M, raw frames or the protocol from stdin to stdout"},
    {"--version", NULL, nr_read_switch, AT(version), .help = "print the version"},
    {"--private", NULL, nr_read_switch, AT(private)},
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
        "Runs the DLSS 5 Neural Rendering network, as a daemon for many clients or in one pipe.\n"
        "The options from \"Frames\" on go with --stdio. For files, see nr-client video.",
        "nr-server --model nvngx_dlssnr.dll\n"
        "nr-server --listen tcp:0.0.0.0:7650 --key-file nr.key\n"
        "ffmpeg -i in.mp4 -f yuv4mpegpipe - | nr-server --stdio | ffmpeg -i - out.mp4",
        {{"Options", options, given},
         {"Model", nr_model_options, &sources->engine},
         {"Model", nr_interpolation_model_options, &sources->engine},
         {"Device", nr_device_option_table, &sources->engine},
         {"Frames", nr_raw_options, &given->stream, &given->stream_option},
         {"Colour", nr_yuv_options, &given->stream, &given->stream_option},
         NR_RENDER_OPTION_GROUPS(&given->stream, &given->stream_option)}};
    int status = nr_options_parse(&line, argc, argv, error);
    if (status)
        return status;
    sources->mode = given->private ? NR_PRIVATE_MODE : given->stdio ? NR_STDIO_MODE : NR_DAEMON_MODE;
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
    int status = nr_daemon_run(&given->sources, error);
    fcntl(STDIN_FILENO, F_SETFL, in_flags);
    fcntl(STDOUT_FILENO, F_SETFL, out_flags);
    return status;
}

static int serve_privately(const arguments *given)
{
    /* The parent's own descriptors would stay open for as long as this runs, and its pipes would never end.
     */
    syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
    nr_error error;
    int status = nr_daemon_run(&given->sources, &error);
    return status && nr_report_failed_start(status, &error) ? NR_EXIT_FAILED : nr_program_end(status, &error);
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
    else if (given.private)
        return serve_privately(&given);
    else if (!given.stdio)
        status = nr_daemon_run(&given.sources, &error);
    else if (!given.stream.raw && speaks_protocol(&in.input))
        status = serve_protocol_on_stdio(&given, &error);
    else
        status = nr_run_pipe_mode(&in, &given.sources.engine, &given.stream, &error);
    return nr_program_end(status, &error);
}
