/* A session, as a pipeline's renderer. */
#pragma once

#include "clients/lib/nrclient.h"
#include "media/pipeline.h"

nr_renderer nr_session_renderer(nrc_session *session);

/* nrc_send, for an internal frame. */
int nr_send_frame(nrc_session *session, const nr_frame *frame, nr_error *error);
