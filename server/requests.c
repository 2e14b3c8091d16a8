#include "server/requests.h"

#include "base/util.h"
#include "protocol/compression.h"
#include "protocol/state.h"
#include "server/connection.h"
#include "server/daemon.h"
#include "server/session.h"
#include "server/shared_memory.h"
#include "server/status.h"

#include <inttypes.h>

enum { USUAL_CREDITS = 3 };

/* In the order of nr_request, from NR_HELLO. */
static const char *const request_names[] = {"hello", "status",  "open",  "frame", "attach",
                                            "save",  "restore", "close", NULL};

/* The members that all requests begin with. Reading them again marks them as known. */
static nr_fields read_envelope(nr_job *job, const cJSON *json)
{
    nr_fields fields = nr_fields_of(json, &job->status, &job->error);
    nr_require(&fields, "type");
    job->request = NR_HELLO + nr_get_choice(&fields, "type", NR_UNKNOWN - NR_HELLO, request_names);
    if (job->request >= NR_OPEN) {
        nr_require(&fields, "session");
        uint64_t id = nr_get_count(&fields, "session", 0, 0, UINT32_MAX);
        job->session_id = job->status ? NR_NOT_GIVEN : (int64_t)id;
    }
    return fields;
}

static void read_frame(nr_job *job, nr_fields *fields, uint64_t payload_bytes)
{
    const nr_session *session = job->session;
    const nr_frame_request *frame = &job->frame;
    nr_get_frame_request(fields, &(nr_frame_bounds){session->size, payload_bytes, session->shared_bytes},
                         &job->frame);
    if (job->status)
        return;
    job->shared = session->shared;
    uint64_t picture = frame->output.shared || frame->in_place ? 0 : frame->output.bytes;
    if (frame->compress_output)
        nr_job_lay_out(job, payload_bytes, frame->decoded_bytes + picture, nr_compression_bound(picture));
    else
        nr_job_lay_out(job, payload_bytes, frame->decoded_bytes, picture);
}

static void read_session_request(nr_job *job, nr_fields *fields, uint64_t payload_bytes)
{
    if (job->request == NR_FRAME) {
        uint64_t index = nr_get_count(fields, "index", NR_MAX_COUNT, 0, UINT32_MAX);
        job->index = index == NR_MAX_COUNT ? NR_NOT_GIVEN : (int64_t)index;
    }
    job->session = nr_session_find(job->connection, job->session_id);
    if (job->session)
        job->session->users++;
    if (!job->session || job->session->closing) {
        job->status = nr_fail(&job->error, -ENOENT, "session %" PRId64 " is not open", job->session_id);
        return;
    }
    if (job->request == NR_FRAME)
        read_frame(job, fields, payload_bytes);
    else if (job->request == NR_SAVE)
        nr_job_lay_out(job, 0, 0, nr_state_bytes(&job->session->settings, job->session->size));
    else if (job->request == NR_RESTORE)
        nr_job_lay_out(job, payload_bytes, 0, 0);
    nr_fields_finish(fields);
}

void nr_request_read(nr_job *job, const cJSON *json, uint64_t payload_bytes)
{
    if (!json) {
        job->status = nr_fail(&job->error, -EINVAL, "the message's text is not a JSON object");
        return;
    }
    nr_fields fields = read_envelope(job, json);
    if (!job->status && job->connection->greeted == (job->request == NR_HELLO))
        job->status = nr_fail(&job->error, -EINVAL, "a connection has one \"hello\", as its first message");
    if (!job->status && job->request >= NR_FRAME)
        read_session_request(job, &fields, payload_bytes);
    if (!job->status && payload_bytes != job->payload_bytes)
        job->status =
            nr_fail(&job->error, -EINVAL, "\"%s\" takes no payload", request_names[job->request - NR_HELLO]);
}

bool nr_request_admit(nr_job *job)
{
    nr_connection *connection = job->connection;
    nr_daemon *daemon = job->daemon;
    const nr_limits *limits = &daemon->config.limits;
    if (!job->status && job->bytes > limits->max_connection_bytes)
        nr_job_refuse(job, -EMSGSIZE, max_connection_bytes,
                      "the request needs %" PRIu64 " bytes, over the limit of %" PRIu64, job->bytes,
                      limits->max_connection_bytes);
    if (!job->status && job->bytes > limits->max_queued_bytes)
        nr_job_refuse(job, -EMSGSIZE, max_queued_bytes,
                      "the request needs %" PRIu64 " bytes, over the limit of %" PRIu64, job->bytes,
                      limits->max_queued_bytes);

    uint64_t bytes = job->status ? 0 : job->bytes;
    bool needs_credit = !job->status && job->request == NR_FRAME;
    bool has_own_room = !(needs_credit && job->session->frames_held >= job->session->credits) &&
                        !(bytes && connection->bytes + bytes > limits->max_connection_bytes);
    if (!nr_connection_has_room(connection, has_own_room ? bytes : 0) || !has_own_room)
        return false;

    if (needs_credit) {
        job->has_credit = true;
        job->session->frames_held++;
    }
    if (bytes && !(job->buffer = nr_buffers_take(&daemon->buffers, bytes, limits->max_queued_bytes)))
        job->status = nr_fail_memory(&job->error, "the request");
    connection->bytes += job->buffer ? bytes : 0;
    return true;
}

static void hello(nr_job *job, nr_fields *fields)
{
    /* Unknown members are let through, for a later version's hello may have more. */
    const nr_limits *limits = &job->daemon->config.limits;
    nr_require(fields, "version");
    uint64_t version = nr_get_count(fields, "version", 0, 0, NR_MAX_COUNT);
    if (!job->status && version < NR_PROTOCOL_VERSION)
        job->status = nr_fail(&job->error, -EPROTONOSUPPORT, "this daemon speaks protocol version %d",
                              NR_PROTOCOL_VERSION);
    if (!job->status && job->daemon->greeted_count >= limits->max_connections)
        nr_job_refuse(job, -EBUSY, max_connections, "the daemon has its limit of %" PRIu64 " connections",
                      limits->max_connections);
    if (!job->status)
        nr_connection_greet(job->connection);

    cJSON *reply = nr_job_reply_json(job, "hello");
    cJSON_AddNumberToObject(reply, "version", NR_PROTOCOL_VERSION);
    cJSON_AddStringToObject(reply, "server", "nr-server " NR_VERSION);
    cJSON_AddBoolToObject(reply, "shared_memory", job->connection->channel.is_local);
    nr_job_answer(job, reply);
}

static void open_session(nr_job *job, nr_fields *fields)
{
    nr_session_request request = {.model = nr_get_text(fields, "model", NULL)};
    request.device = nr_get_text(fields, "device", NULL);
    nr_require(fields, "width");
    nr_require(fields, "height");
    request.size.width = (uint32_t)nr_get_count(fields, "width", 1, 1, NR_MAX_SIDE);
    request.size.height = (uint32_t)nr_get_count(fields, "height", 1, 1, NR_MAX_SIDE);
    request.class = nr_get_choice(fields, "class", NR_BATCH, nr_class_names);
    request.settings = nr_get_stream_settings(fields, request.size, request.class == NR_LIVE);
    request.credits = (uint32_t)nr_get_count(fields, "credits", USUAL_CREDITS, 1, UINT32_MAX);
    request.late_seconds = nr_get_number(fields, "late_ms", -1, 0, 1e9) / 1e3;
    if (request.late_seconds >= 0 && request.class != NR_LIVE)
        nr_reject(fields, "late_ms", "absent unless the class is \"live\"");
    nr_fields_finish(fields);
    if (job->status)
        nr_job_answer_error(job, NULL);
    else
        nr_session_open(job, &request);
}

static void queue_for_session(nr_job *job)
{
    if (!job->status && job->request == NR_ATTACH)
        nr_attach_shared_memory(job, job->connection->channel.received);
    if (!job->status && job->request == NR_CLOSE)
        job->session->closing = true;
    nr_session_queue(job);
}

void nr_request_carry_out(nr_job *job, const cJSON *json)
{
    if (job->session) {
        queue_for_session(job);
        return;
    }
    if (job->status) {
        nr_job_answer_error(job, NULL);
        return;
    }
    nr_fields fields = read_envelope(job, json);
    if (job->request == NR_HELLO) {
        hello(job, &fields);
    } else if (job->request == NR_OPEN) {
        open_session(job, &fields);
    } else {
        nr_fields_finish(&fields);
        nr_job_answer(job, nr_status_json(job->daemon));
    }
}
