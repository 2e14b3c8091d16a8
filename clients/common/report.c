#include "clients/common/report.h"

#include "base/json.h"
#include "base/util.h"

#include <stdio.h>

static cJSON *event(const nr_report *report, const char *name)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "event", name);
    nr_json_add_bytes(json, "input", report->input);
    nr_json_add_bytes(json, "output", report->output);
    cJSON_AddNumberToObject(json, "frames", (double)report->progress.done);
    cJSON_AddNumberToObject(json, "seconds", nr_now() - report->progress.started);
    if (report->files) {
        cJSON_AddNumberToObject(json, "file", report->file);
        cJSON_AddNumberToObject(json, "files", report->files);
    }
    return json;
}

static void print(cJSON *json)
{
    char *text = cJSON_PrintUnformatted(json);
    if (text)
        puts(text);
    fflush(stdout);
    cJSON_free(text);
    cJSON_Delete(json);
}

void nr_report_frame(nr_report *report)
{
    const nr_progress *progress = &report->progress;
    if (!nr_progress_advance(&report->progress) || !report->json)
        return;
    cJSON *json = event(report, "progress");
    double rate = nr_progress_rate(progress);
    cJSON_AddNumberToObject(json, "fps", rate);
    if (progress->expected >= progress->done) {
        cJSON_AddNumberToObject(json, "expected_frames", (double)progress->expected);
        cJSON_AddNumberToObject(json, "seconds_left", (double)(progress->expected - progress->done) / rate);
    }
    print(json);
}

void nr_report_skipped(const nr_report *report)
{
    if (report->json)
        print(event(report, "skipped"));
}

void nr_report_end(nr_report *report, const nr_error *error)
{
    nr_progress_finish(&report->progress);
    if (!report->json)
        return;
    cJSON *json = event(report, error ? "failed" : "done");
    if (error)
        nr_json_add_bytes(json, "message", error->message);
    print(json);
}
