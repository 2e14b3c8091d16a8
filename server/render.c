#include "server/render.h"

#include "protocol/compression.h"
#include "protocol/state.h"
#include "server/session.h"

static uint8_t *place_for_picture(const nr_job *job)
{
    const nr_frame_request *request = &job->frame;
    if (request->output.shared)
        return job->shared + request->output.offset;
    if (request->in_place)
        return request->frame.colour.data[0];
    return job->buffer + (request->compress_output ? job->work + request->decoded_bytes : job->result);
}

static int submit(nr_job *job, nr_session *session)
{
    nr_frame_request *request = &job->frame;
    uint8_t *work = job->buffer ? job->buffer + job->work : NULL;
    int status = nr_frame_request_bind(request, job->buffer, job->shared, work, &job->error);
    if (status)
        return status;

    nr_picture output =
        nr_picture_packed(&request->frame.colour.format, session->size, place_for_picture(job));
    request->frame.controls = nr_controls_changed(session->controls, &request->changes);
    request->frame.dropped_before = session->gap.count;
    request->frame.reset |= session->gap.reset;
    status = nr_stream_submit(session->stream, &request->frame, &output, &job->error);
    if (status)
        return status;
    session->controls = request->frame.controls;
    session->gap = (nr_dropped_run){0};
    return 0;
}

int nr_render_collect(nr_job *job)
{
    nr_frame_request *request = &job->frame;
    int status = nr_stream_collect(job->session->stream, &job->report, &job->error);
    if (status || request->output.shared)
        return status;

    /* The history has moved on, so if compressing fails the picture still goes, as it is. */
    uint8_t *pixels = place_for_picture(job), *compressed = job->buffer + job->result;
    if (request->compress_output &&
        nr_compress(compressed, &job->reply_bytes, pixels, request->output.bytes, NULL))
        request->compress_output = false;
    job->reply_payload = request->compress_output ? compressed : pixels;
    if (!request->compress_output)
        job->reply_bytes = request->output.bytes;
    return 0;
}

static int save(nr_job *job, const nr_session *session)
{
    uint8_t *bytes = job->buffer + job->result;
    nr_state state = {session->size,
                      session->settings,
                      session->model->digest,
                      session->controls,
                      {.bytes = nr_state_history(bytes)}};
    int status = nr_stream_save(session->stream, &state.history, &job->error);
    if (status)
        return status;
    nr_state_seal(&state, bytes);
    job->reply_payload = bytes;
    job->reply_bytes = nr_state_bytes(&session->settings, session->size);
    return 0;
}

static int restore(nr_job *job, nr_session *session)
{
    nr_state state;
    if (nr_state_read(&state, job->buffer, job->payload_bytes, &job->error))
        return -EINVAL;
    if (!nr_size_equal(state.size, session->size))
        return nr_fail(&job->error, -EINVAL, "the state is of %ux%u frames, and the session of %ux%u",
                       state.size.width, state.size.height, session->size.width, session->size.height);
    if (state.settings.passes != session->settings.passes || state.settings.scale != session->settings.scale)
        return nr_fail(&job->error, -EINVAL,
                       "the state needs a session with %u passes at a processing scale of %g",
                       state.settings.passes, state.settings.scale);
    if (strcmp(state.model.hex, session->model->digest.hex) != 0)
        return nr_fail(&job->error, -EINVAL, "the state was saved with another model than '%s'",
                       session->model->config.name);
    int status = nr_stream_restore(session->stream, &state.history, &job->error);
    if (status)
        return status;
    session->controls = state.controls;
    session->gap = (nr_dropped_run){0};
    return 0;
}

int nr_render_start(nr_job *job)
{
    nr_session *session = job->session;
    int status = session->stream ? 0
                                 : nr_stream_open(session->model->network, session->size, &session->settings,
                                                  &session->stream, &job->error);
    if (status)
        return status;
    if (job->request == NR_FRAME)
        return submit(job, session);
    return job->request == NR_SAVE ? save(job, session) : restore(job, session);
}
