/* The parts of nr-client web, as its routes see them. */
#pragma once

#include "clients/web/access.h"
#include "clients/web/preview.h"
#include "clients/web/queue.h"

typedef struct nr_web_limits {
    uint32_t upload_mib, files, jobs;
} nr_web_limits;

typedef struct nr_web {
    nr_web_limits limits;
    nr_access access;
    nr_store store;
    nr_web_model model;
    nr_preview preview;
    nr_queue queue;
} nr_web;
