/* Frames in flight. */
#include "base/util.h"
#include "clients/lib/session.h"
#include "protocol/compression.h"
#include "protocol/names.h"

static nr_client_slot *slot_of(const nrc_session *session, uint64_t number)
{
    return &session->slots[number % (session->info.credits + 1)];
}

static void send_queued(nrc_session *session)
{
    while (session->sent < session->queued &&
           nr_link_send(&session->link, &slot_of(session, session->sent)->message))
        nr_drop_fence(slot_of(session, session->sent++));
}

void *nrc_buffer(nrc_session *session)
{
    return session->queued - session->received < session->info.credits ? slot_of(session, session->queued)->in
                                                                       : NULL;
}

int nrc_send(nrc_session *session, const nrc_frame *given)
{
    if (session->link.failure) {
        nr_client_error = session->link.why;
        return session->link.failure;
    }
    if (!nrc_buffer(session))
        return nr_fail(&nr_client_error, -EAGAIN, "all %u credits are in use", session->info.credits);

    nrc_frame frame = NRC_FRAME_INIT;
    nr_take_struct(&frame, sizeof frame, given);
    int status = nr_encode_frame(session, slot_of(session, session->queued), &frame);
    if (status)
        return status;
    session->queued++;
    send_queued(session);
    return 0;
}

static int take_pixels(nrc_session *session, const nr_client_slot *slot, bool compressed)
{
    const nr_reader *reader = &session->link.reader;
    size_t wanted = slot->pictures * session->info.frame_bytes;
    if (compressed)
        return nr_decompress(slot->out, wanted, reader->payload, reader->payload_bytes, &nr_client_error);
    if (reader->payload_bytes != (session->info.shared_memory ? 0 : wanted))
        return nr_fail(&nr_client_error, -EPROTO, "the daemon's picture has the wrong size");
    if (session->compresses)
        memcpy(slot->out, reader->payload, wanted);
    return 0;
}

static int take_result(nrc_session *session, nrc_result *result)
{
    nr_link *link = &session->link;
    int status = nr_link_reply_status(link);
    if (link->failure)
        return status;
    if (session->received == session->sent)
        return nr_link_fail(
            link, nr_fail(&nr_client_error, -EPROTO, "the daemon answers a frame that it does not have"));

    const nr_client_slot *slot = slot_of(session, session->received++);
    result->index = slot->index;
    nr_fields reply = nr_fields_of(link->reader.json, &status, &nr_client_error);
    result->dropped = strcmp(nr_get_text(&reply, "type", ""), "dropped") == 0;
    if (status || result->dropped)
        return status;

    /* A reason that this version does not know must still show as a reset. */
    const char *reset = nr_get_text(&reply, "reset", "none");
    result->reset = "other";
    for (int i = 0; nr_reset_names[i]; i++)
        if (strcmp(reset, nr_reset_names[i]) == 0)
            result->reset = i == NR_RESET_NONE ? NULL : nr_reset_names[i];
    result->wait_ms = nr_get_number(&reply, "wait_ms", 0, 0, INFINITY);
    result->render_ms = nr_get_number(&reply, "render_ms", 0, 0, INFINITY);
    result->waited_for = (uint32_t)nr_get_count(&reply, "waited_for", 0, 0, NR_MAX_COUNT);
    result->between_count = slot->pictures - 1;
    if (slot->output_is_on_gpu)
        return status;
    result->between = slot->out;
    result->pixels = slot->out + result->between_count * session->info.frame_bytes;
    return take_pixels(session, slot, nr_get_flag(&reply, "zstd", false));
}

static int await_reply(nrc_session *session, int timeout_ms)
{
    uint8_t *place = slot_of(session, session->received)->out;
    size_t each = session->info.frame_bytes;
    size_t room = session->info.interpolate * (session->compresses ? nr_compression_bound(each) : each);
    if (session->compresses) {
        if (!nr_scratch_reserve(&session->compressed_reply, room))
            return nr_fail_memory(&nr_client_error, "the reply");
        place = session->compressed_reply.data;
    }
    for (double deadline = nr_deadline(timeout_ms);;) {
        send_queued(session);
        int status = nr_link_receive(&session->link, place, room);
        if (status != -EAGAIN)
            return status;
        if (session->queued == session->received)
            return nr_fail(&nr_client_error, -ENODATA, "no frame is in flight");
        if (!nr_link_wait(&session->link, deadline))
            return nr_fail(&nr_client_error, -EAGAIN, "no result has come yet");
    }
}

int nrc_receive(nrc_session *session, nrc_result *given, int timeout_ms)
{
    int status = await_reply(session, timeout_ms);
    if (status)
        return status;
    nrc_result result = {.struct_size = given->struct_size};
    status = take_result(session, &result);
    nr_reader_reset(&session->link.reader);
    nr_take_struct(given, sizeof result, &result);
    return status;
}

int nrc_process(nrc_session *session, const nrc_frame *frame, nrc_result *result)
{
    int status = nr_need_quiet(session);
    if (!status)
        status = nrc_send(session, frame);
    return status ? status : nrc_receive(session, result, -1);
}
