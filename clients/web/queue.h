/* The jobs, and the thread that does them one at a time, oldest first. Any thread may call these functions.
 * Each change of state is on the disk before it is reported. */
#pragma once

#include "clients/web/job.h"
#include "clients/web/model.h"

#include <sys/queue.h>

typedef struct nr_queue {
    const nr_store *store;
    nr_web_model *model;
    uint32_t most_jobs;

    pthread_t thread;
    bool has_thread;
    int stop_job; /* an eventfd */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(nr_job_list, nr_listed_job) jobs;
    bool is_closing;
} nr_queue;

/* Reads the stored jobs, and goes on with those that are unfinished. Stop and close it on failure too. */
int nr_queue_open(nr_queue *queue, const nr_store *store, nr_web_model *model, uint32_t most_jobs,
                  nr_error *error);

/* Ends the thread. A job that is running stays queued for the next start. */
void nr_queue_stop(nr_queue *queue);

/* After nr_queue_stop(), and once nothing else uses it. */
void nr_queue_close(nr_queue *queue);

/* Returns -EMLINK if the queue is full. */
int nr_queue_check_room(nr_queue *queue, nr_error *error);

bool nr_queue_is_busy(nr_queue *queue);

/* Takes an entry over from `incoming`, which has its input. */
int nr_queue_add(nr_queue *queue, nr_id id, const nr_file_name *name, const nr_web_options *options,
                 nr_error *error);

cJSON *nr_queue_json(nr_queue *queue);

/* These return -ENOENT if there is no such job, and -EEXIST if its state does not allow it. */
int nr_queue_copy_job(nr_queue *queue, nr_id id, nr_job *copy, nr_error *error);
int nr_queue_cancel(nr_queue *queue, nr_id id, nr_error *error);
int nr_queue_retry(nr_queue *queue, nr_id id, nr_error *error);
int nr_queue_remove(nr_queue *queue, nr_id id, nr_error *error);
