/* A session's queue: jobs wait their turn, are dropped or run, and are answered in order. */
#include "base/util.h"
#include "server/daemon.h"
#include "server/render.h"
#include "server/session.h"

static uint64_t frames_of_others(const nr_session *session)
{
    return session->station->frames - session->frames;
}

static cJSON *picture_reply(const nr_job *job)
{
    cJSON *json = nr_job_reply_json(job, "picture");
    cJSON_AddStringToObject(json, "reset", nr_reset_names[job->report.reset]);
    cJSON_AddNumberToObject(json, "wait_ms", 1e3 * (job->started - job->accepted));
    cJSON_AddNumberToObject(json, "render_ms", 1e3 * job->report.seconds);
    cJSON_AddNumberToObject(json, "waited_for",
                            (double)(frames_of_others(job->session) - job->others_when_accepted));
    if (job->frame.compress_output)
        cJSON_AddTrueToObject(json, "zstd");
    return json;
}

static void answer(nr_job *job)
{
    static const char *const replies[] = {[NR_FRAME] = "dropped",
                                          [NR_ATTACH] = "attached",
                                          [NR_SAVE] = "state",
                                          [NR_RESTORE] = "restored",
                                          [NR_CLOSE] = "closed"};
    nr_session *session = job->session;
    nr_station *station = session->station;
    bool rendered = job->request == NR_FRAME && !job->status && !job->dropped;
    if (rendered) {
        station->latencies[station->frames++ % NR_LATENCY_SAMPLES] = nr_now() - job->accepted;
        session->frames++;
    }
    if (job->request == NR_CLOSE && !job->status)
        nr_session_detach(session);
    station->failed += job->request == NR_FRAME && job->status;
    station->dropped += job->dropped;
    session->dropped += job->dropped;
    nr_job_answer(job, rendered ? picture_reply(job) : nr_job_reply_json(job, replies[job->request]));
}

static void conclude(nr_job *job)
{
    nr_station *station = job->session->station;
    if (job->status == -ENODEV)
        nr_daemon_lose(station->daemon, station, &job->error);
    if (job->status == -ECANCELED)
        job->status = nr_daemon_why_refusing(station, &job->error, &job->limit);
    answer(job);
}

/* A frame that failed to start flies too, so that its reply keeps its place. */
static bool flies(const nr_job *job)
{
    return job->request == NR_FRAME && nr_device_describe(job->session->station->device)->in_flight > 1;
}

static void collect(nr_errand *errand)
{
    nr_job *job = NR_OWNER(errand, nr_job, errand);
    if (!job->status)
        job->status = nr_render_collect(job);
}

static void collected(nr_errand *errand)
{
    nr_job *job = NR_OWNER(errand, nr_job, errand);
    TAILQ_REMOVE(&job->session->station->in_flight, job, link);
    conclude(job);
}

static void start(nr_errand *errand)
{
    nr_job *job = NR_OWNER(errand, nr_job, errand);
    job->status = nr_render_start(job);
    if (job->request == NR_FRAME && !flies(job))
        collect(errand);
}

static void started(nr_errand *errand)
{
    nr_job *job = NR_OWNER(errand, nr_job, errand);
    nr_session *session = job->session;
    session->running = NULL;
    if (!TAILQ_EMPTY(&session->queue))
        nr_station_enter(session->station, session);
    if (!flies(job)) {
        conclude(job);
        return;
    }
    job->errand = (nr_errand){.run = collect, .done = collected};
    TAILQ_INSERT_TAIL(&session->station->in_flight, job, link);
}

void nr_session_queue(nr_job *job)
{
    nr_session *session = job->session;
    bool was_idle = TAILQ_EMPTY(&session->queue) && !session->running;
    job->errand = (nr_errand){.run = start, .done = started};
    job->accepted = nr_now();
    job->others_when_accepted = frames_of_others(session);
    TAILQ_INSERT_TAIL(&session->queue, job, link);
    if (was_idle)
        nr_station_enter(session->station, session);
}

/* The newest frame is never dropped, or a busy device could keep a session from ever seeing a picture. */
static bool may_be_dropped(const nr_job *job)
{
    const nr_job *next = TAILQ_NEXT(job, link);
    return job->session->late_seconds >= 0 && job->request == NR_FRAME && next && next->request == NR_FRAME &&
           !next->status;
}

bool nr_session_next_is_sure_frame(const nr_session *session)
{
    const nr_job *job = TAILQ_FIRST(&session->queue);
    const char *limit;
    return job->request == NR_FRAME && !job->status && !may_be_dropped(job) &&
           !nr_daemon_why_refusing(session->station, NULL, &limit);
}

nr_job *nr_session_take_job(nr_session *session)
{
    nr_job *job = TAILQ_FIRST(&session->queue);
    job->started = nr_now();
    bool late = may_be_dropped(job) && job->started - job->accepted >= session->late_seconds;
    TAILQ_REMOVE(&session->queue, job, link);

    bool needs_device = job->request == NR_FRAME || job->request == NR_SAVE || job->request == NR_RESTORE;
    if (!job->status && needs_device)
        job->status = nr_daemon_why_refusing(session->station, &job->error, &job->limit);
    job->dropped = !job->status && late;
    if (job->dropped) {
        session->controls = nr_controls_changed(session->controls, &job->frame.changes);
        session->gap = (nr_dropped_run){session->gap.count + 1, session->gap.reset || job->frame.frame.reset};
    }
    bool runs = needs_device && !job->status && !job->dropped;

    /* A job that needs no worker does not use up the session's turn. */
    if (runs || TAILQ_EMPTY(&session->queue))
        TAILQ_REMOVE(&session->station->turns[session->class], session, in_line);
    if (runs)
        return session->running = job;
    answer(job);
    return NULL;
}

void nr_session_abandon_jobs(nr_session *session, const nr_connection *connection)
{
    if (session->running && session->running->connection == connection)
        session->running->connection = NULL;
    nr_job *job;
    TAILQ_FOREACH (job, &session->station->in_flight, link)
        if (job->connection == connection)
            job->connection = NULL;
    job = TAILQ_FIRST(&session->queue);
    if (!job || job->connection != connection)
        return;
    if (!session->running)
        TAILQ_REMOVE(&session->station->turns[session->class], session, in_line);
    TAILQ_INIT(&session->queue);
    /* The last of these may end the session. */
    for (nr_job *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        nr_job_destroy(job);
    }
}
