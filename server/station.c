#include "server/station.h"

#include "base/util.h"
#include "server/daemon.h"
#include "server/models.h"
#include "server/session.h"

static void open_device(nr_errand *errand)
{
    nr_station *station = NR_OWNER(errand, nr_station, errand);
    nr_device_options options = station->config.options;
    options.device = station->config.device[0] ? station->config.device : NULL;
    options.kernels = station->config.kernels[0] ? station->config.kernels : NULL;
    station->status = nr_device_open(&options, &station->device, &station->error);
}

static void device_opened(nr_errand *errand)
{
    nr_station *station = NR_OWNER(errand, nr_station, errand);
    station->opened = !station->status;
    if (station->opened)
        nr_device_warn(nr_device_describe(station->device));
    nr_daemon_loaded(station->daemon, station->status, &station->error);
}

static void close_device(nr_errand *errand)
{
    nr_device_close(NR_OWNER(errand, nr_station, errand)->device);
}

static void device_closed(nr_errand *errand)
{
    NR_OWNER(errand, nr_station, errand)->stopped = true;
}

/* Live work goes first, but lets one batch job in after each burst. */
static nr_session *next_in_line(nr_station *station)
{
    nr_session *live = TAILQ_FIRST(&station->turns[NR_LIVE]), *batch = TAILQ_FIRST(&station->turns[NR_BATCH]);
    return live && (!batch || station->live_streak < station->daemon->config.limits.live_burst) ? live
                                                                                                : batch;
}

static void give_turn(nr_station *station, nr_session *session)
{
    bool passed_over = session->class == NR_LIVE && !TAILQ_EMPTY(&station->turns[NR_BATCH]);
    nr_job *job = nr_session_take_job(session);
    if (!job)
        return;
    station->live_streak = passed_over ? station->live_streak + 1 : 0;
    nr_worker_give(&station->worker, &job->errand);
}

/* A frame that starts behind another cannot be overtaken, so none does if another session is live. */
static bool may_start_early(const nr_station *station, const nr_session *next)
{
    const nr_session *other;
    LIST_FOREACH (other, &station->sessions, on_station)
        if (other != next && other->class == NR_LIVE)
            return false;
    return nr_station_in_flight(station, NULL) < nr_device_describe(station->device)->in_flight &&
           nr_session_next_is_sure_frame(next);
}

static void dispatch(nr_station *station)
{
    while (!station->worker.current) {
        nr_errand *chore = STAILQ_FIRST(&station->chores);
        nr_session *session = next_in_line(station);
        nr_job *oldest = TAILQ_FIRST(&station->in_flight);
        if (oldest && (chore || !session || !may_start_early(station, session))) {
            nr_worker_give(&station->worker, &oldest->errand);
        } else if (chore) {
            STAILQ_REMOVE_HEAD(&station->chores, link);
            nr_worker_give(&station->worker, chore);
        } else if (session) {
            give_turn(station, session);
        } else if (station->closing) {
            station->opened = false;
            station->errand = (nr_errand){.run = close_device, .done = device_closed};
            nr_worker_give(&station->worker, &station->errand);
        } else {
            return;
        }
    }
}

static void became_free(nr_worker_thread *worker)
{
    nr_station *station = NR_OWNER(worker, nr_station, worker);
    if (station->stopped)
        nr_worker_stop(worker);
    else
        dispatch(station);
}

int nr_station_start(nr_station *station, nr_daemon *daemon, const nr_device_config *config, nr_error *error)
{
    *station = (nr_station){
        .daemon = daemon, .config = *config, .errand = {.run = open_device, .done = device_opened}};
    STAILQ_INIT(&station->chores);
    TAILQ_INIT(&station->in_flight);
    for (int i = 0; i < NR_CLASSES; i++)
        TAILQ_INIT(&station->turns[i]);
    int status = nr_worker_start(&station->worker, &daemon->loop, became_free, error);
    if (status)
        return status;
    daemon->loading++;
    nr_station_add_chore(station, &station->errand);
    return 0;
}

void nr_station_add_chore(nr_station *station, nr_errand *chore)
{
    STAILQ_INSERT_TAIL(&station->chores, chore, link);
    dispatch(station);
}

void nr_station_enter(nr_station *station, nr_session *session)
{
    TAILQ_INSERT_TAIL(&station->turns[session->class], session, in_line);
    dispatch(station);
}

void nr_station_close(nr_station *station)
{
    station->closing = true;
    nr_models_retire_all(station);
    dispatch(station);
}

size_t nr_station_sessions(const nr_station *station)
{
    size_t count = 0;
    const nr_session *session;
    LIST_FOREACH (session, &station->sessions, on_station)
        count++;
    return count;
}

size_t nr_station_in_flight(const nr_station *station, const nr_session *session)
{
    size_t count = 0;
    const nr_job *job;
    TAILQ_FOREACH (job, &station->in_flight, link)
        count += !session || job->session == session;
    return count;
}

uint64_t nr_station_bytes(const nr_station *station)
{
    uint64_t bytes = 0;
    const nr_resident *resident;
    LIST_FOREACH (resident, &station->residents, link)
        bytes += resident->loaded ? resident->bytes : 0;
    const nr_session *session;
    LIST_FOREACH (session, &station->sessions, on_station)
        bytes += nr_session_cost(session, LIST_NEXT(session, on_station));
    return bytes;
}
