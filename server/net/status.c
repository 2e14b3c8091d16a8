#include "server/net/status.h"

#include "base/statistics.h"
#include "base/util.h"
#include "server/core/limits.h"
#include "server/core/scheduler.h"

static void add_count(cJSON *object, const char *key, uint64_t count)
{
    cJSON_AddNumberToObject(object, key, (double)count);
}

static cJSON *add_entry(cJSON *array)
{
    cJSON *entry = array ? cJSON_CreateObject() : NULL;
    cJSON_AddItemToArray(array, entry);
    return entry;
}

static void add_session(cJSON *entry, const nr_session *session)
{
    add_count(entry, "number", session->serial);
    cJSON_AddStringToObject(entry, "device", session->queue->config.name);
    cJSON_AddStringToObject(entry, "model", session->model->config.name);
    if (session->interpolator)
        cJSON_AddStringToObject(entry, "interpolation_model", session->interpolator->config.name);
    add_count(entry, "interpolate", session->settings.interpolate);
    cJSON_AddStringToObject(entry, "class", nr_class_names[session->class]);
    add_count(entry, "width", session->size.width);
    add_count(entry, "height", session->size.height);
    add_count(entry, "queued", nr_queue_depth(session));
    add_count(entry, "frames", session->frames);
    add_count(entry, "dropped", session->dropped);
    add_count(entry, "shared_bytes", session->shared_bytes);
    add_count(entry, "pinned_bytes", session->pinned_bytes);
    add_count(entry, "gpu_bytes", session->gpu_bytes);
}

static void add_model(cJSON *entry, const nr_loaded_model *model)
{
    cJSON_AddStringToObject(entry, "name", model->config.name);
    cJSON_AddStringToObject(entry, "device", model->queue->config.name);
    cJSON_AddStringToObject(entry, "sha256", model->digest.hex);
    add_count(entry, "bytes", model->bytes);
    cJSON_AddBoolToObject(entry, "builtin", nr_loaded_model_is_builtin(model));
    cJSON_AddBoolToObject(entry, "retired", model->retired);
}

static void add_device(cJSON *entry, const nr_device_queue *queue)
{
    uint64_t queued[NR_CLASSES] = {0};
    const nr_session *session;
    LIST_FOREACH (session, &queue->sessions, on_device)
        queued[session->class] += nr_queue_depth(session);
    cJSON_AddStringToObject(entry, "name", queue->config.name);
    cJSON_AddStringToObject(entry, "description", nr_device_format(nr_device_describe(queue->device)).text);
    add_count(entry, "sessions", nr_sessions_on(queue));
    add_count(entry, "queued_live", queued[NR_LIVE]);
    add_count(entry, "queued_batch", queued[NR_BATCH]);
    add_count(entry, "bytes", nr_bytes_on(queue));
    add_count(entry, "frames", queue->frames);
    add_count(entry, "dropped", queue->dropped);
    add_count(entry, "failed", queue->failed);

    double latencies[NR_LATENCY_SAMPLES];
    size_t count = NR_MIN(queue->frames, (uint64_t)NR_LATENCY_SAMPLES);
    memcpy(latencies, queue->latencies, sizeof latencies);
    cJSON_AddNumberToObject(entry, "p50_ms", 1e3 * nr_quantile(latencies, count, 0.5));
    cJSON_AddNumberToObject(entry, "p90_ms", 1e3 * nr_quantile(latencies, count, 0.9));
    cJSON_AddNumberToObject(entry, "p99_ms", 1e3 * nr_quantile(latencies, count, 0.99));
}

cJSON *nr_status_json(const nr_net *net)
{
    nr_core *core = net->core;
    size_t resident_bytes = 0;
    uv_resident_set_memory(&resident_bytes);
    cJSON *json = nr_message_json("status");
    cJSON_AddStringToObject(json, "server", "nr-server " NR_VERSION);
    cJSON_AddNumberToObject(json, "uptime_seconds", nr_now() - net->started);
    add_count(json, "connections", net->connection_count);
    add_count(json, "queued_bytes", core->memory.buffers.in_use);
    add_count(json, "resident_bytes", resident_bytes);
    cJSON_AddStringToObject(json, "default_model", core->config.models[NR_RENDERING].each[0].name);
    cJSON_AddStringToObject(json, "default_interpolation_model",
                            core->config.models[NR_INTERPOLATION].each[0].name);

    cJSON *devices = cJSON_AddArrayToObject(json, "devices"), *models[NR_ANY_PURPOSE];
    models[NR_RENDERING] = cJSON_AddArrayToObject(json, "models");
    models[NR_INTERPOLATION] = cJSON_AddArrayToObject(json, "interpolation_models");
    cJSON *sessions = cJSON_AddArrayToObject(json, "sessions");
    NR_FOR_QUEUES (queue, core) {
        add_device(add_entry(devices), queue);
        const nr_loaded_model *model;
        LIST_FOREACH (model, &queue->models, link)
            if (model->loaded)
                add_model(add_entry(models[model->config.purpose]), model);
        const nr_session *session;
        LIST_FOREACH (session, &queue->sessions, on_device)
            add_session(add_entry(sessions), session);
    }
    if (json)
        cJSON_AddItemToObject(json, "limits", nr_limits_json(&core->config.limits));
    return json;
}
