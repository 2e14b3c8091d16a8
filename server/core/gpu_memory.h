/* A client's GPU memory, given to a session. */
#pragma once

#include "server/core/request.h"

/* Checks all that needs no device, and keeps a copy of the descriptor for the worker to import. Or it fails
 * the request. */
void nr_attach_gpu_memory(nr_request *request, int fd);

/* For any request that is about to be answered. After a failed import the session may attach again. */
void nr_end_gpu_attach(nr_request *request);
