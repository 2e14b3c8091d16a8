/* What each message means. A request is read, admitted by the core, and then carried out. */
#pragma once

#include "server/core/request.h"
#include "server/net/net.h"

/* Reads the text, and works out what the request needs. A fault is kept in the request. */
void nr_request_read(nr_request *request, const cJSON *json, uint64_t payload_bytes, bool greeted);

/* The payload has arrived: answers the request, or queues it. `descriptor` came with it, or is -1. */
void nr_request_carry_out(nr_request *request, const cJSON *json, const nr_net *net, int descriptor);
