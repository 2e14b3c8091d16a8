#include "server/core/render.h"

#include "protocol/compression.h"
#include "protocol/state.h"

#include <string.h>

static uint8_t *place_for_pictures(const nr_request *request, uint8_t *const places[NR_PLACES])
{
    const nr_frame_request *wanted = &request->frame;
    if (wanted->output.place != NR_IN_PAYLOAD)
        return places[wanted->output.place] + wanted->output.offset;
    if (wanted->in_place)
        return wanted->frame.colour.data[0];
    return request->buffer +
           (wanted->compress_output ? request->work + wanted->decoded_bytes : request->result);
}

static int start_frame(nr_request *request, nr_session *session)
{
    nr_frame_request *wanted = &request->frame;
    uint8_t *work = request->buffer ? request->buffer + request->work : NULL;
    uint8_t *const places[NR_PLACES] = {request->buffer, request->shared, session->gpu};
    int status = nr_frame_request_bind(wanted, places, work, &request->failure.error);
    if (status)
        return status;

    if (request->shared)
        nr_stream_register_memory(session->stream, request->shared, session->shared_bytes);
    nr_between *between = &wanted->frame.between;
    between->pictures = place_for_pictures(request, places);
    nr_picture output = nr_picture_packed(&wanted->frame.colour.format, session->size,
                                          between->pictures + between->count * wanted->picture_bytes);
    wanted->frame.controls = nr_controls_changed(session->controls, &wanted->changes);
    wanted->frame.dropped_before = session->gap.count;
    wanted->frame.reset |= session->gap.reset;
    return nr_stream_start(session->stream, &wanted->frame, &output, &request->failure.error);
}

/* A frame that fails changes no controls. */
static int run_frame(nr_request *request, nr_session *session)
{
    if (request->compressed)
        return 0;
    int status = request->paused ? nr_stream_resume(session->stream, &request->failure.error)
                                 : start_frame(request, session);
    if (status)
        return status;
    session->controls = request->frame.frame.controls;
    session->gap = (nr_dropped_run){0};
    return 0;
}

bool nr_compresses_in_turns(const nr_request *request)
{
    return request->frame.frame.between.count > 0 && (request->frame.compress_output || request->compressed);
}

static int compress_next_picture(nr_request *request)
{
    const nr_frame_request *wanted = &request->frame;
    uint8_t *payload = request->buffer + request->result;
    size_t bytes = 0;
    int status = nr_compress(payload + request->reply_bytes, &bytes,
                             wanted->frame.between.pictures + request->compressed++ * wanted->picture_bytes,
                             wanted->picture_bytes, NULL);
    request->reply_payload = payload;
    request->reply_bytes += bytes;
    return status;
}

int nr_render_collect(nr_request *request)
{
    nr_frame_request *wanted = &request->frame;
    int status = request->compressed
                     ? 0
                     : nr_stream_finish(request->session->stream, &request->report, &request->failure.error);
    if (status || wanted->output.place != NR_IN_PAYLOAD)
        return status;
    if (wanted->compress_output && compress_next_picture(request) == 0)
        return request->compressed <= wanted->frame.between.count ? NR_PAUSED : 0;

    /* The history has moved on, so if compressing fails the pictures still go, as they are. */
    wanted->compress_output = false;
    request->reply_payload = wanted->frame.between.pictures;
    request->reply_bytes = wanted->output.bytes;
    return 0;
}

static int save(nr_request *request, const nr_session *session)
{
    uint8_t *bytes = request->buffer + request->result;
    nr_state state = {session->size,
                      session->settings,
                      session->model->digest,
                      session->controls,
                      {.bytes = nr_state_history(bytes)}};
    int status = nr_stream_save(session->stream, &state.history, &request->failure.error);
    if (status)
        return status;
    request->reply_payload = bytes;
    request->reply_bytes = nr_state_seal(&state, nr_state_version(&state), bytes);
    return request->reply_bytes ? 0 : nr_fail_memory(&request->failure.error, "the state");
}

static int check_state(const nr_state *state, const nr_session *session, nr_error *error)
{
    const nr_stream_settings *saved = &state->settings, *own = &session->settings;
    if (!nr_size_equal(state->size, session->size))
        return nr_fail(error, -EINVAL, "the state is of %ux%u frames, and the session of %ux%u",
                       state->size.width, state->size.height, session->size.width, session->size.height);
    if (saved->no_render != own->no_render)
        return nr_fail(error, -EINVAL, "the state needs a session %s no_render",
                       saved->no_render ? "with" : "without");
    if (nr_render_passes(saved) != nr_render_passes(own) || saved->scale != own->scale)
        return nr_fail(error, -EINVAL, "the state needs a session with %u passes at a processing scale of %g",
                       saved->passes, saved->scale);
    if (!own->no_render && strcmp(state->model.hex, session->model->digest.hex) != 0)
        return nr_fail(error, -EINVAL, "the state was saved with another model than '%s'",
                       session->model->config.name);
    return 0;
}

static int restore(nr_request *request, nr_session *session)
{
    nr_state state;
    if (nr_state_read(&state, request->buffer, request->payload_bytes, &request->failure.error) ||
        check_state(&state, session, &request->failure.error))
        return -EINVAL;
    int status = nr_stream_restore(session->stream, &state.history, &request->failure.error);
    if (status)
        return status;
    session->controls = state.controls;
    session->gap = (nr_dropped_run){0};
    return 0;
}

int nr_render_run(nr_request *request)
{
    nr_session *session = request->session;
    int status = session->stream
                     ? 0
                     : nr_stream_open(nr_session_networks(session), session->size, &session->settings,
                                      &session->stream, &request->failure.error);
    if (status)
        return status;
    if (request->type == NR_FRAME)
        return run_frame(request, session);
    if (request->type == NR_ATTACH)
        return nr_stream_import_memory(session->stream, &request->exported, &session->gpu,
                                       &request->failure.error);
    return request->type == NR_SAVE ? save(request, session) : restore(request, session);
}
