/* Opening and closing a session, and its saved state. */
#include "clients/lib/session.h"

#include "base/settings_text.h"
#include "base/util.h"
#include "clients/lib/connect.h"
#include "protocol/names.h"

#include <stdlib.h>
#include <unistd.h>

enum { MOST_CREDITS = 256 };

_Static_assert(offsetof(nrc_options, interpolation_model) + sizeof(char *) == sizeof(nrc_options) &&
                   offsetof(nrc_frame, gpu) + sizeof(void *) == sizeof(nrc_frame) &&
                   offsetof(nrc_gpu_frame, output) + sizeof(int64_t) == sizeof(nrc_gpu_frame) &&
                   offsetof(nrc_gpu_memory, driver_uuid) + NR_UUID_BYTES == sizeof(nrc_gpu_memory) &&
                   offsetof(nrc_result, between_count) + sizeof(size_t) == sizeof(nrc_result),
               "the last member must leave no padding that a later one could hide in");

void nr_take_struct(void *to, size_t size, const void *from)
{
    memcpy(to, from, NR_MIN(size, *(const size_t *)from));
}

cJSON *nr_session_json(const char *type)
{
    cJSON *json = nr_message_json(type);
    cJSON_AddNumberToObject(json, "session", 0);
    return json;
}

/* Each is a key, and its value or NULL. */
static void add_words(cJSON *json, const char *const words[][2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (words[i][1])
            cJSON_AddStringToObject(json, words[i][0], words[i][1]);
}

/* Checks all that needs no server, before one is started. */
static int take_options(nrc_session *session, const nrc_options *options)
{
    const nrc_format *format = &options->format;
    const char *const words[][2] = {{"layout", format->layout ? format->layout : "rgba"},
                                    {"sample", format->sample},
                                    {"subsampling", format->subsampling},
                                    {"siting", format->siting},
                                    {"matrix", format->matrix},
                                    {"range", format->range},
                                    {"transfer", format->transfer},
                                    {"primaries", format->primaries}};
    cJSON *json = session->format_json = cJSON_CreateObject();
    add_words(json, words, NR_COUNT(words));
    if (format->bits)
        cJSON_AddNumberToObject(json, "bits", format->bits);
    cJSON_AddBoolToObject(json, "premultiplied", format->premultiplied);

    session->size = (nr_size){options->width, options->height};
    int status = nr_size_check(session->size, "frame", &nr_client_error);
    nr_fields fields = nr_fields_of(json, &status, &nr_client_error);
    session->format = nr_get_format(&fields);
    return status ? status
                  : nr_changes_parse(options->settings, NR_PER_STREAM, &session->settings, &nr_client_error);
}

static cJSON *open_request(const nrc_session *session, const nrc_options *options)
{
    /* A private server has only the models and the device that it was started with. */
    bool is_private = session->private_choice != NULL;
    cJSON *request = nr_session_json("open");
    cJSON_AddNumberToObject(request, "width", options->width);
    cJSON_AddNumberToObject(request, "height", options->height);
    cJSON_AddStringToObject(request, "class", options->live ? "live" : "batch");
    const char *const words[][2] = {{"model", is_private ? NULL : options->model},
                                    {"interpolation_model", is_private ? NULL : options->interpolation_model},
                                    {"device", is_private ? NULL : options->device},
                                    {"motion", options->motion},
                                    {"black_bars", options->black_bars},
                                    {"view", options->view}};
    const struct {
        const char *key;
        double value;
    } numbers[] = {{"warmup", options->warmup},
                   {"passes", options->passes},
                   {"scene_cut", options->scene_cut},
                   {"processing_scale", options->processing_scale},
                   {"detail_strength", options->detail_strength},
                   {"colour_strength", options->colour_strength},
                   {"transfer_strength", options->transfer_strength},
                   {"paper_white", options->paper_white}};
    add_words(request, words, NR_COUNT(words));
    for (size_t i = 0; i < NR_COUNT(numbers); i++)
        if (numbers[i].value != -1)
            cJSON_AddNumberToObject(request, numbers[i].key, numbers[i].value);
    nr_changes_to_json(request, &session->settings, NR_PER_STREAM);
    if (options->late_ms >= 0)
        cJSON_AddNumberToObject(request, "late_ms", options->late_ms);
    if (options->credits)
        cJSON_AddNumberToObject(request, "credits", options->credits);
    return request;
}

static int open_on_server(nrc_session *session, const nrc_options *options)
{
    const nr_stream_settings settings =
        nr_stream_settings_changed(nr_default_stream_settings(options->live), &session->settings);
    const bool interpolates = settings.interpolate > 1 || settings.no_render || options->interpolation_model;
    const char *lacking = interpolates && !session->link.offers_interpolation               ? "interpolate"
                          : session->format.layout == NR_BGRA && !session->link.offers_bgra ? "take BGRA"
                                                                                            : NULL;
    if (lacking && !session->link.failure)
        return nr_fail(&nr_client_error, -ENOTSUP,
                       "this nr-server is too old to %s; upgrade and restart it, or set "
                       "NR_SERVER=private to do without it",
                       lacking);
    int status = nr_link_exchange(&session->link, open_request(session, options), (nr_exchange){0});
    if (status)
        return status;

    session->opened = session->link.reader.json;
    session->link.reader.json = NULL;
    nr_fields reply = nr_fields_of(session->opened, &status, &nr_client_error);
    nrc_info *info = &session->info;
    info->model = nr_get_text(&reply, "model", "");
    info->model_sha256 = nr_get_text(&reply, "model_sha256", "");
    info->device = nr_get_text(&reply, "device", "");
    info->description = nr_get_text(&reply, "description", "");
    info->precision = nr_get_text(&reply, "precision", "");
    info->builtin = nr_get_flag(&reply, "builtin", false);
    info->private_server = session->private_choice != NULL;
    info->interpolation_model = nr_get_text(&reply, "interpolation_model", "");
    info->interpolation_model_sha256 = nr_get_text(&reply, "interpolation_model_sha256", "");
    info->device_uuid = nr_get_text(&reply, "device_uuid", "");
    info->interpolate = settings.interpolate;
    session->controls = nr_profile_controls(NR_PROFILE_STANDARD);
    session->state_bytes = nr_get_count(&reply, "state_bytes", 0, 0, NR_MAX_COUNT);
    info->credits = (uint32_t)nr_get_count(&reply, "credits", 1, 1, MOST_CREDITS);
    info->frame_bytes = nr_picture_packed_bytes(&session->format, session->size);
    return status;
}

/* The caller frees it. */
static char *choice_of(const nrc_options *options)
{
    char *text;
    return asprintf(&text, "%s\n%s\n%s", options->model ? options->model : "",
                    options->interpolation_model ? options->interpolation_model : "",
                    options->device ? options->device : "") < 0
               ? NULL
               : text;
}

/* With no `arguments`, the options' models and device make them. */
static int open_privately(nrc_session *session, const nrc_options *options, const char *const *arguments)
{
    const char *const chosen[][2] = {{"--model", options->model},
                                     {"--interpolation-model", options->interpolation_model},
                                     {"--device", options->device}};
    const char *own[2 * NR_COUNT(chosen) + 1] = {0}, **next = own;
    for (size_t i = 0; i < NR_COUNT(chosen); i++)
        if (chosen[i][1])
            next = mempcpy(next, chosen[i], sizeof chosen[i]);
    nr_link_close(&session->link);
    free(session->private_choice);
    if (!(session->private_choice = choice_of(options)))
        return nr_fail_memory(&nr_client_error, "the session");
    int status = nr_connect_privately(&session->link, arguments ? arguments : own, &session->started_server);
    return status ? nr_link_fail(&session->link, status) : open_on_server(session, options);
}

bool nr_names_model_file(const char *model)
{
    return model && (strcmp(model, "builtin") == 0 || access(model, F_OK) == 0);
}

static bool has_slash(const char *model)
{
    return model && strchr(model, '/');
}

/* No daemon takes a path. A bare name may be a daemon's or a file's, and the daemon's goes first. */
static int open_anywhere(nrc_session *session, const nrc_options *options)
{
    const char *model = options->model, *interpolator = options->interpolation_model;
    nrc_server server = nr_resolve_server(&options->server);
    bool may_be_path = nr_is_address(&options->server, "auto") || nr_is_address(&server, "auto");
    if (nr_is_address(&server, "private") || (may_be_path && (has_slash(model) || has_slash(interpolator))))
        return open_privately(session, options, NULL);

    int status = nr_connect_to_daemon(&session->link, &server);
    if (status == -ECONNREFUSED && nr_is_address(&server, "auto"))
        return open_privately(session, options, NULL);
    if (status || (status = open_on_server(session, options)) != -ENOENT || !may_be_path)
        return status;
    return nr_names_model_file(model) || nr_names_model_file(interpolator)
               ? open_privately(session, options, NULL)
               : status;
}

static int open_session(const nrc_options *given, const char *const *arguments, nrc_session **result)
{
    nrc_options options = NRC_OPTIONS_INIT;
    nr_take_struct(&options, sizeof options, given);
    nrc_session *session = calloc(1, sizeof *session);
    if (!session)
        return nr_fail_memory(&nr_client_error, "the session");
    int status = take_options(session, &options);
    if (!status)
        status = arguments ? open_privately(session, &options, arguments) : open_anywhere(session, &options);
    if (!status)
        status = nr_make_slots(session, options.transport);
    if (status) {
        nrc_close(session);
        return status;
    }
    *result = session;
    return 0;
}

int nrc_open(const nrc_options *options, nrc_session **session)
{
    return open_session(options, NULL, session);
}

int nr_open_privately(const nrc_options *options, const char *const *arguments, nrc_session **session)
{
    return open_session(options, arguments, session);
}

static void release_all_but_link(nrc_session *session)
{
    nr_free_slots(session);
    cJSON_Delete(session->opened);
    cJSON_Delete(session->format_json);
    *session = (nrc_session){.link = session->link, .private_choice = session->private_choice};
}

static bool needs_another_server(const nrc_session *session, const nrc_options *options)
{
    if (!session->private_choice)
        return false;
    char *choice = choice_of(options);
    bool differs = !choice || strcmp(choice, session->private_choice) != 0 || session->link.failure;
    free(choice);
    return differs;
}

int nrc_reopen(nrc_session *session, const nrc_options *given)
{
    nrc_options options = NRC_OPTIONS_INIT;
    nr_take_struct(&options, sizeof options, given);
    while (session->queued != session->received && !session->link.failure)
        if (nrc_receive(session, &(nrc_result)NRC_RESULT_INIT, -1) == -ENOMEM)
            return -ENOMEM;
    int status =
        session->opened ? nr_link_exchange(&session->link, nr_session_json("close"), (nr_exchange){0}) : 0;
    release_all_but_link(session);
    if (!status)
        status = take_options(session, &options);
    if (!status)
        status = needs_another_server(session, &options) ? open_privately(session, &options, NULL)
                                                         : open_on_server(session, &options);
    return status ? status : nr_make_slots(session, options.transport);
}

void nrc_close(nrc_session *session)
{
    if (!session)
        return;
    nr_link_close(&session->link);
    release_all_but_link(session);
    free(session->private_choice);
    free(session);
}

const nrc_info *nrc_describe(const nrc_session *session)
{
    return &session->info;
}

int nrc_descriptor(const nrc_session *session)
{
    return session->link.poller;
}

int nr_need_quiet(const nrc_session *session)
{
    if (session->queued != session->received)
        return nr_fail(&nr_client_error, -EINPROGRESS, "the frames in flight must be received first");
    return 0;
}

static int exchange_state(nrc_session *session, const char *type, nr_exchange with, size_t *reply_bytes)
{
    if (nr_need_quiet(session))
        return -EINPROGRESS;
    with.patient = true;
    int status = nr_link_exchange(&session->link, nr_session_json(type), with);
    *reply_bytes = session->link.reader.payload_bytes;
    nr_reader_reset(&session->link.reader);
    return status;
}

int nrc_save(nrc_session *session, void **state, size_t *bytes)
{
    uint8_t *reply = malloc(session->state_bytes + 1);
    if (!reply)
        return nr_fail_memory(&nr_client_error, "the state");
    int status = exchange_state(session, "save",
                                (nr_exchange){.reply = reply, .reply_room = session->state_bytes}, bytes);
    if (status)
        free(reply);
    else
        *state = reply;
    return status;
}

int nrc_restore(nrc_session *session, const void *state, size_t bytes)
{
    return exchange_state(session, "restore", (nr_exchange){.payload = state, .payload_bytes = bytes},
                          &(size_t){0});
}
