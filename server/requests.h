/* What each message means. A request passes through these three in order. */
#pragma once

#include "server/job.h"

/* Reads the text, and works out what the request needs. A fault is kept in the job. */
void nr_request_read(nr_job *job, const cJSON *json, uint64_t payload_bytes);

/* Takes the request's credit and memory. Returns false if it has to wait for them. */
bool nr_request_admit(nr_job *job);

/* The payload has arrived: acts on the request, or queues it. */
void nr_request_carry_out(nr_job *job, const cJSON *json);
