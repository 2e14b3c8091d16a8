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
                      (nr_pass_list_outline){settings->no_render ? NULL : plan->network, true, true, true,
                                             nr_estimates_motion(settings, frame),
                                             frame->colour.format.transfer == NR_SDR});
    return backend->prerecord(plan->state, &list, error);
}

static void take_outcome(nr_pending_frame *pending, const nr_submission_outcome *outcome)
{
    pending->report.device_seconds += outcome->device_seconds;
    if (pending->interpolates) {
        pending->report.stage_seconds[NR_INTERPOLATION_STAGE] += outcome->device_seconds;
        return;
    }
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

/* Its last slot is best, since its planes may still be there. Returns `in_flight` if none is free. */
static uint32_t free_slot(const nr_device *device, uint32_t preferred)
{
    uint32_t slot = device->slot_taken[preferred] ? 0 : preferred;
    while (slot < device->info.in_flight && device->slot_taken[slot])
        slot++;
    return slot;
}

bool nr_has_free_slot(const nr_device *device)
{
    return free_slot(device, 0) < device->info.in_flight;
}

static void release_slot(nr_pending_frame *pending, bool wanted)
{
    nr_network *network = pending->plan->network;
    nr_pending_await(pending, NULL);
    if (!pending->has_slot)
        return;
    if (network->backend->finish_frame)
        network->backend->finish_frame(pending->plan->state, pending->slot,
                                       wanted && pending->delivers && !pending->status ? &pending->latest
                                                                                       : NULL);
    network->device->slot_taken[pending->slot] = pending->has_slot = false;
}

void nr_pending_rewind(nr_pending_frame *pending)
{
    release_slot(pending, false);
    pending->context.has_history = pending->report.reset == NR_RESET_NONE;
    pending->needs_warmup = false;
    pending->next = 0;
    pending->paused = true;
}

static void run_submission(nr_pending_frame *pending)
{
    nr_plan *plan = pending->plan;
    nr_network *network = plan->network;
    uint32_t slot = free_slot(network->device, pending->slot);
    const uint32_t number = pending->next++, renderings = nr_rendering_count(&pending->context);
    bool begins = number == 0 || number == renderings || slot != pending->slot ||
                  pending->plan_submissions != plan->submissions;
    network->device->slot_taken[slot] = pending->has_slot = true;
    pending->slot = slot;
    pending->plan_submissions = ++plan->submissions;

    nr_submission submission;
    nr_submission_outcome outcome = {0};
    pending->interpolates = number >= renderings;
    pending->latest = nr_submission_context(&pending->context, number);
    nr_submission_prepare(&submission, &pending->latest, number, begins);
    pending->delivers = submission.list.delivers;
    submission.uploads = begins && !pending->interpolates;
    submission.slot = slot;
    submission.time_stages = pending->time_stages && !pending->interpolates;
    pending->status = network->backend->run_submission(plan->state, &submission, &outcome, &pending->error);
    pending->running = !pending->status && network->backend->await_submission;
    take_outcome(pending, &outcome);
}

int nr_pending_step(nr_pending_frame *pending, nr_error *error)
{
    const nr_frame_context *context = &pending->context;
    if (!pending->status && pending->next == 0 && !context->has_history)
        pending->status = nr_prerecord(pending->plan, context->output.size, context->settings,
                                       &context->frame, &pending->error);
    if (!pending->status)
        run_submission(pending);
    /* The CPU knows of a cut at once. A stream that interpolates waits to hear, since it delivers pictures
     * that it could not take back. */
    if (context->settings->interpolate > 1 && !pending->interpolates)
        nr_pending_await(pending, NULL);
    if (pending->needs_warmup)
        nr_pending_rewind(pending);
    pending->context.continues = pending->report.reset == NR_RESET_NONE;
    bool has_more = pending->next < nr_submission_count(context);
    if (has_more)
        release_slot(pending, true);
    pending->paused = has_more && !pending->status;
    return status_of(pending, error);
}

void nr_pending_retire(nr_pending_frame *pending, bool wanted)
{
    release_slot(pending, wanted);
    pending->report.pinned_bytes = nr_host_memory_pinned_bytes(pending->context.host);
    pending->report.seconds = nr_now() - pending->start;
}
