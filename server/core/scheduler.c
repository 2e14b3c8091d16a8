#include "server/core/scheduler.h"

#include "base/util.h"
#include "server/core/gpu_memory.h"
#include "server/core/render.h"

/* Answering */

static uint64_t frames_of_others(const nr_session *session)
{
    return session->queue->frames - session->frames;
}

static void answer(nr_request *request)
{
    nr_session *session = request->session;
    nr_device_queue *queue = session->queue;
    bool failed = request->failure.status != 0;
    if (request->type == NR_FRAME && !failed && !request->dropped) {
        queue->latencies[queue->frames++ % NR_LATENCY_SAMPLES] = nr_now() - request->accepted;
        session->frames++;
        session->pinned_bytes = request->report.pinned_bytes;
        request->waited_for = frames_of_others(session) - request->others_when_accepted;
    }
    nr_end_gpu_attach(request);
    if (request->type == NR_CLOSE && !failed)
        nr_session_detach(session);
    queue->failed += request->type == NR_FRAME && failed;
    queue->dropped += request->dropped;
    session->dropped += request->dropped;
    nr_request_answer(request);
}

static bool takes_work(const nr_device_queue *queue)
{
    return !queue->lost && !queue->core->cancelled;
}

static void refuse_work(const nr_device_queue *queue, nr_failure *failure)
{
    if (queue->lost)
        nr_set_failure(failure, -ENODEV, "device %s is lost, and the session's history with it",
                       queue->config.name);
    else
        nr_refuse(failure, -ECANCELED, drain_seconds, "%s", "the daemon stopped before this was done");
}

static void conclude(nr_request *request)
{
    nr_device_queue *queue = request->session->queue;
    if (request->failure.status == -ENODEV) {
        queue->lost = true;
        queue->core->callbacks.lost(queue->core, queue->config.name, &request->failure.error);
    }
    if (request->failure.status == -ECANCELED)
        refuse_work(queue, &request->failure);
    answer(request);
}

/* A request's tasks */

static bool is_in_line(const nr_session *session)
{
    const nr_request *first = TAILQ_FIRST(&session->requests);
    return !session->running && first && !first->fence;
}

static void join_line(nr_session *session)
{
    TAILQ_INSERT_TAIL(&session->queue->turns[session->class], session, in_line);
}

static void leave_line(nr_session *session)
{
    TAILQ_REMOVE(&session->queue->turns[session->class], session, in_line);
}

/* Puts a frame back before the session's other requests. A dead client's goes no further. */
static void put_back(nr_request *request)
{
    nr_session *session = request->session;
    if (!request->peer) {
        nr_request_destroy(request);
        return;
    }
    if (!is_in_line(session))
        join_line(session);
    TAILQ_INSERT_HEAD(&session->requests, request, link);
}

/* Put failed frames on the in-flight list too, so that replies stay in request order. */
static bool is_collected_later(const nr_request *request)
{
    return request->type == NR_FRAME && nr_device_describe(request->session->queue->device)->in_flight > 1 &&
           !nr_compresses_in_turns(request);
}

static void take_status(nr_request *request, int status)
{
    request->paused = status == NR_PAUSED;
    request->failure.status = request->paused ? 0 : status;
}

static void collect(nr_task *task)
{
    nr_request *request = NR_OWNER(task, nr_request, task);
    if (!request->failure.status)
        take_status(request, nr_render_collect(request));
}

static void collected(nr_task *task)
{
    nr_request *request = NR_OWNER(task, nr_request, task);
    const nr_session *session = request->session;
    struct nr_request_list *in_flight = &session->queue->in_flight;
    if (!request->paused) {
        TAILQ_REMOVE(in_flight, request, link);
        conclude(request);
        return;
    }
    /* It has turned out to be a cut, so the session's later frames must run again too. */
    for (nr_request *each = TAILQ_LAST(in_flight, nr_request_list), *before; each; each = before) {
        before = TAILQ_PREV(each, nr_request_list, link);
        if (each->session == session) {
            TAILQ_REMOVE(in_flight, each, link);
            each->paused = true;
            put_back(each);
        }
    }
}

static void run(nr_task *task)
{
    nr_request *request = NR_OWNER(task, nr_request, task);
    take_status(request, nr_render_run(request));
    if (request->type == NR_FRAME && !request->paused && !is_collected_later(request))
        collect(task);
}

static void has_run(nr_task *task)
{
    nr_request *request = NR_OWNER(task, nr_request, task);
    nr_session *session = request->session;
    session->running = NULL;
    if (is_in_line(session))
        join_line(session);
    if (request->paused) {
        put_back(request);
    } else if (is_collected_later(request)) {
        request->task = (nr_task){.run = collect, .done = collected};
        TAILQ_INSERT_TAIL(&session->queue->in_flight, request, link);
    } else {
        conclude(request);
    }
}

/* Turns */

/* The newest frame is never dropped, or a busy device could keep a session from ever seeing a picture. */
static bool may_be_dropped(const nr_request *request)
{
    const nr_request *next = TAILQ_NEXT(request, link);
    return request->session->late_seconds >= 0 && request->type == NR_FRAME && !request->paused && next &&
           next->type == NR_FRAME && !next->failure.status && !next->fence;
}

/* Returns the request for the worker, or NULL if the session's first needed none and has been answered. */
static nr_request *take_request(nr_session *session)
{
    nr_request *request = TAILQ_FIRST(&session->requests);
    nr_failure *failure = &request->failure;
    if (!request->paused)
        request->started = nr_now();
    bool late = may_be_dropped(request) && request->started - request->accepted >= session->late_seconds;
    TAILQ_REMOVE(&session->requests, request, link);

    bool needs_device = request->type == NR_FRAME || request->type == NR_SAVE ||
                        request->type == NR_RESTORE || request->exported.bytes;
    if (!failure->status && needs_device && !takes_work(session->queue))
        refuse_work(session->queue, failure);
    request->dropped = !failure->status && late;
    if (request->dropped) {
        session->controls = nr_controls_changed(session->controls, &request->frame.changes);
        session->gap =
            (nr_dropped_run){session->gap.count + 1, session->gap.reset || request->frame.frame.reset};
    }
    bool runs = needs_device && !failure->status && !request->dropped;

    /* A request that needs no worker does not use up the session's turn. */
    if (runs || !is_in_line(session))
        leave_line(session);
    if (runs)
        return session->running = request;
    answer(request);
    return NULL;
}

/* Live work goes first, but lets one batch turn in after each burst. */
static nr_session *next_in_line(const nr_device_queue *queue)
{
    nr_session *live = TAILQ_FIRST(&queue->turns[NR_LIVE]), *batch = TAILQ_FIRST(&queue->turns[NR_BATCH]);
    return live && (!batch || queue->live_streak < queue->core->config.limits.live_burst) ? live : batch;
}

static void give_turn(nr_device_queue *queue, nr_session *session)
{
    bool passed_over = session->class == NR_LIVE && !TAILQ_EMPTY(&queue->turns[NR_BATCH]);
    nr_request *request = take_request(session);
    if (!request)
        return;
    queue->live_streak = passed_over ? queue->live_streak + 1 : 0;
    request->task = (nr_task){.run = run, .done = has_run};
    nr_worker_give(&queue->worker, &request->task);
}

/* Counts one session's frames, or with NULL everyone's. */
static size_t count_in_flight(const nr_device_queue *queue, const nr_session *session)
{
    size_t count = 0;
    const nr_request *request;
    TAILQ_FOREACH (request, &queue->in_flight, link)
        count += !session || request->session == session;
    return count;
}

/* Only a new frame that will be neither refused nor dropped starts behind another. It cannot be overtaken
 * there, so none does if another session is live. */
static bool may_start_early(const nr_device_queue *queue, const nr_session *next)
{
    const nr_session *other;
    LIST_FOREACH (other, &queue->sessions, on_device)
        if (other != next && other->class == NR_LIVE)
            return false;
    const nr_request *request = TAILQ_FIRST(&next->requests);
    return count_in_flight(queue, NULL) < nr_device_describe(queue->device)->in_flight && takes_work(queue) &&
           is_collected_later(request) && !request->failure.status && !request->paused &&
           !may_be_dropped(request);
}

void nr_dispatch(nr_device_queue *queue)
{
    nr_worker *worker = &queue->worker;
    while (!worker->current) {
        nr_task *control = STAILQ_FIRST(&worker->control_tasks);
        nr_session *session = next_in_line(queue);
        nr_request *oldest = TAILQ_FIRST(&queue->in_flight);
        if (oldest && (control || !session || !may_start_early(queue, session))) {
            nr_worker_give(worker, &oldest->task);
        } else if (control) {
            STAILQ_REMOVE_HEAD(&worker->control_tasks, link);
            nr_worker_give(worker, control);
        } else if (session) {
            give_turn(queue, session);
        } else {
            return;
        }
    }
}

/* For a request that has just been queued, or has ended its wait for a fence. */
static void dispatch_ready(const nr_request *request)
{
    nr_session *session = request->session;
    if (request == TAILQ_FIRST(&session->requests) && is_in_line(session))
        join_line(session);
    nr_dispatch(session->queue);
}

void nr_schedule(nr_request *request)
{
    nr_session *session = request->session;
    request->accepted = nr_now();
    request->others_when_accepted = frames_of_others(session);
    TAILQ_INSERT_TAIL(&session->requests, request, link);
    dispatch_ready(request);
}

static void on_fence_ended(void *context, bool signalled)
{
    nr_request *request = context;
    nr_fence_close(request->fence);
    request->fence = NULL;
    /* The client's own drawing makes no frame late. */
    request->accepted = nr_now();
    if (!signalled)
        nr_refuse(&request->failure, -ETIMEDOUT, message_seconds,
                  "the frame's fence is not signalled after %g seconds",
                  request->core->config.limits.message_seconds);
    dispatch_ready(request);
}

void nr_await_fence(nr_request *request, uv_loop_t *loop, int fd)
{
    request->fence = nr_fence_open(loop, fd, request->core->config.limits.message_seconds, on_fence_ended,
                                   request, &request->failure);
}

uint64_t nr_queue_depth(const nr_session *session)
{
    uint64_t depth = (session->running != NULL) + count_in_flight(session->queue, session);
    const nr_request *request;
    TAILQ_FOREACH (request, &session->requests, link)
        depth++;
    return depth;
}

static void abandon_requests(nr_session *session, const nr_peer *peer)
{
    if (session->running && session->running->peer == peer)
        session->running->peer = NULL;
    nr_request *request = TAILQ_FIRST(&session->requests);
    if (!request || request->peer != peer)
        return;
    if (is_in_line(session))
        leave_line(session);
    TAILQ_INIT(&session->requests);
    /* The last of these may end the session. */
    for (nr_request *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        nr_request_destroy(request);
    }
}

void nr_abandon_peer(nr_core *core, nr_peer *peer)
{
    nr_memory_has_room(&core->memory, peer, 0, 0);
    NR_FOR_QUEUES (queue, core) {
        nr_request *request;
        TAILQ_FOREACH (request, &queue->in_flight, link)
            if (request->peer == peer)
                request->peer = NULL;
        /* A session that has closed is no longer on the peer's list, but may still have its requests. */
        for (nr_session *session = LIST_FIRST(&queue->sessions), *next; session; session = next) {
            next = LIST_NEXT(session, on_device);
            abandon_requests(session, peer);
        }
    }
    while (!LIST_EMPTY(&peer->sessions))
        nr_session_detach(LIST_FIRST(&peer->sessions));
}
