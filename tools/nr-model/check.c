/* Tests every set of kernels on every device. */
#include "engine/network.h"
#include "engine/selftest/selftest.h"
#include "tools/nr-model/checks.h"
#include "tools/nr-model/commands.h"

typedef struct examination {
    nr_device_options wanted;
    bool quick;
    nr_device *cpu;
    unsigned passed, failed;
} examination;

#define AT(field) offsetof(examination, field)

static const nr_option options[] = {
    {"--backend", "auto|cpu|cuda|vulkan", nr_read_choice, AT(wanted.backend),
     .help = "test only this backend's devices"},
    {"--device", "NAME", nr_read_text, AT(wanted.device),
     .help = "test only this device; nr-model devices lists them"},
    {"--kernels", "NAME", nr_read_text, AT(wanted.kernels),
     .help = "test only these kernels: exact, one of a GPU's sets, or the CPU's fast"},
    {"--quick", NULL, nr_read_switch, AT(quick),
     .help = "leave out the long tests: the full-size vectors, the whole frames and interpolation"},
    {0},
};

static void record(examination *all, const char *test, int status, const nr_error *finding)
{
    ++*(status ? &all->failed : &all->passed);
    printf("  %-6s %-12s  %s\n", status ? "FAILED" : "ok", test, finding->message);
    fflush(stdout);
}

static void run_tests(examination *all, nr_device *device)
{
    nr_error finding;
    if (device->info.backend != NR_BACKEND_CPU) {
        record(all, "instructions", device->backend->test_instructions(device->state, &finding, &finding),
               &finding);
        nr_error_set(&finding, "passes the test that runs when it is opened");
        record(all, "trial", nr_self_test(device, &finding), &finding);
    }
    for (const nr_vector *vector = nr_vectors; vector < nr_vectors + (all->quick ? 1 : NR_VECTORS); vector++)
        record(all, vector->name, nr_check_vector(device, all->cpu, vector, &finding), &finding);
    if (all->quick)
        return;
    record(all, "frames", nr_check_frames(device, all->cpu, &finding), &finding);
    record(all, "generation", nr_check_generation(device, &finding), &finding);
    if (device->info.backend != NR_BACKEND_CPU)
        record(all, "flow", nr_check_flow_interpolation(device, all->cpu, &finding), &finding);
}

static void check_kernels(examination *all, const nr_device_listing *listing, const char *kernels)
{
    if (all->wanted.kernels && strcmp(all->wanted.kernels, kernels) != 0)
        return;
    printf("%s %s (%s), %s kernels\n", nr_backend_name(listing->backend), listing->id, listing->name,
           kernels);
    nr_device_options choice = {listing->backend, listing->id,
                                .precision = strcmp(kernels, "exact") == 0 ? NR_EXACT : NR_FAST,
                                .kernels = kernels};
    nr_device *device = NULL;
    nr_error why;
    int status = nr_device_open_untested(&choice, &device, &why);
    if (status)
        record(all, "open", status, &why);
    else
        run_tests(all, device);
    nr_device_close(device);
}

static void check_backend(examination *all, nr_backend_kind backend)
{
    nr_device_list list;
    nr_error why;
    int status = nr_devices_list(backend, &list, &why);
    if (status) {
        printf("%s: %s\n", nr_backend_name(backend), why.message);
        all->failed += status != -ENOENT || all->wanted.backend;
        return;
    }
    /* The CPU's instruction sets give the same bytes, so the one in use stands for all. */
    if (backend == NR_BACKEND_CPU && !all->wanted.device)
        list.count = 1;
    for (const nr_device_listing *device = list.devices; device < list.devices + list.count; device++) {
        if (!nr_listing_matches(device, all->wanted.device))
            continue;
        if (device->software && !all->wanted.backend) {
            printf("%s %s (%s) is software; name its backend to check it\n", nr_backend_name(backend),
                   device->id, device->name);
            continue;
        }
        if (backend == NR_BACKEND_CPU)
            check_kernels(all, device, "fast");
        for (const char *const *name = device->kernels; *name; name++)
            check_kernels(all, device, *name);
        if (backend == NR_BACKEND_CPU || device->kernels[0])
            check_kernels(all, device, "exact");
        else
            printf("%s %s (%s) is too old\n", nr_backend_name(backend), device->id, device->name);
    }
}

int nr_command_check(int argc, char **argv)
{
    examination all = {0};
    nr_command_line line = {
        "Usage: nr-model check [OPTIONS]\n"
        "Tests each device with built-in vectors: exact precision must give their digests,\n"
        "and fast precision keep its limits.",
        "nr-model check\n"
        "nr-model check --backend vulkan --device 1 --quick",
        {{"Options", options, &all}}};
    nr_error error;
    int status = nr_options_parse(&line, argc, argv, &error);
    if (status)
        return nr_program_end_usage(status, &error);

    status = nr_device_open(&(nr_device_options){NR_BACKEND_CPU, .precision = NR_EXACT}, &all.cpu, &error);
    if (status)
        return nr_program_end(status, &error);
    for (size_t i = 0; i < NR_BACKEND_KINDS; i++)
        if (!all.wanted.backend || all.wanted.backend == nr_backends_in_order[i])
            check_backend(&all, nr_backends_in_order[i]);
    nr_device_close(all.cpu);
    printf("%u passed, %u failed\n", all.passed, all.failed);
    if (all.failed)
        status = nr_fail(&error, -EDOM, "the check has failed");
    else if (!all.passed)
        status = nr_fail(&error, -ENODEV, "no device or kernels match; nr-model devices lists them");
    return nr_program_end(status, &error);
}
