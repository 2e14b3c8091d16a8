/* Hands things from one thread to another, one at a time. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct nr_mailbox {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    void *item;
    bool closed;
} nr_mailbox;

#define NR_EMPTY_MAILBOX ((nr_mailbox){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER})

/* Waits for room. Returns false, and leaves the item with the caller, once the box is closed. */
bool nr_mailbox_put(nr_mailbox *box, void *item);

/* NULL if it is empty and either closed or not waited for. */
void *nr_mailbox_take(nr_mailbox *box, bool wait);

void nr_mailbox_close(nr_mailbox *box);
