/* A session's life: where it is placed, what it may take, and its end. */
#include "server/session.h"

#include "base/util.h"
#include "protocol/state.h"
#include "server/connection.h"
#include "server/daemon.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

const char *const nr_class_names[] = {"batch", "live", NULL};

uint64_t nr_session_cost(const nr_session *session, const nr_session *others)
{
    for (const nr_session *other = others; other; other = LIST_NEXT(other, on_station))
        if (other->model == session->model && nr_size_equal(other->size, session->size) &&
            other->footprint.shared == session->footprint.shared)
            return session->footprint.stream;
    return session->footprint.stream + session->footprint.shared;
}

/* Tries `station` for the session, and says in the job why it will not do. */
static bool fits(nr_job *job, nr_session *session, nr_station *station, const char *model)
{
    session->station = station;
    session->model = nr_models_find(station, model);
    if (!session->model) {
        job->limit = NULL;
        job->status = nr_fail(&job->error, -ENOENT,
                              "there is no model called '%.64s'; nr-client status lists them", model);
        return false;
    }
    session->footprint = nr_network_footprint(session->model->network, session->size, &session->settings);
    uint64_t most = job->daemon->config.limits.max_device_bytes;
    uint64_t alone = session->footprint.weights + nr_session_cost(session, NULL);
    uint64_t wanted = nr_station_bytes(station) + nr_session_cost(session, LIST_FIRST(&station->sessions));
    if (wanted > most)
        nr_job_refuse(job, alone > most ? -EMSGSIZE : -EBUSY, max_device_bytes,
                      "the session would bring device %s to %" PRIu64 " bytes, over the limit of %" PRIu64,
                      station->config.name, wanted, most);
    return wanted <= most;
}

/* Takes the station with the fewest sessions, among those that are wanted and have room. */
static bool place(nr_job *job, nr_session *session, const nr_session_request *request)
{
    nr_daemon *daemon = job->daemon;
    const char *model = request->model ? request->model : daemon->config.models[0].name;
    job->status =
        nr_fail(&job->error, -ENOENT, "there is no device called '%.64s'; nr-client status lists them",
                request->device ? request->device : "");
    nr_session best = {0};
    for (nr_station *station = daemon->stations; station < daemon->stations + daemon->station_count;
         station++)
        if ((!request->device || strcmp(request->device, station->config.name) == 0) &&
            (!best.station || nr_station_sessions(station) < nr_station_sessions(best.station)) &&
            fits(job, session, station, model))
            best = *session;
    if (!best.station)
        return false;
    *session = best;
    job->status = 0;
    job->limit = NULL;
    return true;
}

static void check_request(nr_job *job, const nr_session_request *request)
{
    const nr_limits *limits = &job->daemon->config.limits;
    nr_size larger =
        request->settings.scale > 1 ? nr_processing_size(&request->settings, request->size) : request->size;
    if (nr_session_find(job->connection, job->session_id))
        job->status = nr_fail(&job->error, -EINVAL, "session %" PRId64 " is open already", job->session_id);
    else if (nr_size_area(larger) > limits->max_pixels)
        nr_job_refuse(job, -EMSGSIZE, max_pixels, "a %ux%u frame is over the limit of %" PRIu64 " pixels",
                      larger.width, larger.height, limits->max_pixels);
    else if (job->daemon->session_count >= limits->max_sessions)
        nr_job_refuse(job, -EBUSY, max_sessions, "the daemon has its limit of %" PRIu64 " sessions",
                      limits->max_sessions);
}

static cJSON *describe(const nr_job *job, const nr_session *session)
{
    const nr_device_info *info = nr_device_describe(session->station->device);
    cJSON *json = nr_job_reply_json(job, "opened");
    cJSON_AddNumberToObject(json, "credits", session->credits);
    cJSON_AddStringToObject(json, "model", session->model->config.name);
    cJSON_AddStringToObject(json, "model_sha256", session->model->digest.hex);
    cJSON_AddBoolToObject(json, "builtin", nr_resident_is_builtin(session->model));
    cJSON_AddNumberToObject(json, "state_bytes", (double)nr_state_bytes(&session->settings, session->size));
    cJSON_AddStringToObject(json, "device", session->station->config.name);
    cJSON_AddStringToObject(json, "description", nr_device_format(info).text);
    cJSON_AddStringToObject(json, "precision", nr_precision_name(info->precision));
    return json;
}

void nr_session_open(nr_job *job, const nr_session_request *request)
{
    nr_daemon *daemon = job->daemon;
    nr_session wanted = {.users = 1,
                         .id = (uint32_t)job->session_id,
                         .size = request->size,
                         .settings = request->settings,
                         .class = request->class,
                         .late_seconds = request->late_seconds,
                         .credits = (uint32_t)NR_MIN(request->credits, daemon->config.limits.max_credits),
                         .controls = nr_profile_controls(NR_PROFILE_STANDARD)};
    nr_session *session = NULL;
    check_request(job, request);
    if (!job->status && place(job, &wanted, request) && !(session = malloc(sizeof *session)))
        job->status = nr_fail_memory(&job->error, "the session");
    if (!session) {
        nr_job_answer_error(job, NULL);
        return;
    }
    *session = wanted;
    TAILQ_INIT(&session->queue);
    LIST_INSERT_HEAD(&job->connection->sessions, session, on_connection);
    LIST_INSERT_HEAD(&session->station->sessions, session, on_station);
    session->model->users++;
    session->serial = ++daemon->sessions_opened;
    daemon->session_count++;
    nr_job_answer(job, describe(job, session));
}

nr_session *nr_session_find(const nr_connection *connection, int64_t id)
{
    nr_session *session;
    LIST_FOREACH (session, &connection->sessions, on_connection)
        if (session->id == id)
            return session;
    return NULL;
}

void nr_session_detach(nr_session *session)
{
    LIST_REMOVE(session, on_connection);
    nr_session_release(session);
}

static void close_stream(nr_errand *errand)
{
    nr_stream_close(NR_OWNER(errand, nr_session, closer)->stream);
}

static void free_session(nr_errand *errand)
{
    free(NR_OWNER(errand, nr_session, closer));
}

/* Its memory counts as free from now: chores run in order, and before anything that could allocate. */
void nr_session_release(nr_session *session)
{
    if (--session->users > 0)
        return;
    nr_station *station = session->station;
    nr_resident *model = session->model;
    LIST_REMOVE(session, on_station);
    station->daemon->session_count--;
    nr_buffers_free_spares(&station->daemon->buffers);
    if (session->shared)
        munmap(session->shared, session->shared_bytes);

    session->closer = (nr_errand){.run = close_stream, .done = free_session};
    if (session->stream)
        nr_station_add_chore(station, &session->closer);
    else
        free(session);
    nr_resident_release(model);
}
