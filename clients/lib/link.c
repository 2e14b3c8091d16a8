#include "clients/lib/link.h"

#include "base/util.h"
#include "protocol/fields.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { LONGEST_REPLY_TEXT = 16 << 20 };

_Thread_local nr_error nr_client_error;

const char *nrc_error(void)
{
    return nr_client_error.message;
}

const char *nrc_version(void)
{
    return NR_VERSION;
}

int nr_link_open(nr_link *link, int fd, int timeout_ms)
{
    link->reader.max_text_bytes = LONGEST_REPLY_TEXT;
    link->poller = -1;
    link->timeout_ms = timeout_ms;
    link->is_open = true;
    if (nr_channel_open(&link->channel, fd, fd, link->tls))
        return nr_fail_memory(&nr_client_error, "the connection");
    link->poller = epoll_create1(EPOLL_CLOEXEC);
    if (link->poller < 0 ||
        epoll_ctl(link->poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) < 0)
        return nr_fail_errno(&nr_client_error, "cannot watch the connection");

    cJSON *hello = nr_message_json("hello");
    cJSON_AddNumberToObject(hello, "version", NR_PROTOCOL_VERSION);
    int status = nr_link_exchange(link, hello, (nr_exchange){0});
    link->offers_shared_memory = cJSON_IsTrue(cJSON_GetObjectItem(link->reader.json, "shared_memory"));
    link->offers_interpolation = cJSON_IsTrue(cJSON_GetObjectItem(link->reader.json, "interpolation"));
    link->offers_bgra = cJSON_IsTrue(cJSON_GetObjectItem(link->reader.json, "bgra"));
    return status;
}

void nr_link_close(nr_link *link)
{
    nr_reader_reset(&link->reader);
    if (link->is_open)
        nr_channel_close(&link->channel);
    if (link->is_open && link->poller >= 0)
        close(link->poller);
    nr_tls_close(link->tls);
    *link = (nr_link){0};
}

int nr_link_fail(nr_link *link, int status)
{
    link->why = nr_client_error;
    return link->failure = status;
}

static void poll_for_writing(nr_link *link, bool wanted)
{
    if (wanted != link->polls_for_writing)
        epoll_ctl(link->poller, EPOLL_CTL_MOD, link->channel.in,
                  &(struct epoll_event){.events = EPOLLIN | (wanted ? EPOLLOUT : 0)});
    link->polls_for_writing = wanted;
}

bool nr_link_send(nr_link *link, nr_outgoing *message)
{
    int status = link->failure ? link->failure : nr_channel_send(&link->channel, message, &nr_client_error);
    if (status == -EKEYREJECTED && !link->failure)
        nr_link_fail(link, status);
    poll_for_writing(link, status == -EAGAIN && !link->channel.send_needs_read);
    return status != -EAGAIN;
}

static int place_payload(nr_reader *reader, uint8_t *payload, size_t room)
{
    reader->payload = payload;
    if (!reader->json || reader->payload_bytes > room)
        return nr_fail(&nr_client_error, -EPROTO, "the daemon's reply makes no sense");
    return 0;
}

int nr_link_receive(nr_link *link, uint8_t *payload, size_t room)
{
    nr_reader *reader = &link->reader;
    while (!link->failure && reader->stage != NR_MESSAGE_WHOLE) {
        nr_reading before = reader->stage;
        ssize_t status = nr_channel_receive(&link->channel, reader, &nr_client_error);
        if (status == -EAGAIN)
            return -EAGAIN;
        if (status >= 0 && before == NR_READING_TEXT && reader->stage == NR_READING_PAYLOAD)
            status = place_payload(reader, payload, room);
        if (status == -ESHUTDOWN)
            status = nr_fail(&nr_client_error, -EPIPE, "the daemon has closed the connection");
        if (status < 0)
            nr_link_fail(link, (int)status);
    }
    if (link->failure)
        nr_client_error = link->why;
    return link->failure;
}

int nr_link_reply_status(nr_link *link)
{
    int fault = 0;
    nr_fields reply = nr_fields_of(link->reader.json, &fault, NULL);
    if (strcmp(nr_get_text(&reply, "type", ""), "error") != 0)
        return 0;
    nr_error_set(&nr_client_error, "%s", nr_get_text(&reply, "message", "the daemon gave no reason"));
    if (nr_get(&reply, "ends"))
        return nr_link_fail(link, -EPIPE);
    return nr_error_code_status(nr_get_text(&reply, "code", ""));
}

double nr_deadline(int timeout_ms)
{
    return timeout_ms < 0 ? -1 : nr_now() + timeout_ms / 1e3;
}

bool nr_link_wait(const nr_link *link, double deadline)
{
    double left = deadline - nr_now();
    if (deadline >= 0 && left <= 0)
        return false;
    poll(&(struct pollfd){.fd = link->poller, .events = POLLIN}, 1,
         deadline < 0 ? -1 : (int)(left * 1e3) + 1);
    return true;
}

int nr_link_exchange(nr_link *link, cJSON *request, nr_exchange with)
{
    nr_outgoing message;
    if (nr_outgoing_make(&message, request, with.payload, with.payload_bytes))
        return nr_fail_memory(&nr_client_error, "a request");
    message.descriptor = with.descriptor ? *with.descriptor : -1;
    nr_reader_reset(&link->reader);

    int status = -EAGAIN;
    bool sent = false;
    for (double deadline = nr_deadline(with.patient ? -1 : link->timeout_ms); status == -EAGAIN;) {
        sent = sent || nr_link_send(link, &message);
        /* During TLS's handshake only the sending may drive it, or it could stall waiting for what was read.
         */
        bool shaking_hands = !sent && link->channel.send_needs_read;
        status = shaking_hands ? -EAGAIN : nr_link_receive(link, with.reply, with.reply_room);
        if (status == -EAGAIN && !nr_link_wait(link, deadline))
            status = nr_link_fail(link, nr_fail(&nr_client_error, -ETIMEDOUT, "the daemon does not answer"));
    }
    nr_outgoing_clear(&message);
    return status ? status : nr_link_reply_status(link);
}
