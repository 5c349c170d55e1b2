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

/* Call it with the lock held, after items were removed. */
static void note_room(Mailbox *mailbox)
{
    mailbox->count = mailbox->items.length;
    if (mailbox->waiting_sender != NULL) {
        latch_wake(mailbox->waiting_sender);
    }
}

/* If the mailbox is full, `sender` is woken once it has room. That may be NULL. */
static bool offer(Mailbox *mailbox, void *item, Latch *sender)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&mailbox->lock);
    const bool has_room = mailbox->items.length < mailbox->capacity;

    if (has_room) {
        g_queue_push_tail(&mailbox->items, item);
        mailbox->count = mailbox->items.length;
    }
    mailbox->waiting_sender = has_room ? NULL : sender;
    return has_room;
}

bool mailbox_try_put(Mailbox *mailbox, void *item)
{
    return offer(mailbox, item, NULL);
}

bool mailbox_put(Mailbox *mailbox, void *item, Latch *latch)
{
    for (bool may_wait = true; !offer(mailbox, item, may_wait ? latch : NULL);) {
        if (!may_wait) {
            mailbox->free_item(item);
            return false;
        }
        may_wait = latch_wait(latch, WAIT_FOREVER, NULL);
    }
    return true;
}

void mailbox_replace(Mailbox *mailbox, void *item)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&mailbox->lock);

    g_queue_clear_full(&mailbox->items, mailbox->free_item);
    g_queue_push_tail(&mailbox->items, item);
    note_room(mailbox);
}

void *mailbox_take(Mailbox *mailbox)
{
    if (mailbox->count == 0) {
        return NULL;
    }
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&mailbox->lock);
    void *item = g_queue_pop_head(&mailbox->items);
    note_room(mailbox);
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
    note_room(mailbox);
}

unsigned mailbox_count(const Mailbox *mailbox)
{
    return mailbox->count;
}
