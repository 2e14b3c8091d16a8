#include "server/net/control_socket.h"

#include "base/json.h"
#include "server/net/connection.h"

#include <fcntl.h>
#include <unistd.h>

enum { TEXT_BYTES = 256 };

static void on_message(uv_poll_t *handle, int status, int events)
{
    (void)status, (void)events;
    nr_control_socket *control = handle->data;
    nr_channel *channel = &control->channel;
    ssize_t count = 0;
    while (count >= 0 && control->reader.stage != NR_MESSAGE_WHOLE)
        count = nr_channel_receive(channel, &control->reader, NULL);
    if (count < 0) {
        if (count != -EAGAIN)
            control->ended(control->net);
        return;
    }
    if (channel->received >= 0)
        nr_connection_open(control->net, channel->received, channel->received, NULL, NR_HANDED_OVER);
    channel->received = -1;
    nr_reader_reset(&control->reader);
}

/* Moves a standard descriptor aside, since libuv will not close one, and the client must see it close. */
static int take_over(int standard)
{
    int fd = fcntl(standard, F_DUPFD_CLOEXEC, 0), null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, standard);
    close(null);
    return fd;
}

int nr_control_socket_open(nr_control_socket *control, nr_error *error)
{
    int in = take_over(STDIN_FILENO), first = take_over(STDOUT_FILENO);
    control->reader.max_text_bytes = TEXT_BYTES;
    control->is_open = !nr_channel_open(&control->channel, in, in, NULL) && control->channel.is_local &&
                       !uv_poll_init(control->net->loop, &control->handle, in);
    if (!control->is_open || nr_connection_open(control->net, first, first, NULL, NR_HANDED_OVER))
        return nr_fail(error, -EINVAL, "--private is for libnrclient, which gives it two sockets");
    control->handle.data = control;
    return uv_poll_start(&control->handle, UV_READABLE, on_message);
}

void nr_control_socket_close(nr_control_socket *control)
{
    if (!control->is_open)
        return;
    control->is_open = false;
    uv_close((uv_handle_t *)&control->handle, NULL);
    nr_channel_close(&control->channel);
    nr_reader_reset(&control->reader);
}

bool nr_report_failed_start(int status, const nr_error *error)
{
    /* Most codes would tell the client to try again. */
    cJSON *json = nr_message_json("error");
    cJSON_AddStringToObject(json, "code",
                            nr_error_code_name(status == -ENOENT || status == -ENOMEM ? status : -EINVAL));
    nr_json_add_bytes(json, "message", error->message);
    nr_outgoing message;
    nr_channel first = {.out = STDOUT_FILENO, .writes_to_socket = true};
    bool sent = !nr_outgoing_make(&message, json, NULL, 0) && !nr_channel_send(&first, &message, NULL);
    nr_outgoing_clear(&message);
    return sent;
}
