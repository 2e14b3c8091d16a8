#include "clients/cli/bundle.h"

#include "clients/cli/commands.h"

#include <string.h>

const char *const nr_capture_names[NR_CAPTURE_COUNT] = {"color", "motion", "depth", "output"};

int nr_bundle_check_size(const nr_bundle *bundle, nr_capture capture, const char *name, size_t bytes,
                         nr_error *error)
{
    static const unsigned channels[NR_CAPTURE_COUNT] = {3, 2, 1, 3};
    nr_size size = capture == NR_CAPTURE_MOTION ? bundle->motion_size : bundle->size;
    size_t wanted = nr_size_area(size) * channels[capture] * sizeof(float);
    if (bytes != wanted)
        return nr_fail(error, -EINVAL, "%s has %zu bytes, where %ux%u with %u floats a pixel needs %zu", name,
                       bytes, size.width, size.height, channels[capture], wanted);
    return 0;
}

int nr_command_bundle(int argc, char **argv)
{
    const char *verb = argc > 1 ? argv[1] : "";
    if (strcmp(verb, "make") == 0)
        return nr_command_bundle_make(argc - 1, argv + 1);
    if (strcmp(verb, "check") == 0)
        return nr_command_bundle_check(argc - 1, argv + 1);

    nr_command_line line = {
        "Usage: nr-client bundle make|check DIR [OPTIONS]\n"
        "Compares this project with frames captured from the vendor's runtime. make writes their\n"
        "manifest, and check renders them. Each has its own --help.",
        "nr-client bundle make captures --size 1280x720\n"
        "nr-client bundle check captures --model nvngx_dlssnr.dll"};
    nr_error error;
    int status = nr_options_parse(&line, verb[0] == '-' ? argc : 1, argv, &error);
    return nr_program_end_usage(status ? status : nr_fail(&error, -EINVAL, "bundle needs make or check"),
                                &error);
}
