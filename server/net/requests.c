#include "server/net/requests.h"

#include "base/util.h"
#include "protocol/compression.h"
#include "protocol/state.h"
#include "server/core/gpu_memory.h"
#include "server/core/scheduler.h"
#include "server/core/shared_memory.h"

#include <inttypes.h>

enum { USUAL_CREDITS = 3 };

/* In the order of nr_request_type, from NR_HELLO. */
static const char *const request_names[] = {"hello", "status",  "open",  "frame", "attach",
                                            "save",  "restore", "close", NULL};

/* The members that all requests begin with. Reading them again marks them as known. */
static nr_fields read_envelope(nr_request *request, const cJSON *json)
{
    nr_fields fields = nr_fields_of(json, &request->failure.status, &request->failure.error);
    nr_require(&fields, "type");
    request->type = NR_HELLO + nr_get_choice(&fields, "type", NR_UNKNOWN - NR_HELLO, request_names);
    if (request->type >= NR_OPEN) {
        nr_require(&fields, "session");
        uint64_t id = nr_get_count(&fields, "session", 0, 0, UINT32_MAX);
        request->session_id = request->failure.status ? NR_NOT_GIVEN : (int64_t)id;
    }
    return fields;
}

static void read_frame(nr_request *request, nr_fields *fields, uint64_t payload_bytes)
{
    const nr_session *session = request->session;
    const nr_frame_request *frame = &request->frame;
    nr_get_frame_request(fields,
                         &(nr_frame_bounds){session->size,
                                            session->settings.interpolate,
                                            {payload_bytes, session->shared_bytes, session->gpu_bytes}},
                         &request->frame);
    if (request->failure.status)
        return;
    request->shared = session->shared;
    uint64_t pictures = frame->output.place != NR_IN_PAYLOAD || frame->in_place ? 0 : frame->output.bytes;
    if (frame->compress_output)
        nr_request_lay_out(request, payload_bytes, frame->decoded_bytes + pictures,
                           (frame->frame.between.count + 1) * nr_compression_bound(frame->picture_bytes));
    else
        nr_request_lay_out(request, payload_bytes, frame->decoded_bytes, pictures);
}

static void read_attach(nr_request *request, nr_fields *fields)
{
    nr_fields gpu = nr_get_object(fields, "gpu");
    if (gpu.object)
        request->exported = nr_get_gpu_memory(&gpu);
}

static void read_session_request(nr_request *request, nr_fields *fields, uint64_t payload_bytes)
{
    if (request->type == NR_FRAME) {
        uint64_t index = nr_get_count(fields, "index", NR_MAX_COUNT, 0, UINT32_MAX);
        request->index = index == NR_MAX_COUNT ? NR_NOT_GIVEN : (int64_t)index;
    }
    nr_request_set_session(request, nr_session_find(request->peer, request->session_id));
    if (!request->session || request->session->closing) {
        nr_set_failure(&request->failure, -ENOENT, "session %" PRId64 " is not open", request->session_id);
        return;
    }
    if (request->type == NR_FRAME)
        read_frame(request, fields, payload_bytes);
    else if (request->type == NR_ATTACH)
        read_attach(request, fields);
    else if (request->type == NR_SAVE)
        nr_request_lay_out(request, 0, 0,
                           nr_state_bytes(&request->session->settings, request->session->size));
    else if (request->type == NR_RESTORE)
        nr_request_lay_out(request, payload_bytes, 0, 0);
    nr_fields_finish(fields);
}

void nr_request_read(nr_request *request, const cJSON *json, uint64_t payload_bytes, bool greeted)
{
    if (!json) {
        nr_set_failure(&request->failure, -EINVAL, "the message's text is not a JSON object");
        return;
    }
    nr_fields fields = read_envelope(request, json);
    if (!request->failure.status && greeted == (request->type == NR_HELLO))
        nr_set_failure(&request->failure, -EINVAL, "a connection has one \"hello\", as its first message");
    if (!request->failure.status && request->type >= NR_FRAME)
        read_session_request(request, &fields, payload_bytes);
    if (!request->failure.status && payload_bytes != request->payload_bytes)
        nr_set_failure(&request->failure, -EINVAL, "\"%s\" takes no payload",
                       request_names[request->type - NR_HELLO]);
}

static void check_hello(nr_request *request, nr_fields *fields, const nr_net *net)
{
    /* Unknown members are let through, for a later version's hello may have more. */
    nr_failure *failure = &request->failure;
    uint64_t most = request->core->config.limits.max_connections;
    nr_require(fields, "version");
    uint64_t version = nr_get_count(fields, "version", 0, 0, NR_MAX_COUNT);
    if (!failure->status && version < NR_PROTOCOL_VERSION)
        nr_set_failure(failure, -EPROTONOSUPPORT, "this daemon speaks protocol version %d",
                       NR_PROTOCOL_VERSION);
    if (!failure->status && net->greeted_count >= most)
        nr_refuse(failure, -EBUSY, max_connections, "the daemon has its limit of %" PRIu64 " connections",
                  most);
}

static void open_session(nr_request *request, nr_fields *fields)
{
    nr_session_options options = {(uint32_t)request->session_id, .model = nr_get_text(fields, "model", NULL)};
    options.interpolation_model = nr_get_text(fields, "interpolation_model", NULL);
    options.device = nr_get_text(fields, "device", NULL);
    nr_require(fields, "width");
    nr_require(fields, "height");
    options.size.width = (uint32_t)nr_get_count(fields, "width", 1, 1, NR_MAX_SIDE);
    options.size.height = (uint32_t)nr_get_count(fields, "height", 1, 1, NR_MAX_SIDE);
    options.class = nr_get_choice(fields, "class", NR_BATCH, nr_class_names);
    options.settings = nr_get_stream_settings(fields, options.size, options.class == NR_LIVE);
    options.credits = (uint32_t)nr_get_count(fields, "credits", USUAL_CREDITS, 1, UINT32_MAX);
    options.late_seconds = nr_get_number(fields, "late_ms", -1, 0, 1e9) / 1e3;
    if (options.late_seconds >= 0 && options.class != NR_LIVE)
        nr_reject(fields, "late_ms", "absent unless the class is \"live\"");
    nr_fields_finish(fields);
    if (!request->failure.status)
        nr_request_set_session(request,
                               nr_session_open(request->core, request->peer, &options, &request->failure));
}

static void queue_for_session(nr_request *request, const nr_net *net, int descriptor)
{
    if (!request->failure.status && request->type == NR_ATTACH)
        (request->exported.bytes ? nr_attach_gpu_memory : nr_attach_shared_memory)(request, descriptor);
    if (!request->failure.status && request->frame.waits)
        nr_await_fence(request, net->loop, descriptor);
    if (!request->failure.status && request->type == NR_CLOSE)
        request->session->closing = true;
    nr_schedule(request);
}

static void carry_out_now(nr_request *request, const cJSON *json, const nr_net *net)
{
    nr_fields fields = read_envelope(request, json);
    if (request->type == NR_HELLO)
        check_hello(request, &fields, net);
    else if (request->type == NR_OPEN)
        open_session(request, &fields);
    else
        nr_fields_finish(&fields);
}

void nr_request_carry_out(nr_request *request, const cJSON *json, const nr_net *net, int descriptor)
{
    if (request->session) {
        queue_for_session(request, net, descriptor);
        return;
    }
    if (!request->failure.status)
        carry_out_now(request, json, net);
    nr_request_answer(request);
}
