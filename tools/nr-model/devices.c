/* Lists what --backend, --device and --kernels can name. */
#include "tools/nr-model/commands.h"

const nr_backend_kind nr_backends_in_order[NR_BACKEND_KINDS] = {NR_BACKEND_CUDA, NR_BACKEND_VULKAN,
                                                                NR_BACKEND_CPU};

static void print_device(const nr_device_listing *device)
{
    printf("%-7s %-9s %s", nr_backend_name(device->backend), device->id, device->name);
    if (device->backend != NR_BACKEND_CPU)
        printf(", %.1f GiB, %s%s", (double)device->memory_bytes / (1 << 30),
               device->software ? "software, " : "", device->kernels[0] ? "kernels" : "too old");
    for (const char *const *name = device->kernels; *name; name++)
        printf(" %s", *name);
    printf("%s%s\n", device->uuid[0] ? ", " : "", device->uuid);
}

static void add_device(cJSON *array, const nr_device_listing *device)
{
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "backend", nr_backend_name(device->backend));
    cJSON_AddStringToObject(entry, "device", device->id);
    cJSON_AddStringToObject(entry, "name", device->name);
    if (device->backend != NR_BACKEND_CPU) {
        cJSON_AddStringToObject(entry, "uuid", device->uuid);
        cJSON_AddNumberToObject(entry, "memory_bytes", (double)device->memory_bytes);
        cJSON_AddBoolToObject(entry, "software", device->software);
    }
    cJSON *kernels = cJSON_AddArrayToObject(entry, "kernels");
    for (const char *const *name = device->kernels; *name; name++)
        cJSON_AddItemToArray(kernels, cJSON_CreateString(*name));
    cJSON_AddItemToArray(array, entry);
}

int nr_command_devices(int argc, char **argv)
{
    static const nr_option options[] = {{"--json", NULL, nr_read_switch, 0, .help = "print the list as JSON"},
                                        {0}};
    bool json = false;
    nr_command_line line = {"Usage: nr-model devices [--json]\n"
                            "Lists each backend's devices, best first, and says why a backend has none.",
                            "nr-model devices\n"
                            "nr-model devices --json",
                            {{"Options", options, &json}}};
    nr_error error;
    int status = nr_options_parse(&line, argc, argv, &error);
    if (status)
        return nr_program_end_usage(status, &error);

    cJSON *array = json ? cJSON_CreateArray() : NULL;
    for (size_t i = 0; i < NR_BACKEND_KINDS; i++) {
        nr_device_list list;
        if (nr_devices_list(nr_backends_in_order[i], &list, &error)) {
            nr_say("%s: %s", nr_backend_name(nr_backends_in_order[i]), error.message);
            continue;
        }
        for (const nr_device_listing *device = list.devices; device < list.devices + list.count; device++) {
            if (json)
                add_device(array, device);
            else
                print_device(device);
        }
    }
    return nr_program_end(json ? nr_print_json(array, &error) : 0, &error);
}
