#include "base/mailbox.h"

#include "base/thread.h"

#include <criterion/criterion.h>

enum {
    MANY = 10000
};

/* An item is a counter of how often it has been freed. */
static void count_free(void *item)
{
    ++*(int *)item;
}

Test(mailbox, gives_items_in_the_order_in_which_they_came)
{
    g_autoptr(Mailbox) mailbox = mailbox_new(2, count_free);
    int items[2] = {0};

    cr_assert(mailbox_try_put(mailbox, &items[0]) && mailbox_try_put(mailbox, &items[1]));
    cr_assert_eq(mailbox_peek(mailbox), &items[0]);
    cr_assert_eq(mailbox_take(mailbox), &items[0]);
    cr_assert_eq(mailbox_take(mailbox), &items[1]);
    cr_assert_null(mailbox_peek(mailbox));
    cr_assert_null(mailbox_take(mailbox));
    cr_assert_eq(items[0] + items[1], 0);
}

Test(mailbox, refuses_an_item_while_it_is_full_and_leaves_it_with_the_sender)
{
    Mailbox *mailbox = mailbox_new(1, count_free);
    int first = 0;
    int second = 0;

    cr_assert(mailbox_try_put(mailbox, &first));
    cr_assert_not(mailbox_try_put(mailbox, &second));
    cr_assert_eq(second, 0);
    cr_assert_eq(mailbox_take(mailbox), &first);
    cr_assert(mailbox_try_put(mailbox, &second));
    mailbox_free(mailbox);
    cr_assert_eq(second, 1);
}

Test(mailbox, frees_the_items_that_are_replaced_or_cleared)
{
    g_autoptr(Mailbox) mailbox = mailbox_new(1, count_free);
    int older = 0;
    int newer = 0;

    mailbox_replace(mailbox, &older);
    mailbox_replace(mailbox, &newer);
    cr_assert_eq(older, 1);
    cr_assert_eq(mailbox_peek(mailbox), &newer);
    mailbox_clear(mailbox);
    cr_assert_eq(newer, 1);
    cr_assert_eq(mailbox_count(mailbox), 0);
}

Test(mailbox, stops_waiting_for_room_when_the_sender_is_cancelled)
{
    g_autoptr(Latch) latch = latch_new();
    int first = 0;
    int second = 0;
    Mailbox *mailbox = mailbox_new(1, count_free);

    latch_cancel(latch);
    cr_assert(mailbox_put(mailbox, &first, latch));
    cr_assert_not(mailbox_put(mailbox, &second, latch));
    cr_assert(first == 0 && second == 1);
    mailbox_free(mailbox);
}

typedef struct {
    Mailbox *mailbox;
    Latch *receiver;
    int items[MANY];
} Sender;

static bool send_all(void *context, Latch *latch, GError **error G_GNUC_UNUSED)
{
    Sender *sender = context;

    for (size_t i = 0; i < MANY && mailbox_put(sender->mailbox, &sender->items[i], latch); i++) {
        latch_wake(sender->receiver);
    }
    return true;
}

Test(mailbox, makes_a_fast_sender_wait_and_loses_nothing, .timeout = 60)
{
    g_autoptr(Latch) sending = latch_new();
    g_autoptr(Latch) receiving = latch_new();
    g_autoptr(Mailbox) mailbox = mailbox_new(4, count_free);
    Sender sender = {mailbox, receiving, {0}};
    g_autoptr(Thread) thread = thread_start("sender", send_all, &sender, sending, NULL);

    for (size_t i = 0; i < MANY; i++) {
        while (mailbox_count(mailbox) == 0) {
            cr_assert(latch_wait(receiving, WAIT_FOREVER, NULL));
        }
        cr_assert_leq(mailbox_count(mailbox), 4);
        cr_assert_eq(mailbox_take(mailbox), &sender.items[i]);
    }
}
