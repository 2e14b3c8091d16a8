/* Where running games are found: a folder that only this user can enter, with a folder in it for each run of
 * nr-client play. It lies in /tmp, which Steam's container shares, unlike XDG_RUNTIME_DIR and /usr. */
#pragma once

#include "base/file.h"

#include <glob.h>
#include <stdbool.h>

/* Where Vulkan's loader looks, in each of XDG_DATA_DIRS. */
#define NR_LAYER_MANIFESTS "vulkan/implicit_layer.d"

typedef struct nr_play_folder {
    nr_path path, socket;
    nr_path layer; /* for XDG_DATA_DIRS */
    int lock;      /* tells the folder from one that a killed run has left */
    int listener;
} nr_play_folder;

/* Makes a run's folder, with its socket and a copy of the layer. */
int nr_play_folder_make(nr_play_folder *folder, nr_error *error);
void nr_play_folder_remove(const nr_play_folder *folder);

/* The sockets of this user's runs, some of which may be dead. If it returns true, call globfree. */
bool nr_play_sockets(glob_t *found);
