#include "clients/farm/assigned_gpu.h"

#include "base/manifest.h"
#include "clients/lib/connect.h"

#include <stdlib.h>
#include <string.h>

/* CUDA hides the other GPUs by itself. Vulkan knows nothing of these variables. */
static void tell_private_server(nr_assigned_gpu *assigned, nr_server_choice *choice)
{
    const char *backend = choice->engine[NR_ENGINE_BACKEND], *visible = getenv("ROCR_VISIBLE_DEVICES");
    visible = visible ? visible : getenv("CUDA_VISIBLE_DEVICES");
    if (!visible || !*visible || !backend || strcasecmp(backend, "vulkan") != 0)
        return;
    snprintf(assigned->device, sizeof assigned->device, "%.*s", (int)strcspn(visible, ","), visible);
    choice->engine[NR_ENGINE_DEVICE] = assigned->device;
}

/* The daemon is outside the job, so it counts the node's GPUs as Slurm does. */
static int ask_daemon(nr_assigned_gpu *assigned, const nr_server_choice *choice, int gpu,
                      nrc_options *options, nr_error *error)
{
    char *text;
    int status = nr_client_result(nrc_status(&choice->server, &text), error);
    if (status)
        return status == -ECONNREFUSED ? 0 : status;
    cJSON *json = nr_parse_json_object(text, strlen(text));
    snprintf(assigned->device, sizeof assigned->device, "%s",
             nr_member_text(cJSON_GetArrayItem(nr_member(json, "devices"), gpu), "name"));
    cJSON_Delete(json);
    free(text);
    if (!*assigned->device)
        return nr_fail(
            error, -ENOENT,
            "Slurm gave this task GPU %d, but the daemon lists fewer devices; name one with --device", gpu);
    options->device = assigned->device;
    return 0;
}

int nr_use_assigned_gpu(nr_assigned_gpu *assigned, nr_server_choice *choice, nrc_options *options,
                        nr_error *error)
{
    const char *gpus = getenv("SLURM_JOB_GPUS"), *address = nr_resolve_server(&choice->server).address;
    if (!gpus || !*gpus || choice->engine[NR_ENGINE_DEVICE] || (address && strncmp(address, "tcp:", 4) == 0))
        return 0;
    if (!nr_wants_private_server(choice))
        return ask_daemon(assigned, choice, atoi(gpus), options, error);
    tell_private_server(assigned, choice);
    return 0;
}
