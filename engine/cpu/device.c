#include "engine/cpu/device.h"

#include "base/pages.h"
#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>

static const nr_instruction_set *choose_set(const char *name, nr_error *error)
{
    char usable[64] = "";
    for (const nr_instruction_set *set = nr_instruction_sets; set->name; set++) {
        if (!set->supported())
            continue;
        if (!name || strcmp(name, set->name) == 0)
            return set;
        size_t used = strlen(usable);
        snprintf(usable + used, sizeof usable - used, "%s%s", used ? ", " : "", set->name);
    }
    nr_error_set(error, "the CPU has no device '%s'; this one offers %s", name, usable);
    return NULL;
}

int nr_cpu_list(nr_device_list *list, nr_error *error)
{
    (void)error;
    for (const nr_instruction_set *set = nr_instruction_sets; set->name; set++) {
        if (!set->supported())
            continue;
        nr_device_listing *listing = &list->devices[list->count++];
        snprintf(listing->id, sizeof listing->id, "%s", set->name);
        snprintf(listing->name, sizeof listing->name, "%u usable cores", nr_usable_cores());
    }
    return 0;
}

int nr_cpu_open(const nr_device_options *options, nr_device_info *info, void **device, nr_error *error)
{
    const nr_instruction_set *set = choose_set(options->device, error);
    if (!set)
        return -ENODEV;
    nr_cpu *cpu = *device = calloc(1, sizeof *cpu);
    if (!cpu)
        return nr_fail_memory(error, "the device");

    cpu->kernels = set->network[options->precision];
    cpu->pixels = set->pixels;
    cpu->convolve = set->convolve;
    cpu->precision = options->precision;
    cpu->threads = options->threads ? options->threads : NR_MIN(nr_usable_cores(), (uint32_t)NR_MAX_THREADS);
    *info = (nr_device_info){
        .backend = NR_BACKEND_CPU, .precision = cpu->precision, .threads = cpu->threads, .in_flight = 1};
    snprintf(info->name, sizeof info->name, "%s", set->name);

    cpu->workers = nr_pages_allocate(cpu->threads * sizeof(nr_worker));
    if (!cpu->workers)
        return nr_fail_memory(error, "the threads");
    return nr_pool_create(cpu->threads, &cpu->pool, error);
}

void nr_cpu_close(void *device)
{
    nr_cpu *cpu = device;
    if (!cpu)
        return;
    nr_pool_destroy(cpu->pool);
    nr_pages_free(cpu->workers);
    free(cpu);
}

void nr_cpu_cancel(void *device)
{
    nr_pool_cancel(((nr_cpu *)device)->pool);
}
