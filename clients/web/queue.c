#include "clients/web/queue.h"

#include "base/util.h"
#include "clients/images/image.h"
#include "clients/web/runner.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef struct nr_listed_job {
    TAILQ_ENTRY(nr_listed_job) link;
    nr_queue *queue;
    nr_job job;
} listed_job;

/* All static functions but the thread's own are called with the lock held. */

static int save(const nr_queue *queue, const nr_job *job, nr_error *error)
{
    return nr_record_write(queue->store, NR_JOBS, job->id, nr_job_record(job), error);
}

static void insert(nr_queue *queue, listed_job *added)
{
    added->queue = queue;
    listed_job *before = TAILQ_LAST(&queue->jobs, nr_job_list);
    while (before && before->job.created > added->job.created)
        before = TAILQ_PREV(before, nr_job_list, link);
    if (before)
        TAILQ_INSERT_AFTER(&queue->jobs, before, added, link);
    else
        TAILQ_INSERT_HEAD(&queue->jobs, added, link);
}

static listed_job *find(nr_queue *queue, nr_id id, nr_error *error)
{
    listed_job *each;
    TAILQ_FOREACH (each, &queue->jobs, link)
        if (strcmp(each->job.id.text, id.text) == 0)
            return each;
    nr_error_set(error, "there is no such job; it may have been deleted");
    return NULL;
}

static listed_job *first_in_state(nr_queue *queue, nr_job_state state)
{
    listed_job *each;
    TAILQ_FOREACH (each, &queue->jobs, link)
        if (each->job.state == state)
            return each;
    return NULL;
}

/* The thread */

static void report(void *context, const nr_job_progress *progress)
{
    listed_job *running = context;
    pthread_mutex_lock(&running->queue->lock);
    running->job.progress = *progress;
    pthread_mutex_unlock(&running->queue->lock);
}

/* Only this thread changes or frees a job that is running, so it may read it without the lock. */
static void run(nr_queue *queue, listed_job *next)
{
    nr_job *job = &next->job;
    nr_job_progress progress = {job->progress.frames, job->progress.expected_frames};
    job->state = NR_RUNNING;
    job->progress = progress;
    eventfd_read(queue->stop_job, &(eventfd_t){0});
    pthread_mutex_unlock(&queue->lock);

    nr_web_model_hold(queue->model);
    pthread_mutex_lock(&queue->lock);
    nr_job_write_command(job, &queue->model->choice);
    pthread_mutex_unlock(&queue->lock);
    int status = nr_run_job(&(nr_runner){queue->store, &queue->model->choice, queue->stop_job, report, next},
                            job, &progress);
    nr_web_model_release(queue->model);

    pthread_mutex_lock(&queue->lock);
    job->state = !status                ? NR_DONE
                 : status != -ECANCELED ? NR_FAILED
                 : queue->is_closing    ? NR_QUEUED
                                        : NR_CANCELLED;
    if (job->state != NR_FAILED)
        progress.message.message[0] = '\0';
    job->progress = progress;
    nr_error error;
    if (save(queue, job, &error))
        nr_say("warning: %s", error.message);
    pthread_cond_broadcast(&queue->changed);
}

static void *work(void *context)
{
    nr_queue *queue = context;
    pthread_mutex_lock(&queue->lock);
    while (!queue->is_closing) {
        listed_job *next = first_in_state(queue, NR_QUEUED);
        if (next)
            run(queue, next);
        else
            pthread_cond_wait(&queue->changed, &queue->lock);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

/* Opening and closing */

/* A job that cannot be read stays on the disk, since a newer version may have written it. */
static void load(nr_queue *queue, nr_id id)
{
    listed_job *loaded = calloc(1, sizeof *loaded);
    cJSON *record = NULL;
    nr_error error;
    int status =
        loaded ? nr_record_read(queue->store, NR_JOBS, id, &record, &error) : nr_fail_memory(&error, "it");
    if (status || nr_job_from_record(&loaded->job, record, &error)) {
        nr_say("warning: the job in %s is left alone: %s", nr_entry_path(queue->store, NR_JOBS, id).text,
               error.message);
        free(loaded);
    } else {
        loaded->job.id = id;
        insert(queue, loaded);
    }
    cJSON_Delete(record);
}

int nr_queue_open(nr_queue *queue, const nr_store *store, nr_web_model *model, uint32_t most_jobs,
                  nr_error *error)
{
    *queue = (nr_queue){store,
                        model,
                        most_jobs,
                        .stop_job = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&queue->jobs);
    if (queue->stop_job < 0)
        return nr_fail_errno(error, "cannot start the queue");
    nr_id *ids;
    size_t count;
    int status = nr_entry_list(store, NR_JOBS, &ids, &count, error);
    for (size_t i = 0; i < count; i++)
        load(queue, ids[i]);
    free(ids);
    if (!status && (errno = pthread_create(&queue->thread, NULL, work, queue)))
        return nr_fail_errno(error, "cannot start the queue");
    queue->has_thread = !status;
    return status;
}

void nr_queue_stop(nr_queue *queue)
{
    if (!queue->has_thread)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->is_closing = true;
    eventfd_write(queue->stop_job, 1);
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(queue->thread, NULL);
}

void nr_queue_close(nr_queue *queue)
{
    for (listed_job *each = TAILQ_FIRST(&queue->jobs), *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        free(each);
    }
    if (queue->stop_job >= 0)
        close(queue->stop_job);
}

/* Adding */

static int check_room(nr_queue *queue, nr_error *error)
{
    uint32_t count = 0;
    const listed_job *each;
    TAILQ_FOREACH (each, &queue->jobs, link)
        count++;
    return count < queue->most_jobs
               ? 0
               : nr_fail(error, -EMLINK,
                         "the queue has reached its limit of %u jobs (--max-jobs); delete some",
                         queue->most_jobs);
}

int nr_queue_check_room(nr_queue *queue, nr_error *error)
{
    pthread_mutex_lock(&queue->lock);
    int status = check_room(queue, error);
    pthread_mutex_unlock(&queue->lock);
    return status;
}

static nr_extension choose_extension(const nr_store *store, const nr_job *job)
{
    nr_extension chosen = nr_extension_of(job->name.text);
    const char *given = nr_web_options_get(&job->options, "extension");
    if (given) {
        snprintf(chosen.text, sizeof chosen.text, "%s", given);
    } else if (!nr_media_type_of(chosen.text)) {
        nr_mapping file = {0};
        nr_map_file(nr_entry_input(store, NR_INCOMING, job->id, &job->name).text, "the input", &file, NULL);
        chosen = file.data && nr_codec_of(file) ? (nr_extension){"png"} : (nr_extension){"mp4"};
        nr_unmap(&file);
    }
    return chosen;
}

int nr_queue_add(nr_queue *queue, nr_id id, const nr_file_name *name, const nr_web_options *options,
                 nr_error *error)
{
    listed_job *added = calloc(1, sizeof *added);
    if (!added)
        return nr_fail_memory(error, "a job");
    nr_job *job = &added->job;
    *job = (nr_job){id, nr_wall_time(), *name, .options = *options};
    job->extension = choose_extension(queue->store, job);
    nr_web_model_hold(queue->model);
    nr_job_write_command(job, &queue->model->choice);
    nr_web_model_release(queue->model);

    pthread_mutex_lock(&queue->lock);
    int status = check_room(queue, error);
    if (status || (status = nr_record_write(queue->store, NR_INCOMING, id, nr_job_record(job), error)) ||
        (status = nr_entry_publish(queue->store, id, NR_JOBS, error)))
        free(added);
    else
        insert(queue, added);
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    return status;
}

/* Looking */

bool nr_queue_is_busy(nr_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool is_busy = first_in_state(queue, NR_RUNNING) || first_in_state(queue, NR_QUEUED);
    pthread_mutex_unlock(&queue->lock);
    return is_busy;
}

cJSON *nr_queue_json(nr_queue *queue)
{
    cJSON *list = cJSON_CreateArray();
    pthread_mutex_lock(&queue->lock);
    const listed_job *each;
    TAILQ_FOREACH (each, &queue->jobs, link)
        cJSON_AddItemToArray(list, nr_job_json(&each->job, queue->store));
    pthread_mutex_unlock(&queue->lock);
    return list;
}

int nr_queue_copy_job(nr_queue *queue, nr_id id, nr_job *copy, nr_error *error)
{
    pthread_mutex_lock(&queue->lock);
    const listed_job *found = find(queue, id, error);
    if (found)
        *copy = found->job;
    pthread_mutex_unlock(&queue->lock);
    return found ? 0 : -ENOENT;
}

/* Changing */

/* It is looked up again after each wait, since another request may have removed it. */
static listed_job *find_stopped(nr_queue *queue, nr_id id, nr_error *error)
{
    listed_job *found;
    while ((found = find(queue, id, error)) && found->job.state == NR_RUNNING) {
        eventfd_write(queue->stop_job, 1);
        pthread_cond_wait(&queue->changed, &queue->lock);
    }
    return found;
}

static int change_state(nr_queue *queue, nr_job *job, nr_job_state state, nr_error *error)
{
    nr_job changed = *job;
    changed.state = state;
    changed.progress.message.message[0] = '\0';
    int status = save(queue, &changed, error);
    if (!status)
        *job = changed;
    pthread_cond_broadcast(&queue->changed);
    return status;
}

int nr_queue_cancel(nr_queue *queue, nr_id id, nr_error *error)
{
    pthread_mutex_lock(&queue->lock);
    listed_job *found = find_stopped(queue, id, error);
    int status = !found ? -ENOENT
                 : found->job.state == NR_DONE || found->job.state == NR_FAILED
                     ? nr_fail(error, -EEXIST, "the job has ended already")
                     : change_state(queue, &found->job, NR_CANCELLED, error);
    pthread_mutex_unlock(&queue->lock);
    return status;
}

int nr_queue_retry(nr_queue *queue, nr_id id, nr_error *error)
{
    pthread_mutex_lock(&queue->lock);
    listed_job *found = find(queue, id, error);
    int status =
        !found ? -ENOENT
        : found->job.state == NR_FAILED || found->job.state == NR_CANCELLED
            ? change_state(queue, &found->job, NR_QUEUED, error)
            : nr_fail(error, -EEXIST, "only a job that has failed or was cancelled can be tried again");
    pthread_mutex_unlock(&queue->lock);
    return status;
}

int nr_queue_remove(nr_queue *queue, nr_id id, nr_error *error)
{
    pthread_mutex_lock(&queue->lock);
    listed_job *found = find_stopped(queue, id, error);
    int status = found ? nr_entry_remove(queue->store, NR_JOBS, id, error) : -ENOENT;
    if (!status) {
        TAILQ_REMOVE(&queue->jobs, found, link);
        free(found);
    }
    pthread_mutex_unlock(&queue->lock);
    return status;
}
