#include "ingest/read/debezium_ordering.h"

#include "ingest/read/pending_transactions.h"
#include "ingest/read/single_changes.h"
#include "proto/message.h"

typedef struct {
    Ordering base;
    OrderingContext *context;
    PendingTransactions pending;
    SingleChanges *singles;
    GArray *values;
    uint64_t end_count;     /* of the END records that have been read */
    uint64_t finished_ends; /* this many at the start were dealt with before a restart */
    uint64_t saved_ends;    /* the same, as save() last found it */
    uint64_t last_old_end;  /* the end_number of the last transaction that is known to be old */
    uint64_t last_end_record;
    uint64_t reached_record; /* of reach_end() */
    bool has_marks;
    bool had_unmarked; /* before the restart */
    /* What is being given: a transaction that is no longer pending, or a single change. */
    PendingTransaction given;
    uint32_t given_order;
    Cursor single;
} DebeziumOrdering;

/* Call with `*error` set. `transaction` is NULL if it has been finished. */
static bool skips_contradiction(DebeziumOrdering *self, uint64_t hash, PendingTransaction *transaction, GError **error)
{
    error_hint(error, "the connector can count a transaction's changes wrongly if it restarts or takes an incremental "
                      "snapshot while it sends them");
    const bool is_skipped = ordering_skips_gap(self->context, hash, error);

    if (transaction != NULL) {
        transaction->is_dropped |= is_skipped;
        transaction->is_contradicted = true;
    }
    return is_skipped;
}

static bool check_count(DebeziumOrdering *self, PendingTransaction *transaction, GError **error)
{
    if (transaction->end_number == 0 || transaction->is_dropped ||
        transaction->highest_order <= transaction->expected_count) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "transaction %s has a change with total_order %u, but its END has event_count %u",
              transaction->id, transaction->highest_order, transaction->expected_count);
    return skips_contradiction(self, transaction->hash, transaction, error);
}

static void note_if_old(DebeziumOrdering *self, PendingTransaction *transaction)
{
    if (ordering_is_old(self->context, transaction->scn)) {
        transaction->is_dropped = true;
        self->last_old_end = MAX(self->last_old_end, transaction->end_number);
    }
}

static void add_begin(DebeziumOrdering *self, const FeedEvent *event, uint64_t hash)
{
    PendingTransaction *transaction = pending_find(&self->pending, hash);

    if (transaction == NULL && history_find(self->context->history, hash) == NULL) {
        transaction = pending_add(&self->pending, hash, &event->transaction);
    }
    if (transaction != NULL && !transaction->has_begin) {
        transaction->has_begin = true;
        pending_enqueue(&self->pending, PENDING_BEGUN, transaction);
    }
}

static bool add_end(DebeziumOrdering *self, const FeedEvent *event, uint64_t hash, GError **error)
{
    const OrderingContext *context = self->context;
    PendingTransaction *transaction = pending_find(&self->pending, hash);
    const HistoryEntry *known = history_find(context->history, hash);

    self->last_end_record = context->record;
    self->finished_ends = context->was_read ? self->finished_ends : 0;
    if (++self->end_count <= self->finished_ends) {
        if (transaction != NULL && known == NULL) {
            pending_remove(&self->pending, transaction);
        }
        return true;
    }
    if (transaction == NULL && known != NULL && event->change_count <= known->change_count) {
        return true;
    }
    if (transaction == NULL) {
        transaction = pending_add(&self->pending, hash, &event->transaction);
    }
    if (transaction->end_number == 0) {
        transaction->end_number = self->end_count;
        transaction->end_record = context->record;
        transaction->place = context->place;
        transaction->time_us = transaction->time_us != 0 ? transaction->time_us : event->time_us;
        pending_enqueue(&self->pending, PENDING_BY_END, transaction);
        note_if_old(self, transaction);
    }
    /* A connector that restarts ends the transaction of its stored offset again, with the count at that offset. */
    transaction->expected_count = MAX(transaction->expected_count, (uint32_t)event->change_count);
    return check_count(self, transaction, error);
}

static bool fail_on_other_change(DebeziumOrdering *self, const FeedEvent *event, uint64_t hash,
                                 PendingTransaction *transaction, GError **error)
{
    error_set(error, ERROR_PROBLEM, "transaction %.*s has two different changes with total_order %" PRIu64,
              (int)event->transaction.length, event->transaction.text, event->order);
    return skips_contradiction(self, hash, transaction, error);
}

/* A change of a transaction that is finished must have been applied with it. */
static bool check_repeat(DebeziumOrdering *self, const FeedEvent *event, const HistoryEntry *known, GError **error)
{
    if (known->change_count == HISTORY_UNCOUNTED || event->scn < known->scn ||
        ordering_is_in_fill(self->context, event->scn)) {
        return true;
    }
    if (event->order > known->change_count) {
        error_set(error, ERROR_PROBLEM,
                  "transaction %.*s has a change with total_order %" PRIu64 ", but was applied with event_count %u",
                  (int)event->transaction.length, event->transaction.text, event->order, known->change_count);
        return skips_contradiction(self, known->hash, NULL, error);
    }
    return event->order != 1 || (uint32_t)flat_change_hash(event) == known->first_change ||
           fail_on_other_change(self, event, known->hash, NULL, error);
}

static bool keep_change(DebeziumOrdering *self, PendingTransaction *transaction, const FeedEvent *event, GError **error)
{
    const Cursor earlier = pending_find_change(&self->pending, transaction, (uint32_t)event->order);
    FeedEvent kept;
    FeedPlace place;

    if (event->scn != transaction->scn) {
        error_set(error, ERROR_PROBLEM, "transaction %s has changes with commit_scn %" PRIu64 " and %" PRIu64,
                  transaction->id, transaction->scn, event->scn);
        return skips_contradiction(self, transaction->hash, transaction, error);
    }
    if (earlier.failed) {
        pending_add_change(&self->pending, transaction, event);
        transaction->time_us = event->time_us != 0 ? event->time_us : transaction->time_us;
        return check_count(self, transaction, error);
    }
    flat_change_read(earlier, self->values, &kept, &place);
    return flat_change_hash(&kept) == flat_change_hash(event) ||
           fail_on_other_change(self, event, transaction->hash, transaction, error);
}

static bool add_change(DebeziumOrdering *self, const FeedEvent *event, uint64_t hash, GError **error)
{
    const OrderingContext *context = self->context;
    const HistoryEntry *known = history_find(context->history, hash);

    if (event->scn == 0 && context->feed->after_scn != 0) {
        error_set(error, ERROR_PROBLEM, "feed.after_scn is set, but the change has no source.commit_scn");
        return error_hint(error,
                          "set database.connection.adapter=logminer in the connector, and keep the field source");
    }
    /* An ID with a later SCN is another transaction. */
    if (known != NULL && (event->scn <= known->scn || (known->scn == 0 && known->change_count == HISTORY_UNCOUNTED))) {
        return check_repeat(self, event, known, error);
    }
    PendingTransaction *transaction = pending_find(&self->pending, hash);
    if (transaction == NULL) {
        transaction = pending_add(&self->pending, hash, &event->transaction);
        transaction->is_leftover = context->was_read && !self->had_unmarked;
        if (!transaction->is_leftover) {
            pending_enqueue(&self->pending, PENDING_UNMARKED, transaction);
        }
    }
    if (transaction->scn == 0 && transaction->change_count == 0) {
        transaction->scn = event->scn;
        note_if_old(self, transaction);
    }
    return (transaction->is_dropped && event->scn == transaction->scn) || keep_change(self, transaction, event, error);
}

static bool add(Ordering *ordering, const FeedEvent *event, GError **error)
{
    DebeziumOrdering *self = (DebeziumOrdering *)ordering;

    if (event->kind == FEED_SNAPSHOT_ROW || event->kind == FEED_DDL) {
        single_changes_add(self->singles, event);
        return true;
    }
    const uint64_t hash = ordering_hash(&event->transaction, 0);
    const bool is_mark = event->kind == FEED_BEGIN || event->kind == FEED_END;
    if (event->change_count >= HISTORY_UNCOUNTED || event->order >= HISTORY_UNCOUNTED ||
        (!is_mark && event->order == 0)) {
        return error_set(error, ERROR_PROBLEM, "total_order or event_count is not between 1 and %u",
                         HISTORY_UNCOUNTED - 1);
    }
    if (!is_mark) {
        return add_change(self, event, hash, error);
    }
    self->has_marks = true;
    if (event->kind == FEED_BEGIN) {
        add_begin(self, event, hash);
        return true;
    }
    return ordering_check_partition(self->context, error) && add_end(self, event, hash, error);
}

static void drop(DebeziumOrdering *self, const PendingTransaction *transaction)
{
    if (transaction->is_dropped || transaction->end_number != 0) {
        ordering_remember_dropped(self->context, transaction->hash, transaction->scn);
    }
    pending_remove(&self->pending, transaction);
}

/* A transaction whose END should have come before that of `ended`, or NULL. */
static const PendingTransaction *find_overtaken(DebeziumOrdering *self, const PendingTransaction *ended)
{
    uint64_t begin_record = 0;
    const PendingTransaction *other = pending_first(&self->pending, PENDING_BEGUN, &begin_record);

    if (other != NULL && begin_record <= ended->end_record && (other->scn <= ended->scn || ended->scn == 0)) {
        return other;
    }
    other = pending_first(&self->pending, PENDING_UNMARKED, NULL);
    return other != NULL && other->scn != 0 && other->scn < ended->scn ? other : NULL;
}

/* Copies the first transaction that has ended, if it can be given. Drops those that are not needed. */
static bool find_ready(DebeziumOrdering *self, PendingTransaction *ready)
{
    for (const PendingTransaction *first; (first = pending_first(&self->pending, PENDING_BY_END, NULL)) != NULL;) {
        /* One that ended before an old one is old too, though none of its changes is there to say so. */
        const bool is_old =
            first->scn == 0 && first->end_number < self->last_old_end && self->context->feed->after_scn != 0;
        if (!first->is_dropped && !is_old && (first->expected_count > 0 || first->change_count > 0)) {
            *ready = *first;
            return ready->change_count == ready->expected_count && !ready->is_contradicted &&
                   find_overtaken(self, ready) == NULL;
        }
        drop(self, first);
    }
    return false;
}

static bool next(Ordering *ordering, FeedTransaction *transaction)
{
    DebeziumOrdering *self = (DebeziumOrdering *)ordering;
    PendingTransaction ready;

    /* Only this takes out of the orders what no longer belongs there. */
    pending_first(&self->pending, PENDING_BEGUN, NULL);
    pending_first(&self->pending, PENDING_UNMARKED, NULL);
    self->single = single_changes_next_row(self->singles, transaction);
    if (!self->single.failed) {
        return true;
    }
    if (!find_ready(self, &ready)) {
        if (self->pending.orders[PENDING_BY_END].length == 0) {
            self->single = single_changes_next_ddl(self->singles, 0, self->reached_record, transaction);
        }
        return !self->single.failed;
    }
    self->single = single_changes_next_ddl(self->singles, ready.scn, ready.end_record, transaction);
    if (self->single.failed) {
        *transaction = (FeedTransaction){ready.hash, ready.scn, ready.time_us,
                                         ordering_may_be_forgotten(self->context, ready.scn)};
        history_add(self->context->history,
                    (HistoryEntry){ready.hash, ready.scn, ready.expected_count, ready.first_change});
        self->given = ready;
        self->given_order = 0;
        /* Its changes stay until they have been given. */
        ready.change_count = 0;
        pending_remove(&self->pending, &ready);
    }
    return true;
}

static Cursor next_change(Ordering *ordering)
{
    DebeziumOrdering *self = (DebeziumOrdering *)ordering;
    const Cursor single = self->single;

    self->single.failed = true;
    if (self->given.change_count > 0 && self->given_order > 0) {
        pending_remove_change(&self->pending, &self->given, self->given_order);
    }
    return self->given.change_count > 0 ? pending_find_change(&self->pending, &self->given, ++self->given_order)
                                        : single;
}

static uint64_t first_record(DebeziumOrdering *self, PendingOrder order, uint64_t other_record)
{
    uint64_t record = NO_RECORD;

    pending_first(&self->pending, order, &record);
    return MIN(record, other_record);
}

static uint64_t first_needed(Ordering *ordering)
{
    DebeziumOrdering *self = (DebeziumOrdering *)ordering;

    return first_record(self, PENDING_BY_ARRIVAL, single_changes_first_record(self->singles));
}

static uint64_t first_due(Ordering *ordering)
{
    DebeziumOrdering *self = (DebeziumOrdering *)ordering;
    const uint64_t single = single_changes_first_record(self->singles);

    return first_record(self, PENDING_BY_END, first_record(self, PENDING_UNMARKED, single));
}

static bool awaits_end(Ordering *ordering)
{
    const DebeziumOrdering *self = (DebeziumOrdering *)ordering;

    return single_changes_last_ddl_record(self->singles) > self->reached_record;
}

static void reach_end(Ordering *ordering, uint64_t record)
{
    ((DebeziumOrdering *)ordering)->reached_record = record;
}

static void describe_gap(const DebeziumOrdering *self, const PendingTransaction *transaction, GError **error)
{
    if (transaction->end_number != 0) {
        error_set(
            error, ERROR_PROBLEM,
            "the feed has a gap: the END of transaction %s has event_count %u, but the feed has %u of its changes",
            transaction->id, transaction->expected_count, transaction->change_count);
        error_hint(error,
                   "the feed must have the topic of every table that the connector captures, also of tables that "
                   "the copy does not need");
        error_hint(error, "records can also be removed by a topic's retention or compaction, or by a filter after the "
                          "connector; check skipped.operations too");
    } else if (transaction->has_begin) {
        error_set(error, ERROR_PROBLEM, "the feed has a gap: transaction %s has no END, but a later one has",
                  transaction->id);
    } else {
        error_set(error, ERROR_PROBLEM, "%stransaction %s has changes, but no BEGIN or END",
                  self->has_marks ? "the feed has a gap: " : "", transaction->id);
        error_hint(error, "the feed must have the topic PREFIX.transaction, which the connector writes with "
                          "provide.transaction.metadata=true");
    }
    error_prefix(error, PLACE_FORMAT ": ", PLACE_ARGUMENTS(transaction->place));
}

/* The transaction that holds up the records up to that one, or NULL. */
static const PendingTransaction *find_overdue(DebeziumOrdering *self, uint64_t record)
{
    const PendingTransaction *first = pending_first(&self->pending, PENDING_BY_END, NULL);

    if (first != NULL && first->end_record <= record) {
        const PendingTransaction ended = *first;
        return ended.change_count < ended.expected_count ? first : find_overtaken(self, &ended);
    }
    first = pending_first(&self->pending, PENDING_UNMARKED, NULL);
    return first != NULL && first->first_record <= record ? first : NULL;
}

/* Drops those that are not needed and whose END will not come, so that the position can move on. */
static void drop_unended(DebeziumOrdering *self, uint64_t record)
{
    const PendingTransaction *first;

    while ((first = pending_first(&self->pending, PENDING_BY_ARRIVAL, NULL)) != NULL && first->end_number == 0 &&
           first->first_record <= record &&
           (first->has_begin ? first->is_dropped && first->first_record < self->last_end_record
                             : first->is_dropped || first->is_leftover)) {
        drop(self, first);
    }
}

static bool check_overdue(Ordering *ordering, uint64_t record, bool *has_skipped, GError **error)
{
    DebeziumOrdering *self = (DebeziumOrdering *)ordering;
    const PendingTransaction *overdue = find_overdue(self, record);

    if (overdue != NULL) {
        describe_gap(self, overdue, error);
        if (!ordering_skips_gap(self->context, overdue->hash, error)) {
            return false;
        }
        PendingTransaction skipped = *overdue;
        skipped.is_dropped = true;
        drop(self, &skipped);
        *has_skipped = true;
    }
    drop_unended(self, record);
    return true;
}

static void save(Ordering *ordering, uint64_t ends_before_start, Pb__FeedPosition *position)
{
    DebeziumOrdering *self = (DebeziumOrdering *)ordering;
    const PendingTransaction *first = pending_first(&self->pending, PENDING_BY_END, NULL);
    const uint64_t finished = first != NULL ? first->end_number - 1 : MAX(self->end_count, self->finished_ends);
    const bool has_unmarked = pending_first(&self->pending, PENDING_UNMARKED, NULL) != NULL;
    const bool is_known = spill_map_check(self->context->map, NULL);

    self->saved_ends = is_known ? finished : self->saved_ends;
    position->debezium = MESSAGE_NEW(debezium_position);
    position->debezium->finished_ends = self->saved_ends - MIN(self->saved_ends, ends_before_start);
    position->debezium->has_marks = self->has_marks;
    position->debezium->has_unmarked = has_unmarked || !is_known || (self->had_unmarked && self->context->is_rereading);
    position->snapshot = single_changes_save(self->singles);
}

static void free_ordering(Ordering *ordering)
{
    DebeziumOrdering *self = (DebeziumOrdering *)ordering;

    pending_clear(&self->pending);
    single_changes_free(self->singles);
    g_array_unref(self->values);
    g_free(self);
}

Ordering *debezium_ordering_new(OrderingContext *context, const Pb__FeedPosition *position)
{
    DebeziumOrdering *self = g_new0(DebeziumOrdering, 1);

    self->base = (Ordering){add,  next,          next_change, first_needed, first_due,
                            save, free_ordering, awaits_end,  reach_end,    check_overdue};
    self->context = context;
    pending_init(&self->pending, context);
    self->singles = single_changes_new(context, position->snapshot);
    self->values = g_array_new(FALSE, FALSE, sizeof(Value));
    self->single.failed = true;
    if (position->debezium != NULL) {
        self->finished_ends = self->saved_ends = position->debezium->finished_ends;
        self->has_marks = position->debezium->has_marks;
        self->had_unmarked = position->debezium->has_unmarked;
    }
    return &self->base;
}
