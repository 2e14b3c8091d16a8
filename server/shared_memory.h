/* A client's memory, in which frames travel without passing through the socket. */
#pragma once

#include "server/job.h"

/* Maps `fd` for the job's session, or fails the job. The descriptor stays the caller's. */
void nr_attach_shared_memory(nr_job *job, int fd);
