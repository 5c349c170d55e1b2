/* What turns one format's events into whole transactions, and what the formats share for that. No I/O, except through
 * the SpillMap. docs/internals/feeds.md has the invariants. */
#pragma once

#include "ingest/read/feed_transaction.h"
#include "ingest/read/flat_change.h"
#include "ingest/read/history.h"
#include "ingest/read/spill_map.h"

#include <inttypes.h>

/* printf format and arguments for a FeedPlace. */
#define PLACE_FORMAT "%s %s %" PRIu64
#define PLACE_ARGUMENTS(place) (place).stream, (place).unit, (place).number

/* Records are numbered from 1 as they are read. This stands for none, and is higher than all. */
#define NO_RECORD UINT64_MAX

enum {
    ID_TEXT_BYTES = 48
};

/* The reader owns it. */
typedef struct {
    const ConfigFeed *feed;
    const char *who;
    History *history;
    SpillMap *map;
    GString *scratch;
    Pb__OrderingPartition *partition;
    uint64_t skip_hash;
    uint64_t failed_hash;
    bool is_rereading; /* records with `was_read` are still to come; it is up to date during save() */
    /* The record that is being read, or was read last. */
    uint64_t record;
    FeedPlace place;
    bool was_read;
    bool is_record_refused; /* it will be read again, as a new one */
} OrderingContext;

typedef struct Ordering Ordering;

struct Ordering {
    /* The caller adds the record's place to an error. */
    bool (*add)(Ordering *ordering, const FeedEvent *event, GError **error);
    /* Returns false if no transaction is ready. Puts the one that it gives into the history. */
    bool (*next)(Ordering *ordering, FeedTransaction *transaction);
    /* A flat change of that transaction, or a cursor that has failed. Take them all before any other call. */
    Cursor (*next_change)(Ordering *ordering);
    /* The oldest record that would have to be read again after a restart. */
    uint64_t (*first_needed)(Ordering *ordering);
    /* The oldest record that `wait` must not pass: one that is needed, unless its transaction is simply still open. */
    uint64_t (*first_due)(Ordering *ordering);
    /* Sets its parts of the position. `ends_before_start` counts the FEED_END events before the position's start. */
    void (*save)(Ordering *ordering, uint64_t ends_before_start, Pb__FeedPosition *position);
    void (*free)(Ordering *ordering);

    /* The rest are NULL if a format's records always come in order. */

    /* Whether something waits for reach_end(). */
    bool (*awaits_end)(Ordering *ordering);
    /* All that the feed held when that record had been read has now been read. */
    void (*reach_end)(Ordering *ordering, uint64_t record);
    /* The same for all that it held some seconds later, so what the records up to that one still lack is a gap. */
    bool (*check_overdue)(Ordering *ordering, uint64_t record, bool *has_skipped, GError **error);
};

/* Takes what is left of the changes of the transaction that next() has given. */
void ordering_drop_changes(Ordering *ordering);

/* Of both. Never 0. It is stored in the copy. */
uint64_t ordering_hash(const Value *id, uint64_t number);
/* Keeps the start of a transaction's ID, for messages. */
void ordering_copy_id(char text[ID_TEXT_BYTES], const Value *id);
/* The change, with the place of the current record, after `header`. Valid until the next call. */
Cursor ordering_flatten(OrderingContext *context, Cursor header, const FeedEvent *event);

/* Whether the copy was filled after this SCN. False for 0. */
bool ordering_is_in_fill(const OrderingContext *context, uint64_t commit_scn);
/* The same, or the transactions that committed at this SCN were finished and have left the history. */
bool ordering_is_old(const OrderingContext *context, uint64_t commit_scn);
/* For a transaction that is not in the history: whether it may have been there. */
bool ordering_may_be_forgotten(const OrderingContext *context, uint64_t scn);

/* Puts a transaction that is not given into the history, which then drops its records that are still to come. */
void ordering_remember_dropped(OrderingContext *context, uint64_t hash, uint64_t scn);

/* Fails if the current record is from another Kafka partition than those that were checked before. */
MUST_CHECK bool ordering_check_partition(OrderingContext *context, GError **error);
/* Call with `*error` set to why what has that hash cannot be applied. If the operator has skipped it, this logs and
 * clears the error. */
MUST_CHECK bool ordering_is_skipped(OrderingContext *context, uint64_t hash, GError **error);
/* The same for a transaction that is not whole. Adds the ways on to the error. */
MUST_CHECK bool ordering_skips_gap(OrderingContext *context, uint64_t hash, GError **error);
