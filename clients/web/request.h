/* One HTTP request: its query, its body on the disk, and its reply. */
#pragma once

#include "clients/web/web.h"

#include <microhttpd.h>

typedef struct nr_request {
    nr_web *web;
    struct MHD_Connection *connection;
    nr_id id; /* from the path */

    /* What the route has taken from the query before the body. */
    nr_file_name name;
    nr_web_options options;

    /* An entry of `incoming`, or "". It is removed when the request ends, unless it has been published. */
    nr_id entry;
    int body; /* the entry's input while it is written, or -1 */
    uint64_t body_bytes;

    unsigned code;
    struct MHD_Response *reply;
    nr_error error;
} nr_request;

/* NULL if it was not given. */
const char *nr_request_header(const nr_request *request, const char *name);
const char *nr_request_argument(const nr_request *request, const char *key);

/* Reads the query into `options`, but for the token and the keys in `own`, which end with NULL. */
int nr_request_read_options(nr_request *request, const char *const *own);

/* Leaves `value` as it is if it was not given. */
int nr_request_read_count(nr_request *request, const char *key, uint32_t most, uint32_t *value);

/* Refuses a body that is too large by its Content-Length, or else opens the input of a new entry for it. */
int nr_request_expect_body(nr_request *request);
int nr_request_write_body(nr_request *request, const char *data, size_t bytes);
int nr_request_end_body(nr_request *request);

/* Accepts NULL. */
void nr_request_free(nr_request *request);

/* Each sets the reply, and returns 0 or a negative errno value. They take over what they are given. */
int nr_reply_json(nr_request *request, unsigned code, cJSON *json);
int nr_reply_bytes(nr_request *request, unsigned code, const char *type, void *data, size_t bytes);

/* The file, or the range of it that was asked for, as a download called `name`. */
int nr_reply_file(nr_request *request, const char *path, const char *type, const char *name);
