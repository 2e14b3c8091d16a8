/* The models that are loaded on a device, and bringing them into line with the configuration. */
#pragma once

#include "server/core/core.h"

#include <sys/stat.h>

typedef struct nr_model_file nr_model_file;

typedef struct nr_loaded_model {
    LIST_ENTRY(nr_loaded_model) link;
    nr_device_queue *queue;
    nr_model_config config;
    struct stat file; /* as it was when loading was asked for */
    nr_model_file *loading;
    uint32_t users; /* sessions, the load in progress, and the list unless it is retired */
    bool loaded;
    bool retired; /* no new session gets it, and it goes with its last */

    /* Written by the worker while it loads. */
    nr_task task;
    nr_network *network;
    nr_sha256 digest;
    uint64_t bytes;
    int status;
    nr_error error, warning;
} nr_loaded_model;

/* Loads what is new or has changed, and retires what is gone. A model that fails to load leaves the one of
 * that name in place. Each load ends in nr_core_loaded. */
void nr_models_update(nr_device_queue *queue);
void nr_models_retire_all(nr_device_queue *queue);

nr_loaded_model *nr_models_find(const nr_device_queue *queue, nr_purpose purpose, const char *name);

/* Accepts NULL. */
void nr_loaded_model_release(nr_loaded_model *entry);
bool nr_loaded_model_is_builtin(const nr_loaded_model *entry);
