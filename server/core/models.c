#include "server/core/models.h"

#include "base/manifest.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* The loads of one file on several devices share its mapping and its digest. The first worker opens it. */
struct nr_model_file {
    uint32_t loads; /* only the loop counts them */
    pthread_mutex_t lock;
    nr_model *model;
    nr_sha256 digest;
    int status;
    nr_error error;
};

static int open_file(nr_model_file *file, const nr_model_config *config, nr_error *error)
{
    pthread_mutex_lock(&file->lock);
    if (!file->model && !file->status &&
        !(file->status =
              nr_model_open(config->path, config->purpose, config->network, &file->model, &file->error)))
        file->digest = nr_model_digest(file->model);
    pthread_mutex_unlock(&file->lock);
    *error = file->error;
    return file->status;
}

static void release_file(nr_model_file *file)
{
    if (--file->loads > 0)
        return;
    nr_model_close(file->model);
    pthread_mutex_destroy(&file->lock);
    free(file);
}

bool nr_loaded_model_is_builtin(const nr_loaded_model *entry)
{
    return nr_is_builtin(entry->config.path);
}

static void unload(nr_task *task)
{
    nr_network_close(NR_OWNER(task, nr_loaded_model, task)->network);
}

static void unloaded(nr_task *task)
{
    free(NR_OWNER(task, nr_loaded_model, task));
}

void nr_loaded_model_release(nr_loaded_model *entry)
{
    if (!entry || --entry->users > 0)
        return;
    LIST_REMOVE(entry, link);
    entry->task = (nr_task){.run = unload, .done = unloaded};
    nr_worker_add_control_task(&entry->queue->worker, &entry->task);
}

static void retire(nr_loaded_model *entry)
{
    if (!entry || entry->retired)
        return;
    entry->retired = true;
    nr_loaded_model_release(entry);
}

nr_loaded_model *nr_models_find(const nr_device_queue *queue, nr_purpose purpose, const char *name)
{
    nr_loaded_model *entry;
    LIST_FOREACH (entry, &queue->models, link)
        if (entry->loaded && !entry->retired && entry->config.purpose == purpose &&
            strcmp(entry->config.name, name) == 0)
            return entry;
    return NULL;
}

static void load(nr_task *task)
{
    nr_loaded_model *entry = NR_OWNER(task, nr_loaded_model, task);
    nr_device_queue *queue = entry->queue;
    nr_model_file *file = entry->loading;
    entry->error = queue->error;
    entry->status = queue->status ? queue->status : open_file(file, &entry->config, &entry->error);
    if (!entry->status)
        entry->status = nr_network_load(queue->device, file->model, &entry->network, &entry->error);
    if (!entry->status) {
        nr_error_set(&entry->warning, "%s", nr_model_warning(file->model));
        entry->digest = file->digest;
        entry->bytes = nr_network_bytes(entry->network);
    }
}

static void loaded(nr_task *task)
{
    nr_loaded_model *entry = NR_OWNER(task, nr_loaded_model, task);
    release_file(entry->loading);
    entry->loading = NULL;
    if (entry->status) {
        retire(entry);
    } else if (!entry->retired) {
        retire(nr_models_find(entry->queue, entry->config.purpose, entry->config.name));
        entry->loaded = true;
    }
    nr_core *core = entry->queue->core;
    if (entry->warning.message[0] && entry->queue == core->queues)
        core->callbacks.warn(core, entry->warning.message);
    nr_core_loaded(core, entry->status, &entry->error);
    nr_loaded_model_release(entry);
}

static bool is_current(const nr_loaded_model *entry, const nr_model_config *model, const struct stat *file)
{
    return entry && strcmp(entry->config.path, model->path) == 0 && entry->config.network == model->network &&
           entry->config.purpose == model->purpose && entry->file.st_dev == file->st_dev &&
           entry->file.st_ino == file->st_ino && entry->file.st_ctim.tv_sec == file->st_ctim.tv_sec &&
           entry->file.st_ctim.tv_nsec == file->st_ctim.tv_nsec;
}

/* That of a load which is under way, or else a new one. NULL if memory is short. */
static nr_model_file *hold_file(nr_core *core, const nr_model_config *model, const struct stat *file)
{
    nr_model_file *found = NULL;
    NR_FOR_QUEUES (queue, core) {
        nr_loaded_model *entry;
        LIST_FOREACH (entry, &queue->models, link)
            if (entry->loading && is_current(entry, model, file))
                found = entry->loading;
    }
    if (!found && (found = calloc(1, sizeof *found)))
        pthread_mutex_init(&found->lock, NULL);
    if (found)
        found->loads++;
    return found;
}

static void load_if_changed(nr_device_queue *queue, const nr_model_config *model)
{
    struct stat file = {0};
    /* A folder's manifest has the digests of its other files. */
    if (stat(nr_path_in(model->path, NR_MANIFEST).text, &file) != 0)
        stat(model->path, &file);
    if (is_current(nr_models_find(queue, model->purpose, model->name), model, &file))
        return;

    queue->core->loading++;
    nr_loaded_model *entry = malloc(sizeof *entry);
    nr_model_file *loading = entry ? hold_file(queue->core, model, &file) : NULL;
    if (!loading) {
        free(entry);
        nr_error error;
        nr_core_loaded(queue->core, nr_fail_memory(&error, "a model"), &error);
        return;
    }
    *entry = (nr_loaded_model){.queue = queue,
                               .config = *model,
                               .file = file,
                               .loading = loading,
                               .users = 2,
                               .task = {.run = load, .done = loaded}};
    LIST_INSERT_HEAD(&queue->models, entry, link);
    nr_worker_add_control_task(&queue->worker, &entry->task);
}

static bool is_listed(const nr_model_config *model, const nr_model_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->each[i].name, model->name) == 0)
            return true;
    return false;
}

/* NULL lists none. */
static void retire_unlisted(nr_device_queue *queue, const nr_core_config *config)
{
    for (nr_loaded_model *entry = LIST_FIRST(&queue->models), *next; entry; entry = next) {
        next = LIST_NEXT(entry, link);
        if (!config || !is_listed(&entry->config, &config->models[entry->config.purpose]))
            retire(entry);
    }
}

void nr_models_update(nr_device_queue *queue)
{
    const nr_core_config *config = &queue->core->config;
    retire_unlisted(queue, config);
    NR_FOR_PURPOSES (purpose)
        for (size_t i = 0; i < config->models[purpose].count; i++)
            load_if_changed(queue, &config->models[purpose].each[i]);
}

void nr_models_retire_all(nr_device_queue *queue)
{
    retire_unlisted(queue, NULL);
}
