/* A client's memory, in which frames travel without passing through the socket. */
#pragma once

#include "server/core/request.h"

/* Maps `fd` for the request's session, or fails the request. The descriptor stays the caller's. */
void nr_attach_shared_memory(nr_request *request, int fd);
