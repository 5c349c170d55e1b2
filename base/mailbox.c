#include "base/mailbox.h"

#include <stdatomic.h>

struct Mailbox {
    unsigned capacity;
    GDestroyNotify free_item;
    atomic_uint count; /* so that looking into an empty mailbox needs no lock */
    GMutex lock;       /* guards the rest */
    GQueue items;
    Latch *waiting_sender;
};

Mailbox *mailbox_new(unsigned capacity, GDestroyNotify free_item)
{
    Mailbox *mailbox = g_new(Mailbox, 1);

    *mailbox = (Mailbox){.capacity = capacity, .free_item = free_item};
    g_mutex_init(&mailbox->lock);
    return mailbox;
}

void mailbox_free(Mailbox *mailbox)
{
    g_queue_clear_full(&mailbox->items, mailbox->free_item);
    g_mutex_clear(&mailbox->lock);
    g_free(mailbox);
}

/* With the lock held. */
static void note_change(Mailbox *mailbox)
{
    mailbox->count = mailbox->items.length;
    if (mailbox->waiting_sender != NULL) {
        latch_wake(mailbox->waiting_sender);
    }
}

bool mailbox_try_put(Mailbox *mailbox, void *item)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&mailbox->lock);

    if (mailbox->items.length >= mailbox->capacity) {
        return false;
    }
    g_queue_push_tail(&mailbox->items, item);
    mailbox->count = mailbox->items.length;
    return true;
}

static void set_waiting_sender(Mailbox *mailbox, Latch *latch)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&mailbox->lock);
    mailbox->waiting_sender = latch;
}

bool mailbox_put(Mailbox *mailbox, void *item, Latch *latch)
{
    if (mailbox_try_put(mailbox, item)) {
        return true;
    }
    bool is_put = false;
    set_waiting_sender(mailbox, latch);
    do {
        is_put = mailbox_try_put(mailbox, item);
    } while (!is_put && latch_wait(latch, WAIT_FOREVER, NULL));
    set_waiting_sender(mailbox, NULL);
    if (!is_put) {
        mailbox->free_item(item);
    }
    return is_put;
}

void mailbox_replace(Mailbox *mailbox, void *item)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&mailbox->lock);

    g_queue_clear_full(&mailbox->items, mailbox->free_item);
    g_queue_push_tail(&mailbox->items, item);
    note_change(mailbox);
}

void *mailbox_take(Mailbox *mailbox)
{
    if (mailbox->count == 0) {
        return NULL;
    }
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&mailbox->lock);
    void *item = g_queue_pop_head(&mailbox->items);
    note_change(mailbox);
    return item;
}

void *mailbox_peek(Mailbox *mailbox)
{
    if (mailbox->count == 0) {
        return NULL;
    }
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&mailbox->lock);
    return g_queue_peek_head(&mailbox->items);
}

void mailbox_clear(Mailbox *mailbox)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&mailbox->lock);

    g_queue_clear_full(&mailbox->items, mailbox->free_item);
    note_change(mailbox);
}

unsigned mailbox_count(const Mailbox *mailbox)
{
    return mailbox->count;
}
