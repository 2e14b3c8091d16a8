#include "media/pipeline.h"

#include "base/util.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Room for the sound between the frames in flight. */
enum { RING_ITEMS = 256 };

/* An item belongs to the first stage that has not counted it yet. */
typedef struct stage {
    atomic_size_t count;
    atomic_bool ended; /* its count is final, and its status is set */
    int status;
    nr_error error;
    int wake; /* an eventfd, so that a stage can wait for a descriptor too */
} stage;

typedef struct run {
    const nr_pipeline *pipeline;
    nr_item *ring;
    stage reader, renderer, writer;
    atomic_uint frames_held;
} run;

static nr_item *item_at(const run *all, size_t number)
{
    return &all->ring[number % RING_ITEMS];
}

static bool is_frame(const nr_item *item)
{
    return item->kind != NR_ITEM_PASS_THROUGH;
}

static void release(const run *all, nr_item *item)
{
    if (all->pipeline->release)
        all->pipeline->release(item);
}

/* Waits to be woken, or for `events` or an error on `other`. Returns whether it was woken. */
static bool await(const stage *own, int other, short events)
{
    struct pollfd waits[] = {{.fd = own->wake, .events = POLLIN}, {.fd = other, .events = events}};
    while (poll(waits, NR_COUNT(waits), -1) < 0 && errno == EINTR)
        continue;
    return waits[0].revents && eventfd_read(own->wake, &(eventfd_t){0}) == 0;
}

static void pass_on(stage *own, const stage *next)
{
    own->count++;
    eventfd_write(next->wake, 1);
}

static void end(stage *own, int status, const stage *next)
{
    own->status = status;
    own->ended = true;
    eventfd_write(next->wake, 1);
}

static void *read_items(void *argument)
{
    run *all = argument;
    const nr_pipeline *pipeline = all->pipeline;
    stage *own = &all->reader;
    int status = 1;
    while (status > 0 && !all->writer.ended) {
        if (own->count - all->writer.count == RING_ITEMS || all->frames_held == pipeline->max_frames) {
            await(own, -1, 0);
            continue;
        }
        nr_item *item = item_at(all, own->count);
        *item = (nr_item){0};
        if ((status = pipeline->read(pipeline->context, item, &own->error)) <= 0) {
            release(all, item);
            break;
        }
        all->frames_held += is_frame(item);
        pass_on(own, &all->renderer);
    }
    end(own, NR_MIN(status, 0), &all->renderer);
    return NULL;
}

/* What the renderer's thread has submitted. */
typedef struct submitted {
    size_t count;
    uint32_t in_flight;
    bool drains; /* the newest frame in flight is a checkpoint */
    bool ended;
    int status; /* to end with, once the frames in flight are collected */
    nr_error error;
} submitted;

/* Returns whether anything has changed. */
static bool submit_next(run *all, submitted *sent)
{
    const nr_renderer *renderer = &all->pipeline->renderer;
    bool is_last = all->reader.ended;
    if (sent->ended || (sent->count == all->reader.count && !is_last))
        return false;
    if (sent->count == all->reader.count) {
        sent->status = all->reader.status;
        sent->error = all->reader.error;
        return sent->ended = true;
    }
    nr_item *item = item_at(all, sent->count);
    if (is_frame(item)) {
        if (sent->in_flight == renderer->depth || (sent->in_flight && sent->drains))
            return false;
        sent->status = renderer->submit(renderer->context, item, &sent->error);
        if (sent->status == -EAGAIN && sent->in_flight)
            return false;
        if (sent->status)
            return sent->ended = true;
        sent->in_flight++;
        sent->drains = item->kind == NR_ITEM_CHECKPOINT;
    }
    sent->count++;
    return true;
}

static int collect_oldest(run *all, submitted *sent)
{
    const nr_renderer *renderer = &all->pipeline->renderer;
    nr_item *item = item_at(all, all->renderer.count);
    int status = is_frame(item) ? renderer->collect(renderer->context, item, &all->renderer.error) : 0;
    if (status)
        return status;
    sent->in_flight -= is_frame(item);
    pass_on(&all->renderer, &all->writer);
    return 0;
}

/* The renderer is given all that it can take before anything is collected, since collecting may wait. */
static int render_items(run *all)
{
    stage *own = &all->renderer;
    submitted sent = {0};
    while (!all->writer.ended) {
        if (submit_next(all, &sent))
            continue;
        bool is_empty = own->count == sent.count;
        if (is_empty && sent.ended) {
            own->error = sent.error;
            return sent.status;
        }
        int status = is_empty ? -EAGAIN : collect_oldest(all, &sent);
        if (status == -EAGAIN)
            await(own, is_empty ? -1 : all->pipeline->renderer.descriptor, POLLIN);
        else if (status)
            return status;
    }
    return 0;
}

static void *render_thread(void *argument)
{
    run *all = argument;
    end(&all->renderer, render_items(all), &all->writer);
    return NULL;
}

static int write_items(run *all, nr_error *error)
{
    const nr_pipeline *pipeline = all->pipeline;
    stage *own = &all->writer;
    for (;;) {
        bool is_last = all->renderer.ended;
        if (own->count < all->renderer.count) {
            nr_item *item = item_at(all, own->count);
            int status = pipeline->write(pipeline->context, item, error);
            if (status)
                return status;
            release(all, item);
            all->frames_held -= is_frame(item);
            pass_on(own, &all->reader);
        } else if (is_last) {
            *error = all->renderer.error;
            return all->renderer.status;
        } else if (!await(own, pipeline->watches_stdout ? STDOUT_FILENO : -1, 0)) {
            return nr_fail(error, -EPIPE, "the program reading the output has quit");
        }
    }
}

static int run_threads(run *all, nr_error *error)
{
    void *(*const bodies[])(void *) = {read_items, render_thread};
    const nr_pipeline *pipeline = all->pipeline;
    pthread_t threads[NR_COUNT(bodies)];
    size_t started = 0;
    int status = 0;
    while (started < NR_COUNT(bodies) &&
           (status = pthread_create(&threads[started], NULL, bodies[started], all)) == 0)
        started++;
    status = status ? nr_fail(error, -status, "cannot start a thread: %s", strerror(status))
                    : write_items(all, error);

    end(&all->writer, status, &all->reader);
    eventfd_write(all->renderer.wake, 1);
    if (status && pipeline->interrupt)
        pipeline->interrupt(pipeline->context);
    if (status && pipeline->renderer.cancel)
        pipeline->renderer.cancel(pipeline->renderer.context);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    for (size_t i = all->writer.count; i < all->reader.count; i++)
        release(all, item_at(all, i));
    return status;
}

int nr_pipeline_run(const nr_pipeline *pipeline, nr_error *error)
{
    run all = {pipeline, calloc(RING_ITEMS, sizeof(nr_item))};
    stage *const stages[] = {&all.reader, &all.renderer, &all.writer};
    int status = all.ring ? 0 : nr_fail_memory(error, "the pipeline");
    for (size_t i = 0; i < NR_COUNT(stages); i++)
        if ((stages[i]->wake = eventfd(0, EFD_CLOEXEC)) < 0)
            status = nr_fail_errno(error, "cannot set up the pipeline");
    if (!status)
        status = run_threads(&all, error);
    for (size_t i = 0; i < NR_COUNT(stages); i++)
        close(stages[i]->wake);
    free(all.ring);
    return status;
}
