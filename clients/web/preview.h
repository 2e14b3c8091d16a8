/* Renders single frames for the page. Only the newest request is served: each interrupts those before it. Its
 * session is live, so the server takes it ahead of a job. */
#pragma once

#include "clients/web/clip_masks.h"
#include "clients/web/files.h"
#include "clients/web/model.h"

typedef struct nr_preview {
    const nr_store *store;
    nr_web_model *model;
    atomic_uint newest;

    pthread_mutex_t lock;
    double last_used; /* or 0 if it holds nothing */
    nr_clip clip;
    nr_clip_masks masks;
    nr_id clip_file;
    uint32_t clip_frame;
    struct SwsContext *scaler;

    /* The session, and what it is open for. */
    nrc_session *session;
    nr_picture picture;
    nr_settings_text settings;
    unsigned model_changes;
} nr_preview;

typedef struct nr_preview_request {
    nr_web_file file;
    uint32_t frame;
    uint32_t history;                  /* how many frames before it are rendered first */
    const nr_setting_changes *changes; /* NULL asks for the original */
    nr_mask_kind mask_kind;
} nr_preview_request;

typedef struct nr_preview_result {
    nr_mapping png;
    double render_ms; /* the server's own time */
} nr_preview_result;

void nr_preview_open(nr_preview *preview, const nr_store *store, nr_web_model *model);

/* Returns -ECANCELED if a newer request came. The caller frees the PNG, on failure too. */
int nr_preview_render(nr_preview *preview, const nr_preview_request *request, nr_preview_result *result,
                      nr_error *error);

void nr_preview_interrupt(nr_preview *preview);

/* Gives the frames and the session up if they have not been used for so long. A live session costs memory,
 * and keeps a GPU from overlapping a job's frames. */
void nr_preview_rest(nr_preview *preview, double idle_seconds);
