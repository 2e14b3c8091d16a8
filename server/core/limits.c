#include "server/core/limits.h"

#include "base/util.h"

#define MIB ((uint64_t)1 << 20)
#define LONGEST_SECONDS 1e9

#define LIMIT(name) #name, offsetof(nr_limits, name)

static const struct {
    const char *name;
    size_t offset;
    uint64_t fallback, low, high;
} count_limits[] = {
    {LIMIT(max_connections), 256, 1, 1 << 16},
    {LIMIT(max_handshakes), 64, 1, 1 << 16},
    {LIMIT(max_requests), 256, 1, 1 << 16},
    {LIMIT(max_sessions), 64, 1, 1 << 14},
    {LIMIT(max_credits), 8, 1, 256},
    {LIMIT(max_pixels), (uint64_t)NR_MAX_SIDE *NR_MAX_SIDE, 1, (uint64_t)NR_MAX_SIDE *NR_MAX_SIDE},
    {LIMIT(max_text_bytes), 16384, 4096, MIB},
    {LIMIT(max_connection_bytes), 1024 * MIB, 1, NR_MAX_COUNT},
    {LIMIT(max_queued_bytes), 4096 * MIB, 1, NR_MAX_COUNT},
    {LIMIT(max_shared_bytes), 2048 * MIB, 0, NR_MAX_COUNT},
    {LIMIT(max_device_bytes), 8192 * MIB, 1, NR_MAX_COUNT},
    {LIMIT(live_burst), 8, 1, 1 << 20},
};

static const struct {
    const char *name;
    size_t offset;
    double fallback;
} time_limits[] = {
    {LIMIT(handshake_seconds), 10}, {LIMIT(message_seconds), 60}, {LIMIT(idle_seconds), 86400},
    {LIMIT(drain_seconds), 30},     {LIMIT(hang_seconds), 3600},
};

void nr_get_limits(nr_fields *root, nr_limits *limits)
{
    nr_fields fields = nr_get_object(root, "limits");
    for (size_t i = 0; i < NR_COUNT(count_limits); i++)
        *(uint64_t *)((char *)limits + count_limits[i].offset) =
            nr_get_count(&fields, count_limits[i].name, count_limits[i].fallback, count_limits[i].low,
                         count_limits[i].high);
    for (size_t i = 0; i < NR_COUNT(time_limits); i++)
        *(double *)((char *)limits + time_limits[i].offset) =
            nr_get_number(&fields, time_limits[i].name, time_limits[i].fallback, 0.01, LONGEST_SECONDS);
    nr_fields_finish(&fields);
}

cJSON *nr_limits_json(const nr_limits *limits)
{
    cJSON *json = cJSON_CreateObject();
    for (size_t i = 0; i < NR_COUNT(count_limits); i++)
        cJSON_AddNumberToObject(json, count_limits[i].name,
                                (double)*(const uint64_t *)((const char *)limits + count_limits[i].offset));
    for (size_t i = 0; i < NR_COUNT(time_limits); i++)
        cJSON_AddNumberToObject(json, time_limits[i].name,
                                *(const double *)((const char *)limits + time_limits[i].offset));
    return json;
}
