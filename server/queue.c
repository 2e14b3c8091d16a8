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
                            (double)(job->others_when_started - job->others_when_accepted));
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

static void run(nr_errand *errand)
{
    nr_job *job = NR_OWNER(errand, nr_job, errand);
    job->status = nr_render_job(job);
}

static void done(nr_errand *errand)
{
    nr_job *job = NR_OWNER(errand, nr_job, errand);
    nr_session *session = job->session;
    nr_station *station = session->station;
    if (job->status == -ENODEV)
        nr_daemon_lose(station->daemon, station, &job->error);
    if (job->status == -ECANCELED)
        job->status = nr_daemon_why_refusing(station, &job->error, &job->limit);
    session->running = NULL;
    if (!TAILQ_EMPTY(&session->queue))
        nr_station_enter(station, session);
    answer(job);
}

void nr_session_queue(nr_job *job)
{
    nr_session *session = job->session;
    bool was_idle = TAILQ_EMPTY(&session->queue) && !session->running;
    job->errand = (nr_errand){.run = run, .done = done};
    job->accepted = nr_now();
    job->others_when_accepted = frames_of_others(session);
    TAILQ_INSERT_TAIL(&session->queue, job, link);
    if (was_idle)
        nr_station_enter(session->station, session);
}

/* The newest frame is never dropped, or a busy device could keep a session from ever seeing a picture. */
static bool is_late(const nr_session *session, const nr_job *job)
{
    const nr_job *next = TAILQ_FIRST(&session->queue);
    return session->late_seconds >= 0 && job->request == NR_FRAME && next && next->request == NR_FRAME &&
           !next->status && job->started - job->accepted >= session->late_seconds;
}

nr_job *nr_session_take_job(nr_session *session)
{
    nr_job *job = TAILQ_FIRST(&session->queue);
    TAILQ_REMOVE(&session->queue, job, link);
    job->started = nr_now();
    job->others_when_started = frames_of_others(session);

    bool needs_device = job->request == NR_FRAME || job->request == NR_SAVE || job->request == NR_RESTORE;
    if (!job->status && needs_device)
        job->status = nr_daemon_why_refusing(session->station, &job->error, &job->limit);
    job->dropped = !job->status && is_late(session, job);
    if (job->dropped)
        session->controls = nr_controls_changed(session->controls, &job->frame.changes);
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
    nr_job *job = TAILQ_FIRST(&session->queue);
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
