/* The limits, models and devices that the core runs with. config/nr-server.jsonc documents each. */
#pragma once

#include "engine/engine.h"

#include <limits.h>

enum { NR_MAX_MODELS = 16, NR_MAX_DEVICES = 16, NR_NAME_BYTES = 48 };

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
    nr_purpose purpose;
} nr_model_config;

typedef struct nr_model_list {
    size_t count;
    nr_model_config each[NR_MAX_MODELS]; /* the first is the default */
} nr_model_list;

#define NR_FOR_PURPOSES(purpose) for (nr_purpose purpose = 0; (purpose) < NR_ANY_PURPOSE; (purpose)++)

typedef struct nr_device_config {
    char name[NR_NAME_BYTES];
    char device[64], kernels[64];
    nr_device_options options; /* whose texts are NULL, since this struct is copied */
} nr_device_config;

typedef struct nr_core_config {
    nr_limits limits;
    nr_model_list models[NR_ANY_PURPOSE]; /* each purpose has names of its own */
    size_t device_count;
    nr_device_config devices[NR_MAX_DEVICES];
} nr_core_config;
