#include "server/core/session.h"

#include "base/util.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

const char *const nr_class_names[] = {"batch", "live", NULL};

/* The device memory that a session adds to those from `others` on. */
static uint64_t cost_of(const nr_session *session, const nr_session *others)
{
    for (const nr_session *other = others; other; other = LIST_NEXT(other, on_device))
        if (other->model == session->model && nr_size_equal(other->size, session->size) &&
            other->footprint.shared == session->footprint.shared)
            return session->footprint.stream;
    return session->footprint.stream + session->footprint.shared;
}

size_t nr_sessions_on(const nr_device_queue *queue)
{
    size_t count = 0;
    const nr_session *session;
    LIST_FOREACH (session, &queue->sessions, on_device)
        count++;
    return count;
}

uint64_t nr_bytes_on(const nr_device_queue *queue)
{
    uint64_t bytes = 0;
    const nr_loaded_model *model;
    LIST_FOREACH (model, &queue->models, link)
        bytes += model->loaded ? model->bytes : 0;
    const nr_session *session;
    LIST_FOREACH (session, &queue->sessions, on_device)
        bytes += cost_of(session, LIST_NEXT(session, on_device));
    return bytes;
}

nr_networks nr_session_networks(const nr_session *session)
{
    return (nr_networks){session->model->network,
                         session->interpolator ? session->interpolator->network : NULL};
}

/* With no name, the default. */
static nr_loaded_model *find_model(const nr_device_queue *queue, nr_purpose purpose, const char *name,
                                   nr_failure *failure)
{
    name = name ? name : queue->core->config.models[purpose].each[0].name;
    nr_loaded_model *model = nr_models_find(queue, purpose, name);
    if (!model)
        nr_set_failure(failure, -ENOENT, "there is no %smodel called '%.64s'; nr-client status lists them",
                       purpose == NR_INTERPOLATION ? "interpolation " : "", name);
    return model;
}

/* Tries a device for the session, and says why it will not do. */
static bool fits(nr_session *session, nr_device_queue *queue, const nr_session_options *options,
                 nr_failure *failure)
{
    const bool interpolates = session->settings.interpolate > 1;
    nr_loaded_model *interpolator = NULL;
    session->queue = queue;
    if (!(session->model = find_model(queue, NR_RENDERING, options->model, failure)))
        return false;
    if ((interpolates || options->interpolation_model) &&
        !(interpolator = find_model(queue, NR_INTERPOLATION, options->interpolation_model, failure)))
        return false;
    session->interpolator = interpolates ? interpolator : NULL;
    session->footprint = nr_stream_footprint(nr_session_networks(session), session->size, &session->settings);
    uint64_t most = queue->core->config.limits.max_device_bytes;
    uint64_t alone =
        session->model->bytes + (interpolates ? interpolator->bytes : 0) + cost_of(session, NULL);
    uint64_t wanted = nr_bytes_on(queue) + cost_of(session, LIST_FIRST(&queue->sessions));
    if (wanted > most)
        nr_refuse(failure, alone > most ? -EMSGSIZE : -EBUSY, max_device_bytes,
                  "the session would bring device %s to %" PRIu64 " bytes, over the limit of %" PRIu64,
                  queue->config.name, wanted, most);
    return wanted <= most;
}

/* Takes the device with the fewest sessions, among those that are wanted and have room. */
static bool place(nr_core *core, nr_session *session, const nr_session_options *options, nr_failure *failure)
{
    nr_set_failure(failure, -ENOENT, "there is no device called '%.64s'; nr-client status lists them",
                   options->device ? options->device : "");
    nr_session best = {0};
    NR_FOR_QUEUES (queue, core)
        if ((!options->device || strcmp(options->device, queue->config.name) == 0) &&
            (!best.queue || nr_sessions_on(queue) < nr_sessions_on(best.queue)) &&
            fits(session, queue, options, failure))
            best = *session;
    if (!best.queue)
        return false;
    *session = best;
    *failure = (nr_failure){0};
    return true;
}

static int check_options(const nr_core *core, const nr_peer *peer, const nr_session_options *options,
                         nr_failure *failure)
{
    const nr_limits *limits = &core->config.limits;
    nr_size larger =
        options->settings.scale > 1 ? nr_processing_size(&options->settings, options->size) : options->size;
    if (nr_session_find(peer, options->id))
        return nr_set_failure(failure, -EINVAL, "session %u is open already", options->id);
    if (nr_size_area(larger) > limits->max_pixels)
        return nr_refuse(failure, -EMSGSIZE, max_pixels,
                         "a %ux%u frame is over the limit of %" PRIu64 " pixels", larger.width, larger.height,
                         limits->max_pixels);
    if (core->session_count >= limits->max_sessions)
        return nr_refuse(failure, -EBUSY, max_sessions, "the daemon has its limit of %" PRIu64 " sessions",
                         limits->max_sessions);
    return 0;
}

nr_session *nr_session_open(nr_core *core, nr_peer *peer, const nr_session_options *options,
                            nr_failure *failure)
{
    nr_session wanted = {.users = 1,
                         .id = options->id,
                         .size = options->size,
                         .settings = options->settings,
                         .class = options->class,
                         .late_seconds = options->late_seconds,
                         .credits = (uint32_t)NR_MIN(options->credits, core->config.limits.max_credits),
                         .controls = nr_profile_controls(NR_PROFILE_STANDARD)};
    if (check_options(core, peer, options, failure) || !place(core, &wanted, options, failure))
        return NULL;
    nr_session *session = malloc(sizeof *session);
    if (!session) {
        failure->status = nr_fail_memory(&failure->error, "the session");
        return NULL;
    }
    *session = wanted;
    TAILQ_INIT(&session->requests);
    LIST_INSERT_HEAD(&peer->sessions, session, on_peer);
    LIST_INSERT_HEAD(&session->queue->sessions, session, on_device);
    session->model->users++;
    if (session->interpolator)
        session->interpolator->users++;
    session->serial = ++core->sessions_opened;
    core->session_count++;
    return session;
}

nr_session *nr_session_find(const nr_peer *peer, int64_t id)
{
    nr_session *session;
    LIST_FOREACH (session, &peer->sessions, on_peer)
        if (session->id == id)
            return session;
    return NULL;
}

void nr_session_detach(nr_session *session)
{
    LIST_REMOVE(session, on_peer);
    nr_session_release(session);
}

/* The shared memory outlasts the stream, which may have pinned it. */
static void close_stream(nr_task *task)
{
    const nr_session *session = NR_OWNER(task, nr_session, closer);
    nr_stream_close(session->stream);
    if (session->shared)
        munmap(session->shared, session->shared_bytes);
}

static void free_session(nr_task *task)
{
    free(NR_OWNER(task, nr_session, closer));
}

/* Its memory counts as free from now: control tasks run in order, and before anything that could allocate. */
void nr_session_release(nr_session *session)
{
    if (--session->users > 0)
        return;
    nr_device_queue *queue = session->queue;
    nr_loaded_model *model = session->model, *interpolator = session->interpolator;
    LIST_REMOVE(session, on_device);
    queue->core->session_count--;
    nr_buffers_free_spares(&queue->core->memory.buffers);

    session->closer = (nr_task){.run = close_stream, .done = free_session};
    if (session->stream) {
        nr_worker_add_control_task(&queue->worker, &session->closer);
    } else {
        close_stream(&session->closer);
        free(session);
    }
    nr_loaded_model_release(model);
    nr_loaded_model_release(interpolator);
}
