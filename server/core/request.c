#include "server/core/request.h"

#include "base/util.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

nr_request *nr_request_create(nr_core *core, nr_peer *peer)
{
    nr_request *request = malloc(sizeof *request);
    if (!request)
        return NULL;
    *request = (nr_request){.core = core,
                            .peer = peer,
                            .session_id = NR_NOT_GIVEN,
                            .index = NR_NOT_GIVEN,
                            .exported.descriptor = -1};
    peer->requests++;
    return request;
}

void nr_request_destroy(nr_request *request)
{
    nr_memory *memory = &request->core->memory;
    if (request->buffer)
        nr_buffers_give_back(&memory->buffers, request->buffer, request->bytes);
    if (request->peer) {
        request->peer->requests--;
        request->peer->bytes -= request->buffer ? request->bytes : 0;
    }
    if (request->session) {
        request->session->frames_held -= request->has_credit;
        nr_session_release(request->session);
    }
    if (request->exported.descriptor >= 0)
        close(request->exported.descriptor);
    nr_fence_close(request->fence);
    nr_outgoing_clear(&request->reply);
    nr_memory_offer_room(memory);
    free(request);
}

void nr_request_set_session(nr_request *request, nr_session *session)
{
    request->session = session;
    if (session)
        session->users++;
}

void nr_request_lay_out(nr_request *request, uint64_t payload_bytes, uint64_t work_bytes,
                        uint64_t result_bytes)
{
    enum { CACHE_LINE = 64 };
    request->payload_bytes = payload_bytes;
    request->work = nr_round_up(payload_bytes, CACHE_LINE);
    request->result = request->work + nr_round_up(work_bytes, CACHE_LINE);
    request->bytes = request->result + result_bytes;
}

static void check_size(nr_request *request, const nr_limits *limits)
{
    char pictures[32] = "";
    if (request->frame.frame.between.count)
        snprintf(pictures, sizeof pictures, " for %u pictures", request->frame.frame.between.count + 1);
    if (request->bytes > limits->max_connection_bytes)
        nr_refuse(&request->failure, -EMSGSIZE, max_connection_bytes,
                  "the request%s needs %" PRIu64 " bytes, over the limit of %" PRIu64, pictures,
                  request->bytes, limits->max_connection_bytes);
    else if (request->bytes > limits->max_queued_bytes)
        nr_refuse(&request->failure, -EMSGSIZE, max_queued_bytes,
                  "the request%s needs %" PRIu64 " bytes, over the limit of %" PRIu64, pictures,
                  request->bytes, limits->max_queued_bytes);
}

bool nr_request_admit(nr_request *request)
{
    nr_peer *peer = request->peer;
    nr_memory *memory = &request->core->memory;
    nr_failure *failure = &request->failure;
    const nr_limits *limits = &request->core->config.limits;
    if (!failure->status)
        check_size(request, limits);

    uint64_t bytes = failure->status ? 0 : request->bytes;
    bool needs_credit = !failure->status && request->type == NR_FRAME;
    bool has_own_room = !(needs_credit && request->session->frames_held >= request->session->credits) &&
                        !(bytes && peer->bytes + bytes > limits->max_connection_bytes);
    if (!nr_memory_has_room(memory, peer, has_own_room ? bytes : 0, limits->max_queued_bytes) ||
        !has_own_room)
        return false;

    if (needs_credit) {
        request->has_credit = true;
        request->session->frames_held++;
    }
    if (bytes && !(request->buffer = nr_buffers_take(&memory->buffers, bytes, limits->max_queued_bytes)))
        failure->status = nr_fail_memory(&failure->error, "the request");
    peer->bytes += request->buffer ? bytes : 0;
    return true;
}

void nr_request_answer(nr_request *request)
{
    if (request->peer)
        request->peer->reply(request->peer, request);
    else
        nr_request_destroy(request);
}
