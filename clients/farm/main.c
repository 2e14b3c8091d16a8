/* nr-client batch and submit. */
#include "clients/farm/job.h"

int main(int argc, char **argv)
{
    static const nr_command commands[] = {
        {"batch", nr_command_batch, "render a numbered sequence"},
        {"submit", nr_command_submit, "the same on Slurm"},
        {0},
    };
    return nr_program_run("nr-client",
                          "nr-client batch render/shot_####.exr final/shot_####.exr\n"
                          "nr-client submit render/shot_####.exr final/shot_####.exr --wait",
                          commands, argc, argv);
}
