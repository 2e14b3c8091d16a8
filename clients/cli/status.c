/* nr-client status: the daemon's JSON as it is, as tables, or as Prometheus text. */
#include "base/text.h"
#include "base/util.h"
#include "clients/cli/commands.h"
#include "clients/cli/play_game.h"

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
    nr_make_plain(result.text);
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

/* An older daemon lists no interpolation models. */
static void print_models(const cJSON *rows, const char *title)
{
    const column columns[MOST_COLUMNS] = {{title, "name"},         {"DEVICE", "device"},
                                          {"MEMORY", "bytes"},     {"SHA-256", "sha256"},
                                          {"BUILT-IN", "builtin"}, {"RETIRED", "retired"}};
    if (rows)
        print_table(rows, columns);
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
    static const column sessions[MOST_COLUMNS] = {
        {"SESSION", "number"}, {"DEVICE", "device"}, {"MODEL", "model"},
        {"CLASS", "class"},    {"WIDTH", "width"},   {"HEIGHT", "height"},
        {"QUEUED", "queued"},  {"FRAMES", "frames"}, {"DROPPED", "dropped"}};
    printf("%s, up %s s, %s connected, %s queued, %s resident\n", cell_of(status, "server").text,
           cell_of(status, "uptime_seconds").text, cell_of(status, "connections").text,
           cell_of(status, "queued_bytes").text, cell_of(status, "resident_bytes").text);
    print_table(cJSON_GetObjectItem(status, "devices"), devices);
    print_models(cJSON_GetObjectItem(status, "models"), "MODEL");
    print_models(cJSON_GetObjectItem(status, "interpolation_models"), "INTERPOLATION MODEL");
    print_table(cJSON_GetObjectItem(status, "sessions"), sessions);
}

/* A row for each swapchain, or one for a game that has none yet. */
static void print_games(const cJSON *games)
{
    static const column columns[MOST_COLUMNS] = {
        {"GAME", "pid"},          {"EFFECT", "effect"},       {"WIDTH", "width"},
        {"HEIGHT", "height"},     {"FRAMES", "frames"},       {"LATE", "late"},
        {"ADDED MS", "added_ms"}, {"P99 MS", "added_p99_ms"}, {"SERVER MS", "server_ms"},
        {"MEMORY", "memory"},     {"COMMAND", "command"}};
    cJSON *rows = cJSON_CreateArray();
    const cJSON *game;
    cJSON_ArrayForEach (game, games) {
        const cJSON *swapchains = cJSON_GetObjectItem(game, "swapchains");
        for (int i = 0; i < NR_MAX(cJSON_GetArraySize(swapchains), 1); i++) {
            cJSON *row = cJSON_CreateObject();
            for (const column *each = columns; each->key; each++) {
                const cJSON *from =
                    cJSON_HasObjectItem(game, each->key) ? game : cJSON_GetArrayItem(swapchains, i);
                cJSON *value = cJSON_Duplicate(cJSON_GetObjectItem(from, each->key), false);
                nr_json_add(row, each->key, value ? value : cJSON_CreateString("-"));
            }
            cJSON_AddItemToArray(rows, row);
        }
    }
    print_table(rows, columns);
    cJSON_Delete(rows);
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
    {"interpolation_model_bytes", "gauge", "The same for each interpolation model.", "interpolation_models",
     "bytes"},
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

/* `daemon` may be NULL. */
static int print_with_games(const cJSON *daemon, const cJSON *games, bool as_json, nr_error *error)
{
    if (!as_json) {
        if (daemon)
            print_tables(daemon);
        else
            puts("no daemon answers");
        print_games(games);
        return 0;
    }
    cJSON *all = daemon ? cJSON_Duplicate(daemon, true) : cJSON_CreateObject();
    nr_json_add(all, "games", cJSON_Duplicate(games, true));
    char *text = cJSON_PrintUnformatted(all);
    int status = text ? 0 : nr_fail_memory(error, "the status");
    if (text)
        puts(text);
    free(text);
    cJSON_Delete(all);
    return status;
}

int nr_command_status(int argc, char **argv)
{
    nrc_server server = {0};
    arguments given = {0};
    nr_command_line line = {"Usage: nr-client status [--json | --prometheus] [OPTIONS]\n"
                            "Shows a daemon's devices, models, sessions, queues, memory and latency,\n"
                            "and the time that nr-client play adds to each of your games.",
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
    cJSON *json = cJSON_Parse(text),
          *games = given.prometheus ? NULL : nr_adjust_games(&(nr_adjustment){0}, 0);
    /* A game with a private server needs no daemon. */
    if (cJSON_GetArraySize(games) && (!status || (status == -ECONNREFUSED && !server.address)))
        status = print_with_games(json, games, given.json, &error);
    else if (!status && given.json)
        puts(text);
    else if (!status)
        (given.prometheus ? print_prometheus : print_tables)(json);
    cJSON_Delete(games);
    cJSON_Delete(json);
    free(text);
    return nr_program_end(status, &error);
}
