#include "server/job.h"

#include "base/util.h"
#include "server/connection.h"
#include "server/daemon.h"
#include "server/session.h"

#include <stdlib.h>

nr_job *nr_job_create(nr_connection *connection)
{
    nr_job *job = malloc(sizeof *job);
    if (!job)
        return NULL;
    *job = (nr_job){.daemon = connection->daemon,
                    .connection = connection,
                    .session_id = NR_NOT_GIVEN,
                    .index = NR_NOT_GIVEN};
    connection->jobs++;
    return job;
}

void nr_job_destroy(nr_job *job)
{
    if (job->buffer)
        nr_buffers_give_back(&job->daemon->buffers, job->buffer, job->bytes);
    if (job->connection) {
        job->connection->jobs--;
        job->connection->bytes -= job->buffer ? job->bytes : 0;
    }
    if (job->session) {
        job->session->frames_held -= job->has_credit;
        nr_session_release(job->session);
    }
    nr_outgoing_clear(&job->reply);
    nr_connections_offer_room(job->daemon);
    free(job);
}

void nr_job_lay_out(nr_job *job, uint64_t payload_bytes, uint64_t work_bytes, uint64_t result_bytes)
{
    enum { CACHE_LINE = 64 };
    job->payload_bytes = payload_bytes;
    job->work = nr_round_up(payload_bytes, CACHE_LINE);
    job->result = job->work + nr_round_up(work_bytes, CACHE_LINE);
    job->bytes = job->result + result_bytes;
}

cJSON *nr_job_reply_json(const nr_job *job, const char *type)
{
    cJSON *json = nr_message_json(type);
    if (job->session_id != NR_NOT_GIVEN)
        cJSON_AddNumberToObject(json, "session", (double)job->session_id);
    if (job->index != NR_NOT_GIVEN)
        cJSON_AddNumberToObject(json, "index", (double)job->index);
    return json;
}

static void send_reply(nr_job *job, cJSON *reply, const uint8_t *payload, size_t bytes)
{
    /* A reply that cannot be made leaves the job without a head, and the connection then closes. */
    nr_outgoing_make(&job->reply, reply, payload, bytes);
    if (job->connection)
        nr_connection_post(job->connection, job);
    else
        nr_job_destroy(job);
}

void nr_job_answer_error(nr_job *job, const char *ends)
{
    /* The sentence may quote a request's text, or a piece of it that is not valid UTF-8. */
    for (char *c = job->error.message; *c; c++)
        if (*c & 0x80)
            *c = '?';
    cJSON *json = nr_job_reply_json(job, "error");
    cJSON_AddStringToObject(json, "code", nr_error_code_name(job->status));
    cJSON_AddStringToObject(json, "message", job->error.message);
    if (job->limit)
        cJSON_AddStringToObject(json, "limit", job->limit);
    if (ends)
        cJSON_AddStringToObject(json, "ends", ends);
    send_reply(job, json, NULL, 0);
}

void nr_job_answer(nr_job *job, cJSON *reply)
{
    if (!job->status) {
        send_reply(job, reply, job->reply_payload, job->reply_bytes);
        return;
    }
    cJSON_Delete(reply);
    nr_job_answer_error(job, NULL);
}
