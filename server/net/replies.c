#include "server/net/replies.h"

#include "base/util.h"
#include "protocol/state.h"
#include "server/net/status.h"

static cJSON *start_reply(const nr_request *request, const char *type)
{
    cJSON *json = nr_message_json(type);
    if (request->session_id != NR_NOT_GIVEN)
        cJSON_AddNumberToObject(json, "session", (double)request->session_id);
    if (request->index != NR_NOT_GIVEN)
        cJSON_AddNumberToObject(json, "index", (double)request->index);
    return json;
}

static cJSON *error_reply(const nr_request *request)
{
    /* The sentence may quote a request's text, or a piece of it that is not valid UTF-8. */
    nr_failure failure = request->failure;
    for (char *c = failure.error.message; *c; c++)
        if (*c & 0x80)
            *c = '?';
    cJSON *json = start_reply(request, "error");
    cJSON_AddStringToObject(json, "code", nr_error_code_name(failure.status));
    cJSON_AddStringToObject(json, "message", failure.error.message);
    if (failure.limit)
        cJSON_AddStringToObject(json, "limit", failure.limit);
    return json;
}

static cJSON *hello_reply(bool offers_shared_memory)
{
    cJSON *json = nr_message_json("hello");
    cJSON_AddNumberToObject(json, "version", NR_PROTOCOL_VERSION);
    cJSON_AddStringToObject(json, "server", "nr-server " NR_VERSION);
    cJSON_AddBoolToObject(json, "shared_memory", offers_shared_memory);
    cJSON_AddTrueToObject(json, "interpolation");
    cJSON_AddTrueToObject(json, "bgra");
    return json;
}

static cJSON *opened_reply(const nr_request *request, bool offers_shared_memory)
{
    const nr_session *session = request->session;
    const nr_device_info *info = nr_device_describe(session->queue->device);
    cJSON *json = start_reply(request, "opened");
    cJSON_AddNumberToObject(json, "credits", session->credits);
    cJSON_AddStringToObject(json, "model", session->model->config.name);
    cJSON_AddStringToObject(json, "model_sha256", session->model->digest.hex);
    cJSON_AddBoolToObject(json, "builtin", nr_loaded_model_is_builtin(session->model));
    if (session->interpolator) {
        cJSON_AddStringToObject(json, "interpolation_model", session->interpolator->config.name);
        cJSON_AddStringToObject(json, "interpolation_model_sha256", session->interpolator->digest.hex);
    }
    cJSON_AddNumberToObject(json, "state_bytes", (double)nr_state_bytes(&session->settings, session->size));
    cJSON_AddStringToObject(json, "device", session->queue->config.name);
    cJSON_AddStringToObject(json, "description", nr_device_format(info).text);
    cJSON_AddStringToObject(json, "precision", nr_precision_name(info->precision));
    if (offers_shared_memory && *info->uuid.text)
        cJSON_AddStringToObject(json, "device_uuid", info->uuid.text);
    if (offers_shared_memory && *info->driver_uuid.text)
        cJSON_AddStringToObject(json, "driver_uuid", info->driver_uuid.text);
    return json;
}

static cJSON *picture_reply(const nr_request *request)
{
    cJSON *json = start_reply(request, "picture");
    cJSON_AddStringToObject(json, "reset", nr_reset_names[request->report.reset]);
    cJSON_AddNumberToObject(json, "wait_ms", 1e3 * (request->started - request->accepted));
    cJSON_AddNumberToObject(json, "render_ms", 1e3 * request->report.seconds);
    cJSON_AddNumberToObject(json, "waited_for", (double)request->waited_for);
    if (request->frame.compress_output)
        cJSON_AddTrueToObject(json, "zstd");
    return json;
}

static cJSON *reply_to(const nr_request *request, const nr_net *net, bool offers_shared_memory)
{
    static const char *const plain[] = {
        [NR_ATTACH] = "attached", [NR_SAVE] = "state", [NR_RESTORE] = "restored", [NR_CLOSE] = "closed"};
    switch (request->type) {
    case NR_HELLO:
        return hello_reply(offers_shared_memory);
    case NR_STATUS:
        return nr_status_json(net);
    case NR_OPEN:
        return opened_reply(request, offers_shared_memory);
    case NR_FRAME:
        return request->dropped ? start_reply(request, "dropped") : picture_reply(request);
    default:
        return start_reply(request, plain[request->type]);
    }
}

void nr_encode_reply(nr_request *request, const nr_net *net, bool offers_shared_memory)
{
    if (request->failure.status)
        nr_outgoing_make(&request->reply, error_reply(request), NULL, 0);
    else
        nr_outgoing_make(&request->reply, reply_to(request, net, offers_shared_memory),
                         request->reply_payload, request->reply_bytes);
}

void nr_encode_final_error(nr_request *request)
{
    cJSON *json = error_reply(request);
    cJSON_AddStringToObject(json, "ends", "connection");
    nr_outgoing_make(&request->reply, json, NULL, 0);
}
