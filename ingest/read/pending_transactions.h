/* Debezium's transactions from their first record until they are finished: their changes, and their order.
 *
 * A PendingTransaction is valid until it is removed, or the map is trimmed. */
#pragma once

#include "ingest/read/ordering.h"
#include "ingest/read/spill_queue.h"

typedef struct {
    uint64_t hash;
    uint64_t scn; /* of its commit, once a change has given it */
    int64_t time_us;
    uint64_t first_record;
    uint64_t end_number; /* counts the END records that were read; 0 until its own has come */
    uint64_t end_record;
    FeedPlace place; /* of its END, or until then of its first record */
    uint32_t serial;
    uint32_t expected_count; /* by its END */
    uint32_t change_count;
    uint32_t highest_order;
    uint32_t first_change; /* as in HistoryEntry */
    bool has_begin;
    bool is_contradicted; /* by one of its own records, so it is never given */
    bool is_dropped;      /* its changes are not needed, so no more are kept */
    bool is_leftover;     /* unless its BEGIN or END comes, it is the rest of one that was finished before a restart */
    char id[ID_TEXT_BYTES];
} PendingTransaction;

typedef enum {
    PENDING_BY_ARRIVAL, /* all of them */
    PENDING_BY_END,
    PENDING_UNMARKED, /* those with neither BEGIN nor END, by arrival; not the dropped ones and the leftovers */
    PENDING_BEGUN,    /* those with BEGIN and no END, by that; not the dropped ones */
    PENDING_ORDER_COUNT
} PendingOrder;

typedef struct {
    OrderingContext *context;
    SpillQueue orders[PENDING_ORDER_COUNT];
    uint32_t next_serial;
} PendingTransactions;

void pending_init(PendingTransactions *pending, OrderingContext *context);
void pending_clear(PendingTransactions *pending);

/* The result may be changed. NULL if there is none. */
PendingTransaction *pending_find(PendingTransactions *pending, uint64_t hash);
/* For the current record. It is in PENDING_BY_ARRIVAL. */
PendingTransaction *pending_add(PendingTransactions *pending, uint64_t hash, const Value *id);
/* Also removes the changes that it still has. */
void pending_remove(PendingTransactions *pending, const PendingTransaction *transaction);

/* Puts it last in that order. It leaves the order by itself when it no longer belongs there. */
void pending_enqueue(PendingTransactions *pending, PendingOrder order, const PendingTransaction *transaction);
/* NULL if there is none. `record`, if not NULL, is set to the one at which it was put there. This may trim the map. */
const PendingTransaction *pending_first(PendingTransactions *pending, PendingOrder order, uint64_t *record);

/* The flat change with that total_order, or a cursor that has failed. */
Cursor pending_find_change(PendingTransactions *pending, const PendingTransaction *transaction, uint32_t order);
/* It must not have one with that total_order yet. */
void pending_add_change(PendingTransactions *pending, PendingTransaction *transaction, const FeedEvent *event);
void pending_remove_change(PendingTransactions *pending, PendingTransaction *transaction, uint32_t order);
