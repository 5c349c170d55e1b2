#include "ingest/read/pending_transactions.h"

enum {
    /* A total_order can be billions too high. It is better to leave such a change in the map than to look for it. */
    MAX_SOUGHT_CHANGES = 1 << 22
};

typedef struct {
    uint64_t hash;
    uint64_t record;
    uint64_t serial; /* a later transaction may have the same hash */
} PendingReference;

void pending_init(PendingTransactions *pending, OrderingContext *context)
{
    *pending = (PendingTransactions){.context = context};
    for (size_t i = 0; i < PENDING_ORDER_COUNT; i++) {
        spill_queue_init(&pending->orders[i], context->map);
    }
}

void pending_clear(PendingTransactions *pending)
{
    for (size_t i = 0; i < PENDING_ORDER_COUNT; i++) {
        spill_queue_clear(&pending->orders[i]);
    }
}

PendingTransaction *pending_find(PendingTransactions *pending, uint64_t hash)
{
    return spill_map_edit(pending->context->map, spill_key_of_transaction(hash));
}

PendingTransaction *pending_add(PendingTransactions *pending, uint64_t hash, const Value *id)
{
    const OrderingContext *context = pending->context;
    PendingTransaction added = {
        .hash = hash, .first_record = context->record, .place = context->place, .serial = pending->next_serial++};

    ordering_copy_id(added.id, id);
    pending_enqueue(pending, PENDING_BY_ARRIVAL, &added);
    return spill_map_add(context->map, spill_key_of_transaction(hash), cursor_over(&added, sizeof added));
}

void pending_remove(PendingTransactions *pending, const PendingTransaction *transaction)
{
    PendingTransaction removed = *transaction;

    spill_map_remove(pending->context->map, spill_key_of_transaction(removed.hash));
    for (uint32_t order = 1, missing = 0; removed.change_count > 0 && missing < MAX_SOUGHT_CHANGES; order++) {
        if (pending_find_change(pending, &removed, order).failed) {
            missing++;
        } else {
            pending_remove_change(pending, &removed, order);
        }
    }
}

void pending_enqueue(PendingTransactions *pending, PendingOrder order, const PendingTransaction *transaction)
{
    const PendingReference reference = {transaction->hash, pending->context->record, transaction->serial};

    spill_queue_push(&pending->orders[order], &reference, sizeof reference);
}

static bool belongs(const PendingTransaction *transaction, PendingOrder order)
{
    const bool awaits_end = transaction->end_number == 0 && !transaction->is_dropped;

    switch (order) {
    case PENDING_UNMARKED:
        return awaits_end && !transaction->has_begin;
    case PENDING_BEGUN:
        return awaits_end;
    default:
        return true;
    }
}

const PendingTransaction *pending_first(PendingTransactions *pending, PendingOrder order, uint64_t *record)
{
    SpillMap *map = pending->context->map;
    PendingReference first;

    while (spill_queue_peek_into(&pending->orders[order], &first, sizeof first)) {
        const PendingTransaction *transaction = spill_map_find(map, spill_key_of_transaction(first.hash), NULL);
        if (transaction != NULL && transaction->serial == first.serial && belongs(transaction, order)) {
            if (record != NULL) {
                *record = first.record;
            }
            return transaction;
        }
        spill_queue_pop(&pending->orders[order]);
        spill_map_trim(map);
    }
    return NULL;
}

Cursor pending_find_change(PendingTransactions *pending, const PendingTransaction *transaction, uint32_t order)
{
    size_t length = 0;
    const void *change = NULL;

    if (order <= transaction->highest_order) {
        change = spill_map_find(pending->context->map, spill_key_of_change(transaction->serial, order), &length);
    }
    return change != NULL ? cursor_over(change, length) : (Cursor){.failed = true};
}

void pending_add_change(PendingTransactions *pending, PendingTransaction *transaction, const FeedEvent *event)
{
    const uint32_t order = (uint32_t)event->order;

    spill_map_add(pending->context->map, spill_key_of_change(transaction->serial, order),
                  ordering_flatten(pending->context, cursor_over(NULL, 0), event));
    transaction->change_count++;
    transaction->highest_order = MAX(transaction->highest_order, order);
    if (order == 1) {
        transaction->first_change = (uint32_t)flat_change_hash(event);
    }
}

void pending_remove_change(PendingTransactions *pending, PendingTransaction *transaction, uint32_t order)
{
    spill_map_remove(pending->context->map, spill_key_of_change(transaction->serial, order));
    transaction->change_count--;
}
