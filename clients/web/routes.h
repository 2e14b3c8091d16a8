/* The API, which docs/web.md describes. */
#pragma once

#include "clients/web/request.h"

/* Each function returns 0, or a negative errno value that chooses the status, with the request's error. */
typedef struct nr_route {
    const char *method, *path; /* a star stands for an ID */
    int (*answer)(nr_request *request);

    /* For a route whose body is a file: checks what it can before that is sent. */
    int (*admit)(nr_request *request);
} nr_route;

/* It ends with a row that has no method. */
extern const nr_route nr_routes[];
