#include "engine/model/synth.h"

#include "engine/families/generation/layers.h"
#include "tools/nr-model/commands.h"

typedef struct arguments {
    nr_synth_recipe recipe;
    const char *depths, *output;
    bool interpolation, hot;
} arguments;

static const nr_option options[] = {
    {"--seed", "N", nr_read_count, offsetof(arguments, recipe.seed),
     .help = "the seed of the random weights (default 1)", .high = UINT32_MAX},
    {"--depths", "D,D[,D,D,D[/GLOBALS]]", nr_read_text, offsetof(arguments, depths),
     .help = "the blocks of each stage, and the global blocks (default 4,4,6,8,8/8, the large network)"},
    {"--tame", NULL, nr_read_switch, offsetof(arguments, recipe.tame),
     .help = "make the weights small enough to keep the picture in range"},
    {"--real-ranges", NULL, nr_read_switch, offsetof(arguments, recipe.real_ranges),
     .help = "give attention's biases and temperatures the ranges of the vendor's weights"},
    {"--interpolation", NULL, nr_read_switch, offsetof(arguments, interpolation),
     .help = "make weights for the frame generation network instead, as a safetensors file"},
    {"--hot", NULL, nr_read_switch, offsetof(arguments, hot),
     .help = "with --interpolation, make them large enough to reach the activation's limit"},
    {"-o", "FILE", nr_read_text, offsetof(arguments, output), .help = "the file to write; required"},
    {"--output", "FILE", nr_read_text, offsetof(arguments, output), .help = NULL},
    {0},
};

int nr_command_synth(int argc, char **argv)
{
    arguments given = {.recipe.seed = 1};
    nr_command_line line = {
        "Usage: nr-model synth [OPTIONS] -o FILE\n"
        "Writes seeded random weights, for tests and benchmarks. Their picture means nothing.",
        "nr-model synth -o large.bin\n"
        "nr-model synth --seed 3 --depths 1,1,2 --tame -o shallow.bin\n"
        "nr-model synth --interpolation -o generation.safetensors",
        {{"Options", options, &given}}};
    nr_error error;
    int status = nr_options_parse(&line, argc, argv, &error);
    if (!status && given.interpolation && (given.depths || given.recipe.tame || given.recipe.real_ranges))
        status =
            nr_fail(&error, -EINVAL, "--depths, --tame and --real-ranges do not go with --interpolation");
    if (!status && given.hot && !given.interpolation)
        status = nr_fail(&error, -EINVAL, "--hot needs --interpolation");
    if (!status)
        status = nr_depths_parse(given.depths ? given.depths : "4,4,6,8,8", &given.recipe.depths, &error);
    if (!status && !given.output)
        status = nr_fail(&error, -EINVAL, "synth needs a file to write: -o FILE");
    if (status)
        return nr_program_end_usage(status, &error);

    nr_model *model = NULL;
    status = given.interpolation ? nr_generation_synthesise(given.recipe.seed, given.hot, &model, &error)
                                 : nr_model_synthesise(&given.recipe, &model, &error);
    if (!status)
        status = nr_write_model(model, given.output, &error);
    nr_model_close(model);
    return nr_program_end(status, &error);
}
