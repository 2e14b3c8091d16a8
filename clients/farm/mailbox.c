#include "clients/farm/mailbox.h"

bool nr_mailbox_put(nr_mailbox *box, void *item)
{
    pthread_mutex_lock(&box->lock);
    while (box->item && !box->closed)
        pthread_cond_wait(&box->changed, &box->lock);
    bool is_open = !box->closed;
    if (is_open)
        box->item = item;
    pthread_cond_broadcast(&box->changed);
    pthread_mutex_unlock(&box->lock);
    return is_open;
}

void *nr_mailbox_take(nr_mailbox *box, bool wait)
{
    pthread_mutex_lock(&box->lock);
    while (wait && !box->item && !box->closed)
        pthread_cond_wait(&box->changed, &box->lock);
    void *item = box->item;
    box->item = NULL;
    pthread_cond_broadcast(&box->changed);
    pthread_mutex_unlock(&box->lock);
    return item;
}

void nr_mailbox_close(nr_mailbox *box)
{
    pthread_mutex_lock(&box->lock);
    box->closed = true;
    pthread_cond_broadcast(&box->changed);
    pthread_mutex_unlock(&box->lock);
}
