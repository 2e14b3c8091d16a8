#include "clients/cli/commands.h"

#include <string.h>
#include <unistd.h>

static int run_video(int argc, char **argv)
{
    (void)argc;
    nr_path program = nr_sibling_program("nr-client-video");
    execvp(program.text, argv);
    nr_say("cannot start %s: %s; building it needs FFmpeg's libraries", program.text, strerror(errno));
    return NR_EXIT_FAILED;
}

int main(int argc, char **argv)
{
    static const nr_command commands[] = {
        {"video", run_video, "render a video, a still or a folder of them"},
        {"stream", nr_command_stream, "render Y4M or raw frames from stdin to stdout"},
        {"status", nr_command_status, "show a daemon's devices, models and sessions"},
        {"bundle", nr_command_bundle, "compare with frames captured from the vendor's runtime"},
        {0},
    };
    return nr_program_run("nr-client", commands, argc, argv);
}
