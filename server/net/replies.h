/* From a finished request to its reply. */
#pragma once

#include "server/core/request.h"
#include "server/net/net.h"

/* Both fill in the request's `reply`, which is left without a head when memory has run out. */
void nr_encode_reply(nr_request *request, const nr_net *net, bool offers_shared_memory);

/* The error that answers no request, and ends the connection. */
void nr_encode_final_error(nr_request *request);
