/* The models that are resident on a station, and bringing them into line with the configuration. */
#pragma once

#include "server/station.h"

#include <sys/stat.h>

typedef struct nr_resident {
    LIST_ENTRY(nr_resident) link;
    nr_station *station;
    nr_model_config config;
    struct stat file; /* as it was when loading was asked for */
    uint32_t users;   /* sessions, the load in progress, and the list unless it is retired */
    bool loaded;
    bool retired; /* no new session gets it, and it goes with its last */

    /* Written by the worker while it loads. */
    nr_errand errand;
    nr_network *network;
    nr_sha256 digest;
    uint64_t bytes;
    int status;
    nr_error error;
} nr_resident;

/* Loads what is new or has changed, and retires what is gone. A model that fails to load leaves the one of
 * that name in place. Each load ends in nr_daemon_loaded. */
void nr_models_update(nr_station *station, const nr_config *config);
void nr_models_retire_all(nr_station *station);

nr_resident *nr_models_find(const nr_station *station, const char *name);
void nr_resident_release(nr_resident *resident);
bool nr_resident_is_builtin(const nr_resident *resident);
