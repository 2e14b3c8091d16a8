/* nr-client status: the daemon's JSON as it is, as tables, or as Prometheus text. */
#include "base/util.h"
#include "clients/cli/commands.h"

#include <cjson/cJSON.h>
#include <stdlib.h>

typedef struct arguments {
    bool json, prometheus;
} arguments;

static const nr_option options[] = {
    {"--json", NULL, nr_read_switch, offsetof(arguments, json),
     .help = "print the daemon's whole reply, as JSON"},
    {"--prometheus", NULL, nr_read_switch, offsetof(arguments, prometheus),
     .help = "print metrics in the text format of Prometheus"},
    {0},
};

typedef struct cell {
    char text[128];
} cell;

static double number_of(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItem(object, key));
}

/* The key's ending gives its unit. */
static cell cell_of(const cJSON *object, const char *key)
{
    const cJSON *value = cJSON_GetObjectItem(object, key);
    cell result;
    if (cJSON_IsString(value))
        snprintf(result.text, sizeof result.text, strcmp(key, "sha256") == 0 ? "%.16s" : "%s",
                 value->valuestring);
    else if (cJSON_IsBool(value))
        snprintf(result.text, sizeof result.text, "%s", cJSON_IsTrue(value) ? "yes" : "no");
    else if (strstr(key, "bytes"))
        snprintf(result.text, sizeof result.text, "%.1f MiB", number_of(object, key) / (1 << 20));
    else
        snprintf(result.text, sizeof result.text, strstr(key, "_ms") ? "%.1f" : "%.0f",
                 number_of(object, key));
    return result;
}

typedef struct column {
    const char *title, *key;
} column;

enum { MOST_COLUMNS = 12 };

/* With no row it prints the titles. */
static void print_row(const column *columns, const int *widths, const cJSON *row)
{
    for (size_t i = 0; columns[i].title; i++) {
        cell value = cell_of(row, columns[i].key);
        bool last = !columns[i + 1].title;
        printf("%-*s%s", last ? 0 : widths[i], row ? value.text : columns[i].title, last ? "\n" : "  ");
    }
}

static void print_table(const cJSON *rows, const column *columns)
{
    int widths[MOST_COLUMNS] = {0};
    const cJSON *row;
    for (size_t i = 0; columns[i].title; i++) {
        widths[i] = (int)strlen(columns[i].title);
        cJSON_ArrayForEach (row, rows) {
            int width = (int)strlen(cell_of(row, columns[i].key).text);
            widths[i] = NR_MAX(widths[i], width);
        }
    }
    printf("\n");
    print_row(columns, widths, NULL);
    cJSON_ArrayForEach (row, rows)
        print_row(columns, widths, row);
}

static void print_tables(const cJSON *status)
{
    static const column devices[MOST_COLUMNS] = {{"DEVICE", "name"},
                                                 {"SESSIONS", "sessions"},
                                                 {"LIVE QUEUE", "queued_live"},
                                                 {"BATCH QUEUE", "queued_batch"},
                                                 {"MEMORY", "bytes"},
                                                 {"FRAMES", "frames"},
                                                 {"P50 MS", "p50_ms"},
                                                 {"P90 MS", "p90_ms"},
                                                 {"P99 MS", "p99_ms"},
                                                 {"KIND", "description"}};
    static const column models[MOST_COLUMNS] = {{"MODEL", "name"},       {"DEVICE", "device"},
                                                {"MEMORY", "bytes"},     {"SHA-256", "sha256"},
                                                {"BUILT-IN", "builtin"}, {"RETIRED", "retired"}};
    static const column sessions[MOST_COLUMNS] = {
        {"SESSION", "number"}, {"DEVICE", "device"}, {"MODEL", "model"},
        {"CLASS", "class"},    {"WIDTH", "width"},   {"HEIGHT", "height"},
        {"QUEUED", "queued"},  {"FRAMES", "frames"}, {"DROPPED", "dropped"}};
    printf("%s, up %s s, %s connected, %s queued, %s resident\n", cell_of(status, "server").text,
           cell_of(status, "uptime_seconds").text, cell_of(status, "connections").text,
           cell_of(status, "queued_bytes").text, cell_of(status, "resident_bytes").text);
    print_table(cJSON_GetObjectItem(status, "devices"), devices);
    print_table(cJSON_GetObjectItem(status, "models"), models);
    print_table(cJSON_GetObjectItem(status, "sessions"), sessions);
}

/* Lines of one metric follow one another, and only the first has the type and the help. */
static const struct metric {
    const char *name, *type, *help;
    const char *list, *key, *label;
} metrics[] = {
    {"uptime_seconds", "gauge", "Time since the daemon started.", NULL, "uptime_seconds"},
    {"connections", "gauge", "Open connections.", NULL, "connections"},
    {"queued_bytes", "gauge", "Memory of requests and replies in flight.", NULL, "queued_bytes"},
    {"resident_bytes", "gauge", "The process's resident memory.", NULL, "resident_bytes"},
    {"sessions", "gauge", "Open sessions.", "devices", "sessions"},
    {"device_bytes", "gauge", "Device memory of models and sessions.", "devices", "bytes"},
    {"queue_depth", "gauge", "Requests waiting or running.", "devices", "queued_live", ",class=\"live\""},
    {"queue_depth", NULL, NULL, "devices", "queued_batch", ",class=\"batch\""},
    {"frames_total", "counter", "Frames by their outcome.", "devices", "frames", ",outcome=\"rendered\""},
    {"frames_total", NULL, NULL, "devices", "dropped", ",outcome=\"dropped\""},
    {"frames_total", NULL, NULL, "devices", "failed", ",outcome=\"failed\""},
    {"latency_seconds", "summary", "From accepting a frame to its reply, over the last 1024.", "devices",
     "p50_ms", ",quantile=\"0.5\""},
    {"latency_seconds", NULL, NULL, "devices", "p90_ms", ",quantile=\"0.9\""},
    {"latency_seconds", NULL, NULL, "devices", "p99_ms", ",quantile=\"0.99\""},
    {"model_bytes", "gauge", "Device memory of each model in service.", "models", "bytes"},
};

static void print_prometheus(const cJSON *status)
{
    for (const struct metric *metric = metrics; metric < metrics + NR_COUNT(metrics); metric++) {
        if (metric->type)
            printf("# HELP nr_%s %s\n# TYPE nr_%s %s\n", metric->name, metric->help, metric->name,
                   metric->type);
        if (!metric->list) {
            printf("nr_%s %.15g\n", metric->name, number_of(status, metric->key));
            continue;
        }
        const cJSON *row;
        cJSON_ArrayForEach (row, cJSON_GetObjectItem(status, metric->list)) {
            if (cJSON_IsTrue(cJSON_GetObjectItem(row, "retired")))
                continue;
            if (cJSON_HasObjectItem(row, "device"))
                printf("nr_%s{device=\"%s\",model=\"%s\"", metric->name, cell_of(row, "device").text,
                       cell_of(row, "name").text);
            else
                printf("nr_%s{device=\"%s\"", metric->name, cell_of(row, "name").text);
            printf("%s} %.15g\n", metric->label ? metric->label : "",
                   number_of(row, metric->key) / (strstr(metric->key, "_ms") ? 1e3 : 1));
        }
    }
}

int nr_command_status(int argc, char **argv)
{
    nrc_server server = {0};
    arguments given = {0};
    nr_command_line line = {"Usage: nr-client status [--json | --prometheus] [OPTIONS]\n"
                            "Shows a daemon's devices, models, sessions, queues, memory and latency.",
                            "nr-client status\n"
                            "nr-client status --server tcp:render1:7650 --key-file nr.key --json",
                            {{"Options", options, &given}, {"Server", nr_server_options, &server}}};
    nr_error error;
    int status = nr_options_parse(&line, argc, argv, &error);
    if (!status && given.json && given.prometheus)
        status = nr_fail(&error, -EINVAL, "choose one of --json and --prometheus");
    if (status)
        return nr_program_end_usage(status, &error);

    char *text = NULL;
    status = nr_client_result(nrc_status(&server, &text), &error);
    cJSON *json = cJSON_Parse(text);
    if (!status && given.json)
        puts(text);
    else if (!status)
        (given.prometheus ? print_prometheus : print_tables)(json);
    cJSON_Delete(json);
    free(text);
    return nr_program_end(status, &error);
}
