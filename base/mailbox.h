/* A bounded queue that carries items from one thread to another, oldest first. It has one sender and one receiver, and
 * either may be the event loop. The sender wakes the receiver itself, after it has put an item in.
 *
 * There are three ways to put an item in, which differ in what happens when the mailbox is full. */
#pragma once

#include "base/latch.h"

typedef struct Mailbox Mailbox;

/* The mailbox owns its items. `free_item` frees those that are never taken. */
Mailbox *mailbox_new(unsigned capacity, GDestroyNotify free_item);
void mailbox_free(Mailbox *mailbox);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mailbox, mailbox_free)

/* Never waits. Returns false if the mailbox is full, and the item then still belongs to the caller. */
MUST_CHECK bool mailbox_try_put(Mailbox *mailbox, void *item);
/* Sleeps on `latch` until there is room, so the event loop must not call it. If the latch is cancelled first, frees the
 * item and returns false. */
bool mailbox_put(Mailbox *mailbox, void *item, Latch *latch);
/* Never waits. Frees all earlier items: use it where only the newest one matters. */
void mailbox_replace(Mailbox *mailbox, void *item);

/* Removes the oldest item, or returns NULL if there is none. Never waits. */
void *mailbox_take(Mailbox *mailbox);
/* The same, but leaves the item in place. Only safe if the sender never replaces or clears. */
void *mailbox_peek(Mailbox *mailbox);
void mailbox_clear(Mailbox *mailbox);
/* Takes no lock. */
unsigned mailbox_count(const Mailbox *mailbox);
