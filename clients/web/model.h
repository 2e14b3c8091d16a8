/* The server and the model that previews and jobs share. The model is that of the command line, or else one
 * that was chosen on the page, or else the server's default. */
#pragma once

#include "clients/common/server.h"
#include "clients/web/store.h"

#include <pthread.h>

typedef struct nr_web_model {
    pthread_rwlock_t lock;
    nr_server_choice choice;
    unsigned changes; /* a session that was opened at another count is of no more use */
    bool is_fixed;    /* by the command line */
    nr_path chosen;
} nr_web_model;

void nr_web_model_open(nr_web_model *model, const nr_store *store, const nr_server_choice *given);

/* `choice` and `changes` stay as they are between these. */
void nr_web_model_hold(nr_web_model *model);
void nr_web_model_release(nr_web_model *model);

/* The smallest session, which shows that the server works and keeps a private one running. Any failure is
 * -ECONNREFUSED. */
int nr_web_model_probe(const nr_server_choice *choice, nrc_session **session, nr_error *error);

/* With a `message` if the model cannot be loaded. */
cJSON *nr_web_model_describe(nr_web_model *model);

/* Returns -EEXIST if the page may not choose the model. */
int nr_web_model_check_is_free(const nr_web_model *model, nr_error *error);

/* Loads the file, and if that works, moves it into the store. NULL goes back to the default. */
int nr_web_model_choose(nr_web_model *model, const char *path, nr_error *error);
