#include "engine/frame/flight.h"

#include "base/util.h"

int nr_rehearse(const nr_plan *plan, nr_size size, const nr_treatment *treatment, const nr_frame *frame,
                nr_error *error)
{
    const nr_backend *backend = plan->network->backend;
    if (!backend->rehearse || treatment->passes > 1)
        return 0;
    nr_course course;
    nr_surfaces surfaces = nr_surfaces_at(plan->surfaces.address, size, treatment);
    nr_course_plan(&course, &surfaces, treatment,
                   (nr_course_outline){true, true, nr_estimates_motion(treatment, frame),
                                       frame->colour.format.transfer == NR_SDR});
    return backend->rehearse(plan->state, &course, error);
}

static void take_verdict(nr_flight *flight, const nr_job_outcome *outcome)
{
    flight->report.device_seconds += outcome->device_seconds;
    for (int stage = 0; stage < NR_TIMED_STAGES; stage++)
        flight->report.stage_seconds[stage] += outcome->stage_seconds[stage];
    if (outcome->cut) {
        flight->report.reset = NR_RESET_CUT;
        flight->needs_warmup = flight->order.treatment->warmup > 0;
    }
}

static int status_of(const nr_flight *flight, nr_error *error)
{
    if (flight->status && error)
        *error = flight->error;
    return flight->status;
}

int nr_flight_await(nr_flight *flight, nr_error *error)
{
    if (flight->running) {
        nr_job_outcome outcome = {0};
        const nr_plan *plan = flight->plan;
        flight->running = false;
        flight->status =
            plan->network->backend->await_job(plan->state, flight->slot, &outcome, &flight->error);
        take_verdict(flight, &outcome);
    }
    return status_of(flight, error);
}

static void run_job(nr_flight *flight, uint32_t number, bool uploads)
{
    const nr_backend *backend = flight->plan->network->backend;
    nr_frame_job job;
    nr_job_outcome outcome = {0};
    nr_frame_job_prepare(&job, &flight->order, number);
    job.uploads = uploads;
    job.slot = flight->slot;
    job.time_stages = flight->time_stages;
    flight->status = backend->run_job(flight->plan->state, &job, &outcome, &flight->error);
    flight->running = !flight->status && backend->await_job;
    take_verdict(flight, &outcome);
}

int nr_flight_start(nr_flight *flight, bool uploads, nr_error *error)
{
    nr_frame_order *order = &flight->order;
    order->has_history = flight->report.reset == NR_RESET_NONE;
    flight->needs_warmup = false;
    if (!order->has_history)
        flight->status =
            nr_rehearse(flight->plan, order->output.size, order->treatment, &order->frame, &flight->error);
    /* A slot holds one job's parameters, so each waits for the one before. */
    for (uint32_t i = 0; i < nr_job_count(order) && !nr_flight_await(flight, NULL) && !flight->needs_warmup;
         i++)
        run_job(flight, i, uploads && i == 0);
    return status_of(flight, error);
}

void nr_flight_land(nr_flight *flight, bool wanted)
{
    nr_network *network = flight->plan->network;
    nr_flight_await(flight, NULL);
    if (network->backend->finish_frame)
        network->backend->finish_frame(flight->plan->state, flight->slot,
                                       wanted ? &flight->order.output : NULL);
    network->device->slot_taken[flight->slot] = false;
    flight->report.seconds = nr_now() - flight->start;
}
