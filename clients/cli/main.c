#include "clients/cli/commands.h"
#include "clients/lib/private_server.h"

#include <string.h>
#include <unistd.h>

/* These commands are programs of their own, so that the others need not load their libraries. */
static int run_sibling(const char *name, char **argv)
{
    nr_path program = nr_find_program(name);
    execvp(program.text, argv);
    nr_say("cannot start %s: %s; make demo installs what it needs", program.text, strerror(errno));
    return NR_EXIT_FAILED;
}

static int run_video(int argc, char **argv)
{
    (void)argc;
    return run_sibling("nr-client-video", argv);
}

static int run_web(int argc, char **argv)
{
    (void)argc;
    return run_sibling("nr-client-web", argv);
}

/* That program reads the command's name too, which stands just before its arguments. */
static int run_farm(int argc, char **argv)
{
    (void)argc;
    return run_sibling("nr-client-farm", argv - 1);
}

int main(int argc, char **argv)
{
    static const nr_command commands[] = {
        {"video", run_video, "render videos, stills, sequences or folders; a second run resumes"},
        {"web", run_web, "compare looks and queue files on a page in the browser"},
        {"batch", run_farm,
         "render a numbered sequence with its passes, as from Blender; a second run resumes"},
        {"submit", run_farm, "render such a sequence in chunks, on Slurm"},
        {"stream", nr_command_stream, "render Y4M or raw frames from stdin to stdout"},
        {"play", nr_command_play, "run a game or any other Vulkan program, and render its frames"},
        {"adjust", nr_command_adjust, "change the effect while such a game runs"},
        {"status", nr_command_status, "show a daemon's devices, models and sessions, and your games"},
        {"compare", run_farm, "compare with a picture that the vendor's runtime made"},
        {"bundle", nr_command_bundle, "compare with frames captured from the vendor's runtime"},
        {"mlxdlss", nr_command_mlxdlss, "stand in for MLX-DLSS's stream and framegen-stream"},
        {0},
    };
    if (argc > 0 && strcmp(basename(argv[0]), "mlxdlss") == 0) {
        nr_program_start("mlxdlss");
        return nr_command_mlxdlss(argc, argv);
    }
    return nr_program_run("nr-client",
                          "nr-client video in.mp4 out.mp4\n"
                          "nr-client video photo.jpg out.png --model nvngx_dlssnr.dll\n"
                          "nr-client batch render/shot_####.exr final/shot_####.exr",
                          commands, argc, argv);
}
