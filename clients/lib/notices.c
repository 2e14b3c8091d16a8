/* What the library would print, if it printed. */
#include "clients/lib/session.h"

#include <stdatomic.h>

/* For the whole process, since a player opens a new session at each seek. */
static atomic_bool has_told[NR_MAX_SETTINGS];

bool nrc_is_control(const char *key)
{
    const nr_setting *row = nr_setting_find(key);
    return row && row->scope == NR_PER_FRAME;
}

void nr_note_controls(nrc_session *session, const nr_setting_changes *changes)
{
    session->controls = nr_controls_changed(session->controls, changes);
    NR_FOR_SETTINGS (row)
        if (session->info.builtin && nr_builtin_ignores(changes, row, &session->controls))
            nr_change(&session->ignored, row, 0);
}

const char *nrc_notice(nrc_session *session)
{
    nr_error *notice = &session->notice;
    if (session->started_server && session->opened) {
        session->started_server = false;
        nr_error_set(
            notice, "started a private server on %s%s", session->info.description,
            session->info.builtin
                ? "; the built-in model removes noise, and NVIDIA's look needs your own nvngx_dlssnr.dll"
                : "");
        return notice->message;
    }
    NR_FOR_SETTINGS (row) {
        if (nr_is_given(&session->ignored, row) &&
            !atomic_exchange(&has_told[row - nr_setting_table], true)) {
            nr_error_set(notice, "the built-in model ignores %s", row->key);
            return notice->message;
        }
    }
    return NULL;
}
