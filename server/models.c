#include "server/models.h"

#include "base/manifest.h"
#include "server/daemon.h"

#include <stdlib.h>
#include <string.h>

static nr_engine_options options_of(const nr_resident *resident)
{
    return (nr_engine_options){.model = resident->config.path, .network = resident->config.network};
}

bool nr_resident_is_builtin(const nr_resident *resident)
{
    nr_engine_options options = options_of(resident);
    return nr_engine_uses_builtin(&options);
}

static void unload(nr_errand *errand)
{
    nr_network_close(NR_OWNER(errand, nr_resident, errand)->network);
}

static void unloaded(nr_errand *errand)
{
    free(NR_OWNER(errand, nr_resident, errand));
}

void nr_resident_release(nr_resident *resident)
{
    if (--resident->users > 0)
        return;
    LIST_REMOVE(resident, link);
    resident->errand = (nr_errand){.run = unload, .done = unloaded};
    nr_station_add_chore(resident->station, &resident->errand);
}

static void retire(nr_resident *resident)
{
    if (!resident || resident->retired)
        return;
    resident->retired = true;
    nr_resident_release(resident);
}

nr_resident *nr_models_find(const nr_station *station, const char *name)
{
    nr_resident *resident;
    LIST_FOREACH (resident, &station->residents, link)
        if (resident->loaded && !resident->retired && strcmp(resident->config.name, name) == 0)
            return resident;
    return NULL;
}

static void load(nr_errand *errand)
{
    nr_resident *resident = NR_OWNER(errand, nr_resident, errand);
    nr_station *station = resident->station;
    nr_engine_options options = options_of(resident);
    nr_model *model = NULL;
    resident->error = station->error;
    resident->status =
        station->status ? station->status : nr_engine_open_model(&options, &model, &resident->error);
    if (!resident->status)
        resident->status = nr_network_load(station->device, model, &resident->network, &resident->error);
    if (!resident->status) {
        resident->digest = nr_model_digest(model);
        resident->bytes = nr_network_footprint(resident->network, (nr_size){0}, NULL).weights;
    }
    nr_model_close(model);
}

static void loaded(nr_errand *errand)
{
    nr_resident *resident = NR_OWNER(errand, nr_resident, errand);
    if (resident->status) {
        retire(resident);
    } else if (!resident->retired) {
        retire(nr_models_find(resident->station, resident->config.name));
        resident->loaded = true;
    }
    nr_daemon_loaded(resident->station->daemon, resident->status, &resident->error);
    nr_resident_release(resident);
}

static bool is_current(const nr_resident *resident, const nr_model_config *model, const struct stat *file)
{
    return resident && strcmp(resident->config.path, model->path) == 0 &&
           resident->config.network == model->network && resident->file.st_dev == file->st_dev &&
           resident->file.st_ino == file->st_ino && resident->file.st_ctim.tv_sec == file->st_ctim.tv_sec &&
           resident->file.st_ctim.tv_nsec == file->st_ctim.tv_nsec;
}

static void bring_in(nr_station *station, const nr_model_config *model)
{
    struct stat file = {0};
    /* A folder's manifest has the digests of its other files. */
    if (stat(nr_path_in(model->path, NR_MANIFEST).text, &file) != 0)
        stat(model->path, &file);
    if (is_current(nr_models_find(station, model->name), model, &file))
        return;

    station->daemon->loading++;
    nr_resident *resident = malloc(sizeof *resident);
    if (!resident) {
        nr_error error;
        nr_daemon_loaded(station->daemon, nr_fail_memory(&error, "a model"), &error);
        return;
    }
    *resident = (nr_resident){.station = station,
                              .config = *model,
                              .file = file,
                              .users = 2,
                              .errand = {.run = load, .done = loaded}};
    LIST_INSERT_HEAD(&station->residents, resident, link);
    nr_station_add_chore(station, &resident->errand);
}

static void retire_unlisted(nr_station *station, const nr_model_config *models, size_t count)
{
    for (nr_resident *resident = LIST_FIRST(&station->residents), *next; resident; resident = next) {
        next = LIST_NEXT(resident, link);
        bool listed = false;
        for (size_t i = 0; i < count; i++)
            listed |= strcmp(models[i].name, resident->config.name) == 0;
        if (!listed)
            retire(resident);
    }
}

void nr_models_update(nr_station *station, const nr_config *config)
{
    retire_unlisted(station, config->models, config->model_count);
    for (size_t i = 0; i < config->model_count; i++)
        bring_in(station, &config->models[i]);
}

void nr_models_retire_all(nr_station *station)
{
    retire_unlisted(station, NULL, 0);
}
