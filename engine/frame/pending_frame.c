#include "engine/frame/pending_frame.h"

#include "base/util.h"

int nr_prerecord(const nr_plan *plan, nr_size size, const nr_stream_settings *settings, const nr_frame *frame,
                 nr_error *error)
{
    const nr_backend *backend = plan->network->backend;
    if (!backend->prerecord || settings->passes > 1)
        return 0;
    nr_pass_list list;
    nr_surfaces surfaces = nr_surfaces_at(plan->surfaces.address, size, settings);
    nr_pass_list_plan(&list, &surfaces, settings,
                      (nr_pass_list_outline){true, true, nr_estimates_motion(settings, frame),
                                             frame->colour.format.transfer == NR_SDR});
    return backend->prerecord(plan->state, &list, error);
}

static void take_outcome(nr_pending_frame *pending, const nr_submission_outcome *outcome)
{
    pending->report.device_seconds += outcome->device_seconds;
    for (int stage = 0; stage < NR_TIMED_STAGES; stage++)
        pending->report.stage_seconds[stage] += outcome->stage_seconds[stage];
    if (outcome->cut) {
        pending->report.reset = NR_RESET_CUT;
        pending->needs_warmup = pending->context.settings->warmup > 0;
    }
}

static int status_of(const nr_pending_frame *pending, nr_error *error)
{
    if (pending->status && error)
        *error = pending->error;
    return pending->status;
}

int nr_pending_await(nr_pending_frame *pending, nr_error *error)
{
    if (pending->running) {
        nr_submission_outcome outcome = {0};
        const nr_plan *plan = pending->plan;
        pending->running = false;
        pending->status =
            plan->network->backend->await_submission(plan->state, pending->slot, &outcome, &pending->error);
        take_outcome(pending, &outcome);
    }
    return status_of(pending, error);
}

static void run_submission(nr_pending_frame *pending, uint32_t number, bool uploads)
{
    const nr_backend *backend = pending->plan->network->backend;
    nr_submission submission;
    nr_submission_outcome outcome = {0};
    nr_submission_prepare(&submission, &pending->context, number);
    submission.uploads = uploads;
    submission.slot = pending->slot;
    submission.time_stages = pending->time_stages;
    pending->status = backend->run_submission(pending->plan->state, &submission, &outcome, &pending->error);
    pending->running = !pending->status && backend->await_submission;
    take_outcome(pending, &outcome);
}

int nr_pending_start(nr_pending_frame *pending, bool uploads, nr_error *error)
{
    nr_frame_context *context = &pending->context;
    context->has_history = pending->report.reset == NR_RESET_NONE;
    pending->needs_warmup = false;
    if (!context->has_history)
        pending->status = nr_prerecord(pending->plan, context->output.size, context->settings,
                                       &context->frame, &pending->error);
    /* A slot holds one submission's parameters, so each waits for the one before. */
    for (uint32_t i = 0;
         i < nr_submission_count(context) && !nr_pending_await(pending, NULL) && !pending->needs_warmup; i++)
        run_submission(pending, i, uploads && i == 0);
    return status_of(pending, error);
}

void nr_pending_retire(nr_pending_frame *pending, bool wanted)
{
    nr_network *network = pending->plan->network;
    nr_pending_await(pending, NULL);
    if (network->backend->finish_frame)
        network->backend->finish_frame(pending->plan->state, pending->slot,
                                       wanted ? &pending->context.output : NULL);
    network->device->slot_taken[pending->slot] = false;
    pending->report.seconds = nr_now() - pending->start;
}
