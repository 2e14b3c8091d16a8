#include "clients/common/sessions.h"

#include "base/util.h"
#include "clients/common/renderer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { LENGTH_BYTES = 8 };

int nr_sessions_open(nr_sessions *all, uint32_t number, const nr_server_choice *choice, nrc_options options,
                     const nr_format *format, nr_size size, const nr_stream_settings *settings,
                     nr_error *error)
{
    int status = nr_open_session(choice, options, format, size, settings, &all->each[number], error);
    if (status || all->has_descriptor)
        return status;
    all->descriptor = fcntl(nrc_descriptor(all->each[number]), F_DUPFD_CLOEXEC, 0);
    all->has_descriptor = all->descriptor >= 0;
    return all->has_descriptor ? 0 : nr_fail_errno(error, "cannot open a session");
}

static int submit(void *context, nr_item *item, nr_error *error)
{
    const nr_sessions *all = context;
    return nr_send_frame(all->each[item->session], &item->frame, error);
}

static int collect(void *context, nr_item *item, nr_error *error)
{
    const nr_sessions *all = context;
    nrc_session *session = all->each[item->session];
    int status = nr_session_renderer(session).collect(session, item, error);
    if (status == -EAGAIN && dup3(nrc_descriptor(session), all->descriptor, O_CLOEXEC) < 0)
        return nr_fail_errno(error, "cannot wait for the server");
    return status;
}

nr_renderer nr_sessions_renderer(nr_sessions *all)
{
    return (nr_renderer){all, nrc_describe(all->each[0])->credits, all->descriptor, submit, collect};
}

static int append_state(nr_mapping *all, const void *state, size_t bytes, nr_error *error)
{
    uint8_t *larger = realloc(all->data, all->bytes + LENGTH_BYTES + bytes);
    if (!larger)
        return nr_fail_memory(error, "a checkpoint");
    nr_store_le(larger + all->bytes, bytes, LENGTH_BYTES);
    memcpy(larger + all->bytes + LENGTH_BYTES, state, bytes);
    *all = (nr_mapping){larger, all->bytes + LENGTH_BYTES + bytes};
    return 0;
}

int nr_sessions_save(nr_sessions *all, uint32_t first, uint32_t count, nr_mapping *state, nr_error *error)
{
    int status = 0;
    *state = (nr_mapping){0};
    for (uint32_t i = first; !status && i < first + count; i++) {
        void *own = NULL;
        size_t bytes = 0;
        status = nr_client_result(nrc_save(all->each[i], &own, &bytes), error);
        if (count == 1) {
            *state = (nr_mapping){own, bytes};
            break;
        }
        status = status ? status : append_state(state, own, bytes, error);
        free(own);
    }
    return status;
}

int nr_sessions_restore(nr_sessions *all, uint32_t first, uint32_t count, nr_mapping state, nr_error *error)
{
    size_t head = count > 1 ? LENGTH_BYTES : 0;
    int status = 0;
    for (uint32_t i = first; !status && i < first + count; i++) {
        size_t bytes = head && state.bytes >= head ? nr_load_le(state.data, head) : state.bytes;
        if (state.bytes < head || bytes > state.bytes - head)
            return nr_fail(error, -EINVAL, "it has the states of fewer views");
        status = nr_client_result(nrc_restore(all->each[i], state.data + head, bytes), error);
        state = (nr_mapping){state.data + head + bytes, state.bytes - head - bytes};
    }
    return status;
}

void nr_sessions_close(nr_sessions *all)
{
    if (all->has_descriptor)
        close(all->descriptor);
    for (size_t i = 1; i < NR_MOST_SESSIONS; i++)
        nrc_close(all->each[i]);
    nr_close_session(all->each[0]);
    *all = (nr_sessions){0};
}
