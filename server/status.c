#include "server/status.h"

#include "base/statistics.h"
#include "base/util.h"
#include "server/session.h"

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

static uint64_t queue_depth(const nr_session *session)
{
    uint64_t depth = (session->running != NULL) + nr_station_in_flight(session->station, session);
    const nr_job *job;
    TAILQ_FOREACH (job, &session->queue, link)
        depth++;
    return depth;
}

static void add_session(cJSON *entry, const nr_session *session)
{
    add_count(entry, "number", session->serial);
    cJSON_AddStringToObject(entry, "device", session->station->config.name);
    cJSON_AddStringToObject(entry, "model", session->model->config.name);
    cJSON_AddStringToObject(entry, "class", nr_class_names[session->class]);
    add_count(entry, "width", session->size.width);
    add_count(entry, "height", session->size.height);
    add_count(entry, "queued", queue_depth(session));
    add_count(entry, "frames", session->frames);
    add_count(entry, "dropped", session->dropped);
    add_count(entry, "shared_bytes", session->shared_bytes);
}

static void add_model(cJSON *entry, const nr_resident *model)
{
    cJSON_AddStringToObject(entry, "name", model->config.name);
    cJSON_AddStringToObject(entry, "device", model->station->config.name);
    cJSON_AddStringToObject(entry, "sha256", model->digest.hex);
    add_count(entry, "bytes", model->bytes);
    cJSON_AddBoolToObject(entry, "builtin", nr_resident_is_builtin(model));
    cJSON_AddBoolToObject(entry, "retired", model->retired);
}

static void add_device(cJSON *entry, const nr_station *station)
{
    uint64_t queued[NR_CLASSES] = {0};
    const nr_session *session;
    LIST_FOREACH (session, &station->sessions, on_station)
        queued[session->class] += queue_depth(session);
    cJSON_AddStringToObject(entry, "name", station->config.name);
    cJSON_AddStringToObject(entry, "description", nr_device_format(nr_device_describe(station->device)).text);
    add_count(entry, "sessions", nr_station_sessions(station));
    add_count(entry, "queued_live", queued[NR_LIVE]);
    add_count(entry, "queued_batch", queued[NR_BATCH]);
    add_count(entry, "bytes", nr_station_bytes(station));
    add_count(entry, "frames", station->frames);
    add_count(entry, "dropped", station->dropped);
    add_count(entry, "failed", station->failed);

    double latencies[NR_LATENCY_SAMPLES];
    size_t count = NR_MIN(station->frames, (uint64_t)NR_LATENCY_SAMPLES);
    memcpy(latencies, station->latencies, sizeof latencies);
    cJSON_AddNumberToObject(entry, "p50_ms", 1e3 * nr_quantile(latencies, count, 0.5));
    cJSON_AddNumberToObject(entry, "p90_ms", 1e3 * nr_quantile(latencies, count, 0.9));
    cJSON_AddNumberToObject(entry, "p99_ms", 1e3 * nr_quantile(latencies, count, 0.99));
}

cJSON *nr_status_json(const nr_daemon *daemon)
{
    size_t resident_bytes = 0;
    uv_resident_set_memory(&resident_bytes);
    cJSON *json = nr_message_json("status");
    cJSON_AddStringToObject(json, "server", "nr-server " NR_VERSION);
    cJSON_AddNumberToObject(json, "uptime_seconds", nr_now() - daemon->started);
    add_count(json, "connections", daemon->connection_count);
    add_count(json, "queued_bytes", daemon->buffers.in_use);
    add_count(json, "resident_bytes", resident_bytes);
    cJSON_AddStringToObject(json, "default_model", daemon->config.models[0].name);

    cJSON *devices = cJSON_AddArrayToObject(json, "devices"),
          *models = cJSON_AddArrayToObject(json, "models");
    cJSON *sessions = cJSON_AddArrayToObject(json, "sessions");
    for (const nr_station *station = daemon->stations; station < daemon->stations + daemon->station_count;
         station++) {
        add_device(add_entry(devices), station);
        const nr_resident *model;
        LIST_FOREACH (model, &station->residents, link)
            if (model->loaded)
                add_model(add_entry(models), model);
        const nr_session *session;
        LIST_FOREACH (session, &station->sessions, on_station)
            add_session(add_entry(sessions), session);
    }
    if (json)
        cJSON_AddItemToObject(json, "limits", nr_limits_json(&daemon->config.limits));
    return json;
}
