#include "base/program.h"
#include "base/util.h"
#include "server/pipe_mode.h"

typedef struct arguments {
    bool stdio, version;
} arguments;

static const nr_option options[] = {
    {"--stdio", NULL, nr_read_switch, offsetof(arguments, stdio),
     .help = "read frames from stdin and write them to stdout"},
    {"--version", NULL, nr_read_switch, offsetof(arguments, version), .help = "print the version"},
    {0},
};

int main(int argc, char **argv)
{
    nr_program_start("nr-server");
    arguments given = {0};
    nr_engine_options engine = {0};
    nr_stream_options stream = nr_default_stream_options();
    nr_command_line line = {
        "Usage: nr-server --stdio [OPTIONS]\n"
        "Runs video through the DLSS 5 Neural Rendering network:\n"
        "  ffmpeg -i in.mp4 -f yuv4mpegpipe - | nr-server --stdio --model nvngx_dlssnr.dll |\n"
        "      ffmpeg -i - out.mp4",
        {{"Options", options, &given},
         {"Model", nr_model_options, &engine},
         {"Device", nr_device_option_table, &engine},
         {"Stream", nr_stream_option_table, &stream}}};
    nr_error error;
    int status = nr_options_parse(&line, argc, argv, &error);
    if (!status && given.version) {
        puts("nr-server " NR_VERSION);
        return nr_program_end(0, &error);
    }
    if (!status && !given.stdio)
        status = nr_fail(&error, -EINVAL, "give --stdio and pipe a video through; --help shows how");
    if (!status)
        status = nr_stream_options_check(&stream, &error);
    nr_standard_input in;
    if (!status)
        status = nr_standard_streams_open(&in, &error);
    if (status)
        return nr_program_end_usage(status, &error);
    return nr_program_end(nr_run_pipe_mode(&in, &engine, &stream, &error), &error);
}
