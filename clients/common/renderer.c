#include "clients/common/renderer.h"

#include "clients/common/convert.h"
#include "clients/common/server.h"
#include "protocol/names.h"

#include <string.h>

int nr_send_frame(nrc_session *session, const nr_frame *frame, nr_error *error)
{
    nr_settings_text text;
    nrc_frame request = nr_convert_frame(frame, &text);
    return nr_client_result(nrc_send(session, &request), error);
}

static int submit(void *session, nr_item *item, nr_error *error)
{
    return nr_send_frame(session, &item->frame, error);
}

/* A reason that this version does not know is still a reset. */
static nr_reset reset_called(const char *name)
{
    for (nr_reset reset = 0; name && nr_reset_names[reset]; reset++)
        if (strcmp(name, nr_reset_names[reset]) == 0)
            return reset;
    return name ? NR_RESET_REQUESTED : NR_RESET_NONE;
}

static int collect(void *session, nr_item *item, nr_error *error)
{
    nrc_result result = NRC_RESULT_INIT;
    int status = nr_client_result(nrc_receive(session, &result, 0), error);
    if (status)
        return status;
    nr_picture packed = nr_picture_packed(&item->output.format, item->output.size, (uint8_t *)result.pixels);
    nr_picture_copy(&item->output, &packed);
    if (item->frame.between.count)
        memcpy(item->frame.between.pictures, result.between,
               item->frame.between.count * nr_picture_packed_bytes(&packed.format, packed.size));
    item->reset = reset_called(result.reset);
    return 0;
}

nr_renderer nr_session_renderer(nrc_session *session)
{
    return (nr_renderer){session, nrc_describe(session)->credits, nrc_descriptor(session), submit, collect};
}
