/* The daemon's settings. config/nr-server.jsonc documents each key. */
#pragma once

#include "engine/setup.h"
#include "protocol/transport/address.h"

#include <cjson/cJSON.h>
#include <limits.h>

enum { NR_MAX_LISTENERS = 16, NR_MAX_MODELS = 16, NR_MAX_DEVICES = 16, NR_NAME_BYTES = 48 };

/* Each is named as in the file. */
typedef struct nr_limits {
    uint64_t max_connections, max_handshakes, max_requests, max_sessions, max_credits;
    uint64_t max_pixels, max_text_bytes;
    uint64_t max_connection_bytes, max_queued_bytes, max_shared_bytes, max_device_bytes;
    uint64_t live_burst;
    double handshake_seconds, message_seconds, idle_seconds, drain_seconds, hang_seconds;
} nr_limits;

typedef struct nr_model_config {
    char name[NR_NAME_BYTES];
    char path[PATH_MAX];
    nr_network_choice network;
} nr_model_config;

typedef struct nr_device_config {
    char name[NR_NAME_BYTES];
    char device[64], kernels[64];
    nr_device_options options; /* whose texts are NULL, since this struct is copied */
} nr_device_config;

typedef struct nr_address_list {
    size_t count;
    nr_address addresses[NR_MAX_LISTENERS];
} nr_address_list;

typedef struct nr_config {
    nr_limits limits;
    nr_address_list listen;
    char key_file[PATH_MAX];
    size_t model_count, device_count;
    nr_model_config models[NR_MAX_MODELS]; /* the first is the default */
    nr_device_config devices[NR_MAX_DEVICES];
} nr_config;

/* The command line, which overrides the file. */
typedef struct nr_config_sources {
    const char *file, *key_file;
    nr_address_list listen;
    nr_engine_options engine;
    bool precision_given;
} nr_config_sources;

int nr_config_load(nr_config *config, const nr_config_sources *sources, nr_error *error);

cJSON *nr_limits_json(const nr_limits *limits);
