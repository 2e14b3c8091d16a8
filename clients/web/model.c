#include "clients/web/model.h"

#include "clients/lib/connect.h"
#include "clients/lib/private_server.h"

#include <unistd.h>

/* A preview lets go at once when it is interrupted, and a job never does. */
enum { PATIENCE_SECONDS = 10 };

void nr_web_model_open(nr_web_model *model, const nr_store *store, const nr_server_choice *given)
{
    *model = (nr_web_model){PTHREAD_RWLOCK_INITIALIZER, *given,
                            .is_fixed = given->engine[NR_ENGINE_MODEL] || nr_names_daemon(&given->server),
                            .chosen = nr_path_in(nr_shelf_path(store, NR_MODEL).text, "chosen.dll")};
    if (!model->is_fixed && access(model->chosen.text, F_OK) == 0)
        model->choice.engine[NR_ENGINE_MODEL] = model->chosen.text;
}

void nr_web_model_hold(nr_web_model *model)
{
    pthread_rwlock_rdlock(&model->lock);
}

void nr_web_model_release(nr_web_model *model)
{
    pthread_rwlock_unlock(&model->lock);
}

int nr_web_model_probe(const nr_server_choice *choice, nrc_session **session, nr_error *error)
{
    const nr_stream_settings bare = nr_bare_stream_settings();
    *session = NULL;
    return nr_open_session(choice, (nrc_options)NRC_OPTIONS_INIT, &(nr_format){NR_RGB, NR_U8, 8},
                           (nr_size){1, 1}, &bare, session, error)
               ? -ECONNREFUSED
               : 0;
}

cJSON *nr_web_model_describe(nr_web_model *model)
{
    cJSON *json = cJSON_CreateObject();
    nrc_session *session;
    nr_error error;
    nr_web_model_hold(model);
    cJSON_AddStringToObject(json, "source",
                            model->is_fixed                         ? "command-line"
                            : model->choice.engine[NR_ENGINE_MODEL] ? "page"
                                                                    : "default");
    if (nr_web_model_probe(&model->choice, &session, &error)) {
        nr_json_add_bytes(json, "message", error.message);
    } else {
        const nrc_info *info = nrc_describe(session);
        cJSON_AddBoolToObject(json, "builtin", info->builtin);
        cJSON_AddStringToObject(json, "sha256", info->model_sha256);
        cJSON_AddStringToObject(json, "device", info->description);
    }
    nrc_close(session);
    nr_web_model_release(model);
    return json;
}

int nr_web_model_check_is_free(const nr_web_model *model, nr_error *error)
{
    return model->is_fixed
               ? nr_fail(error, -EEXIST,
                         "the command line has set the model; to choose one here, start nr-client "
                         "web without --model and --server")
               : 0;
}

static int adopt(nr_web_model *model, const char *path, nr_error *error)
{
    nr_server_choice trial = model->choice;
    trial.engine[NR_ENGINE_MODEL] = path;
    nrc_session *session;
    if (nr_web_model_probe(&trial, &session, error))
        return -EINVAL;
    nrc_close(session);
    return rename(path, model->chosen.text) < 0 ? nr_fail_errno(error, "cannot keep the model") : 0;
}

static int forget(nr_web_model *model, nr_error *error)
{
    return unlink(model->chosen.text) < 0 && errno != ENOENT ? nr_fail_errno(error, "cannot remove the model")
                                                             : 0;
}

int nr_web_model_choose(nr_web_model *model, const char *path, nr_error *error)
{
    if (nr_web_model_check_is_free(model, error))
        return -EEXIST;
    if (pthread_rwlock_timedwrlock(&model->lock, &(struct timespec){time(NULL) + PATIENCE_SECONDS}))
        return nr_fail(error, -EEXIST, "the model is in use; try again when the queue is empty");
    /* Two models might not fit the device at once. */
    nr_private_stop_all();
    int status = path ? adopt(model, path, error) : forget(model, error);
    nr_private_stop_all();
    if (!status)
        model->choice.engine[NR_ENGINE_MODEL] = path ? model->chosen.text : NULL;
    model->changes++;
    pthread_rwlock_unlock(&model->lock);
    return status;
}
