/* Decides what a device does next. A session's requests wait their turn, are dropped or run, and are answered
 * in order. A turn is at most one run of the network. */
#pragma once

#include "server/core/request.h"

/* Queues a request that has a session and has been admitted. */
void nr_schedule(nr_request *request);

/* Before it is queued, makes a frame and those behind it wait for a descriptor, or fails it. The session
 * takes no turns meanwhile. */
void nr_await_fence(nr_request *request, uv_loop_t *loop, int fd);

/* Gives the worker its next task, if it is free and there is one. */
void nr_dispatch(nr_device_queue *queue);

/* Throws away the requests whose replies nobody will read, and closes the peer's sessions. */
void nr_abandon_peer(nr_core *core, nr_peer *peer);

/* The session's requests that are queued, running or in flight. */
uint64_t nr_queue_depth(const nr_session *session);
