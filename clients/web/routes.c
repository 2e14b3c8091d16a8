#include "clients/web/routes.h"

#include "base/util.h"

#include <stdlib.h>
#include <unistd.h>

#define OWN_KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum { USUAL_HISTORY = 4 };

static int reply_nothing(nr_request *request)
{
    return nr_reply_bytes(request, MHD_HTTP_NO_CONTENT, "text/plain", strdup(""), 0);
}

static int read_name(nr_request *request)
{
    return nr_file_name_read(nr_request_argument(request, "name"), &request->name, &request->error);
}

/* Options, limits and the model */

static int get_options(nr_request *request)
{
    return nr_reply_json(request, MHD_HTTP_OK, nr_web_options_describe());
}

static int get_limits(nr_request *request)
{
    const nr_web_limits *limits = &request->web->limits;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "max_upload_bytes", (double)((uint64_t)limits->upload_mib << 20));
    cJSON_AddNumberToObject(json, "max_files", limits->files);
    cJSON_AddNumberToObject(json, "max_jobs", limits->jobs);
    cJSON_AddNumberToObject(json, "free_bytes", (double)nr_store_room(&request->web->store));
    return nr_reply_json(request, MHD_HTTP_OK, json);
}

static int get_model(nr_request *request)
{
    return nr_reply_json(request, MHD_HTTP_OK, nr_web_model_describe(&request->web->model));
}

/* A queued job's look was chosen with the model that is in force. */
static int check_model_may_change(nr_request *request)
{
    int status = nr_web_model_check_is_free(&request->web->model, &request->error);
    if (!status && nr_queue_is_busy(&request->web->queue))
        return nr_fail(&request->error, -EEXIST,
                       "jobs are using this model; let them finish, or cancel them first");
    return status;
}

static int change_model(nr_request *request, const char *path)
{
    int status = check_model_may_change(request);
    if (status)
        return status;
    nr_preview_interrupt(&request->web->preview);
    status = nr_web_model_choose(&request->web->model, path, &request->error);
    return status ? status : get_model(request);
}

static int admit_model(nr_request *request)
{
    request->name = (nr_file_name){"the model"};
    int status = nr_request_argument(request, "name") ? read_name(request) : 0;
    return status ? status : check_model_may_change(request);
}

static int put_model(nr_request *request)
{
    const nr_path path = nr_entry_input(&request->web->store, NR_INCOMING, request->entry, &request->name);
    int status = change_model(request, path.text);
    if (status)
        nr_rename_in(&request->error, path.text, request->name.text);
    return status;
}

static int delete_model(nr_request *request)
{
    return change_model(request, NULL);
}

/* Files */

static int list_files(nr_request *request)
{
    return nr_reply_json(request, MHD_HTTP_OK, nr_files_json(&request->web->store));
}

static int find_file(nr_request *request, nr_web_file *file)
{
    return nr_files_find(&request->web->store, request->id, file, &request->error);
}

static int reply_file(nr_request *request, unsigned code)
{
    nr_web_file file;
    int status = find_file(request, &file);
    return status ? status : nr_reply_json(request, code, nr_web_file_json(&file));
}

static int get_file(nr_request *request)
{
    return reply_file(request, MHD_HTTP_OK);
}

static int admit_file(nr_request *request)
{
    int status = read_name(request);
    return status ? status
                  : nr_files_check_room(&request->web->store, request->web->limits.files, &request->error);
}

static int add_file(nr_request *request)
{
    nr_web *web = request->web;
    request->id = request->entry;
    int status = nr_files_add(&web->store, web->limits.files, request->id, &request->name, &request->error);
    return status ? status : reply_file(request, MHD_HTTP_CREATED);
}

static int add_sample(nr_request *request)
{
    const nr_store *store = &request->web->store;
    uint32_t is_noisy = 0;
    int status = nr_request_read_count(request, "noisy", 1, &is_noisy);
    if (status || (status = nr_entry_create(store, &request->entry, &request->error)) ||
        (status = nr_files_write_sample(store, request->entry, is_noisy, &request->name, &request->error)))
        return status;
    return add_file(request);
}

static int delete_file(nr_request *request)
{
    nr_web_file file;
    int status = find_file(request, &file);
    if (status || (status = nr_entry_remove(&request->web->store, NR_FILES, request->id, &request->error)))
        return status;
    return reply_nothing(request);
}

static int reply_picture(nr_request *request, const nr_setting_changes *changes)
{
    nr_preview_request wanted = {.history = USUAL_HISTORY,
                                 .changes = changes,
                                 .mask_kind = nr_web_options_mask_kind(&request->options)};
    int status = find_file(request, &wanted.file);
    if (status ||
        (status = nr_request_read_count(request, "frame", wanted.file.shape.frames - 1, &wanted.frame)) ||
        (status = nr_request_read_count(request, "history", NR_MOST_HISTORY, &wanted.history)))
        return status;
    nr_preview_result result;
    if ((status = nr_preview_render(&request->web->preview, &wanted, &result, &request->error))) {
        free(result.png.data);
        return status;
    }
    char timing[64];
    snprintf(timing, sizeof timing, "render;dur=%.1f", result.render_ms);
    if (!(status = nr_reply_bytes(request, MHD_HTTP_OK, "image/png", result.png.data, result.png.bytes)))
        MHD_add_response_header(request->reply, "Server-Timing", timing);
    return status;
}

static int get_original(nr_request *request)
{
    return reply_picture(request, NULL);
}

static int get_preview(nr_request *request)
{
    int status = nr_request_read_options(request, OWN_KEYS("frame", "history"));
    return status ? status : reply_picture(request, &request->options.changes);
}

/* Jobs */

static int list_jobs(nr_request *request)
{
    return nr_reply_json(request, MHD_HTTP_OK, nr_queue_json(&request->web->queue));
}

static int reply_job(nr_request *request, unsigned code)
{
    nr_job job;
    int status = nr_queue_copy_job(&request->web->queue, request->id, &job, &request->error);
    return status ? status : nr_reply_json(request, code, nr_job_json(&job, &request->web->store));
}

static int get_job(nr_request *request)
{
    return reply_job(request, MHD_HTTP_OK);
}

static int admit_job(nr_request *request)
{
    int status = nr_request_read_options(request, OWN_KEYS("name"));
    if (status || (status = read_name(request)))
        return status;
    return nr_queue_check_room(&request->web->queue, &request->error);
}

static int add_job(nr_request *request)
{
    request->id = request->entry;
    int status =
        nr_queue_add(&request->web->queue, request->id, &request->name, &request->options, &request->error);
    return status ? status : reply_job(request, MHD_HTTP_CREATED);
}

static int add_job_for_file(nr_request *request)
{
    const nr_store *store = &request->web->store;
    nr_web_file file;
    int status = nr_request_read_options(request, (const char *const[]){NULL});
    if (status || (status = find_file(request, &file)) ||
        (status = nr_entry_create(store, &request->entry, &request->error)) ||
        (status = nr_files_share_input(store, &file, request->entry, &request->error)))
        return status;
    request->name = file.name;
    return add_job(request);
}

static int cancel_job(nr_request *request)
{
    int status = nr_queue_cancel(&request->web->queue, request->id, &request->error);
    return status ? status : get_job(request);
}

static int retry_job(nr_request *request)
{
    int status = nr_queue_retry(&request->web->queue, request->id, &request->error);
    return status ? status : get_job(request);
}

static int delete_job(nr_request *request)
{
    int status = nr_queue_remove(&request->web->queue, request->id, &request->error);
    return status ? status : reply_nothing(request);
}

static int get_output(nr_request *request)
{
    nr_job job;
    int status = nr_queue_copy_job(&request->web->queue, request->id, &job, &request->error);
    if (status)
        return status;
    const nr_job_result result = nr_job_result_of(&job, &request->web->store, job.state == NR_FAILED);
    if (job.state != NR_DONE && (job.state != NR_FAILED || access(result.path.text, F_OK) != 0))
        return nr_fail(&request->error, -EEXIST, "the job has no result, since it is not done");
    return nr_reply_file(request, result.path.text, nr_media_type_of(job.extension.text), result.name.text);
}

const nr_route nr_routes[] = {
    {"GET", "/api/options", get_options},
    {"GET", "/api/limits", get_limits},
    {"GET", "/api/model", get_model},
    {"PUT", "/api/model", put_model, admit_model},
    {"DELETE", "/api/model", delete_model},

    {"GET", "/api/files", list_files},
    {"POST", "/api/files", add_file, admit_file},
    {"POST", "/api/files/sample", add_sample},
    {"GET", "/api/files/*", get_file},
    {"DELETE", "/api/files/*", delete_file},
    {"GET", "/api/files/*/original", get_original},
    {"GET", "/api/files/*/preview", get_preview},
    {"POST", "/api/files/*/jobs", add_job_for_file},

    {"GET", "/api/jobs", list_jobs},
    {"POST", "/api/jobs", add_job, admit_job},
    {"GET", "/api/jobs/*", get_job},
    {"DELETE", "/api/jobs/*", delete_job},
    {"POST", "/api/jobs/*/cancel", cancel_job},
    {"POST", "/api/jobs/*/retry", retry_job},
    {"GET", "/api/jobs/*/output", get_output},
    {0},
};
