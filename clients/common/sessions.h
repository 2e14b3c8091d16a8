/* Sessions side by side, one for each view or field, so that each of those has a history of its own. */
#pragma once

#include "clients/common/server.h"
#include "media/pipeline.h"

enum { NR_MOST_SESSIONS = 8 };

/* Start from zeros. */
typedef struct nr_sessions {
    nrc_session *each[NR_MOST_SESSIONS];
    bool has_descriptor;
    int descriptor; /* stands for that of the session whose result is awaited */
} nr_sessions;

/* As nr_open_session(), for one of them. */
int nr_sessions_open(nr_sessions *all, uint32_t number, const nr_server_choice *choice, nrc_options options,
                     const nr_format *format, nr_size size, const nr_stream_settings *settings,
                     nr_error *error);

/* It sends each item to its `session`. The first must be open. */
nr_renderer nr_sessions_renderer(nr_sessions *all);

/* One session's state is as the server gives it. Of several, each comes after its length, in 8 bytes. The
 * caller frees the data, on failure too. */
int nr_sessions_save(nr_sessions *all, uint32_t first, uint32_t count, nr_mapping *state, nr_error *error);
int nr_sessions_restore(nr_sessions *all, uint32_t first, uint32_t count, nr_mapping state, nr_error *error);

/* Ends any private server too. */
void nr_sessions_close(nr_sessions *all);
