#include "ingest/read/serial_ordering.h"

#include "ingest/read/spill_queue.h"
#include "proto/message.h"

enum {
    MAX_HASHES_AT_ONE_ORDER = 1 << 16
};

/* What a record says about its place in the feed. */
typedef struct {
    uint64_t id; /* a hash of the transaction's ID and `scn`; 0 if the feed has no IDs */
    uint64_t scn;
    uint64_t order_high;
    uint64_t order;
} SerialMark;

typedef struct {
    FeedTransaction transaction;
    SerialMark first;
    SerialMark last;
    uint64_t commit_scn;
    uint64_t least_scn;
    uint64_t first_record;
    uint64_t change_count;
    bool is_dropped;   /* its changes are not given */
    bool is_abandoned; /* nor does it count as finished */
} SerialTransaction;

typedef struct {
    Ordering base;
    OrderingContext *context;
    bool is_goldengate;
    uint64_t fill_scn; /* a transaction that may have committed at or before it needs its commit's SCN */
    /* Transactions that are no longer open. Each that has ended is also a key in the map. */
    SpillQueue closed;
    SpillQueue changes; /* of those, and of the open one */
    uint64_t changes_left;
    SerialMark last_end;
    SerialMark finished_end; /* the same, but not of a transaction in `closed` */

    bool is_open;
    SerialTransaction open;
    char open_id[ID_TEXT_BYTES];
    FeedPlace open_place;
    GError *gap; /* in the open transaction, which does not matter if that turns out to be old */
    /* The hashes of its changes at the order of `open.last`: nearly always one. */
    uint64_t last_hash;
    GHashTable *more_hashes;
} SerialOrdering;

static int compare_order(const SerialMark *left, const SerialMark *right)
{
    if (left->order_high != right->order_high) {
        return left->order_high < right->order_high ? -1 : 1;
    }
    return (left->order > right->order) - (left->order < right->order);
}

static uint64_t hash_numbers(uint64_t first, uint64_t second, uint64_t seed)
{
    const uint64_t words[] = {GUINT64_TO_BE(first), GUINT64_TO_BE(second)};

    return ordering_hash(&(Value){(const char *)words, sizeof words, VALUE_TEXT}, seed);
}

/* The hash of the transaction, if this is its first record. */
static uint64_t identify(const SerialOrdering *self, const FeedEvent *event, const SerialMark *mark)
{
    if (mark->id == 0) {
        return hash_numbers(mark->order_high, mark->order, mark->scn ^ (uint64_t)event->time_us);
    }
    /* OpenLogReplicator splits a transaction that exceeds max-message-mb into several with the same xid. */
    const bool is_later_part = !self->is_goldengate && event->kind == FEED_BEGIN && mark->id == self->last_end.id &&
                               mark->order == self->last_end.order + 1;
    return is_later_part ? hash_numbers(0, mark->order, mark->id) : mark->id;
}

static bool has_ended(const SerialOrdering *self, uint64_t hash)
{
    return history_find(self->context->history, hash) != NULL ||
           (self->closed.length > 0 && spill_map_find(self->context->map, spill_key_of_transaction(hash), NULL));
}

static void close_open(SerialOrdering *self)
{
    spill_queue_push(&self->closed, &self->open, sizeof self->open);
    g_clear_error(&self->gap);
    self->is_open = false;
}

static void abandon_open(SerialOrdering *self)
{
    self->open.is_dropped = true;
    self->open.is_abandoned = true;
    close_open(self);
}

static void advance(SerialOrdering *self, const SerialMark *mark)
{
    self->open.last = *mark;
    self->last_hash = 0;
    if (g_hash_table_size(self->more_hashes) > 0) {
        g_hash_table_remove_all(self->more_hashes);
    }
}

static void open_transaction(SerialOrdering *self, const FeedEvent *event, const SerialMark *mark, uint64_t hash)
{
    self->is_open = true;
    self->open = (SerialTransaction){
        .transaction = {.hash = hash, .scn = mark->scn}, .first = *mark, .first_record = self->context->record};
    ordering_copy_id(self->open_id, &event->transaction);
    self->open_place = self->context->place;
    advance(self, mark);
}

/* "transaction 10.5.984", in a buffer that the caller frees. */
static char *describe_open(const SerialOrdering *self)
{
    return self->open_id[0] != '\0' ? g_strdup_printf("transaction %s", self->open_id) : g_strdup("a transaction");
}

static void hint_at_marks(const SerialOrdering *self, GError **error)
{
    if (self->is_goldengate) {
        error_hint(error, "the feed must have every record of a transaction, or the token txind is wrong: filter "
                          "tables in the Extract that writes the trail, not after it");
    } else {
        error_hint(error, "if the feed never has begin and commit, set \"message\": 0 in OpenLogReplicator's format");
    }
}

static void note_missing_begin(SerialOrdering *self)
{
    g_autofree char *name = describe_open(self);

    g_clear_error(&self->gap);
    error_set(&self->gap, ERROR_PROBLEM, "the feed has a gap: the begin of %s is missing", name);
    hint_at_marks(self, &self->gap);
}

/* `self->gap` has been set. OpenLogReplicator may give the commit's SCN only at the end, so c_scn stands in for it. */
static bool judge_gap(SerialOrdering *self, GError **error)
{
    SerialTransaction *open = &self->open;

    open->is_dropped = true;
    if (ordering_is_old(self->context, open->commit_scn != 0 ? open->commit_scn : open->first.scn)) {
        return true;
    }
    return ordering_skips_gap(self->context, open->transaction.hash, &self->gap) || error_pass(error, &self->gap);
}

/* Another transaction has begun. */
static bool interrupt_open(SerialOrdering *self, GError **error)
{
    if (!self->open.is_dropped) {
        g_autofree char *name = describe_open(self);
        error_set(&self->gap, ERROR_PROBLEM,
                  "the feed has a gap: %s, which begins at " PLACE_FORMAT ", has not ended before the next one", name,
                  PLACE_ARGUMENTS(self->open_place));
        hint_at_marks(self, &self->gap);
        if (!judge_gap(self, error)) {
            return false;
        }
    }
    abandon_open(self);
    return true;
}

static bool end_open(SerialOrdering *self, const FeedEvent *event, GError **error)
{
    SerialTransaction *open = &self->open;
    FeedTransaction *transaction = &open->transaction;

    /* The parser took its first change for a whole transaction. It stays open, so that a restart reads that again. */
    if (event->lacks_begin) {
        note_missing_begin(self);
        return judge_gap(self, error);
    }
    if (self->fill_scn != 0 && open->commit_scn == 0 && open->least_scn <= self->fill_scn) {
        error_set(error, ERROR_PROBLEM, "after_scn is set, but the transaction has no commit SCN");
        return error_hint(error, self->is_goldengate
                                     ? "add csn = @GETENV('TRANSACTION', 'CSN') to the Extract's TOKENS"
                                     : "set \"scn-type\": 3 in OpenLogReplicator's format (5 after version 1.9.0)");
    }
    if (self->gap != NULL && !judge_gap(self, error)) {
        return false;
    }
    transaction->scn = open->commit_scn != 0 ? open->commit_scn : MAX(transaction->scn, open->least_scn);
    transaction->time_us = event->time_us != 0 ? event->time_us : transaction->time_us;
    transaction->may_be_repeat = ordering_may_be_forgotten(self->context, transaction->scn);
    open->is_dropped |= open->change_count == 0 || ordering_is_old(self->context, open->commit_scn);
    self->last_end = open->last;
    spill_map_add(self->context->map, spill_key_of_transaction(transaction->hash), cursor_over(NULL, 0));
    close_open(self);
    return true;
}

/* For a change at the order of the last one. */
static bool is_repeated_change(SerialOrdering *self, const FeedEvent *event)
{
    const SerialTransaction *open = &self->open;
    const bool is_one_message = !self->is_goldengate && compare_order(&open->first, &open->last) == 0 &&
                                open->first_record == self->context->record;

    if (is_one_message || (event->order == 0 && event->order_high == 0)) {
        return false;
    }
    const uint64_t hash = flat_change_hash(event);
    if (self->last_hash == 0) {
        self->last_hash = hash;
        return false;
    }
    if (hash == self->last_hash || g_hash_table_contains(self->more_hashes, &hash)) {
        return true;
    }
    if (g_hash_table_size(self->more_hashes) < MAX_HASHES_AT_ONE_ORDER) {
        g_hash_table_add(self->more_hashes, g_memdup2(&hash, sizeof hash));
    }
    return false;
}

static bool add_to_open(SerialOrdering *self, const FeedEvent *event, const SerialMark *mark, GError **error)
{
    SerialTransaction *open = &self->open;
    const int comparison = compare_order(mark, &open->last);

    if (comparison < 0) {
        return true;
    }
    open->commit_scn = self->is_goldengate ? event->scn : MAX(open->commit_scn, event->commit_scn);
    open->least_scn = MAX(open->least_scn, event->least_scn);
    open->transaction.time_us = MAX(open->transaction.time_us, event->time_us);
    if (!self->is_goldengate && mark->order - open->last.order > 1 && !open->is_dropped) {
        error_set(&self->gap, ERROR_PROBLEM,
                  "the feed has a gap: in transaction %s, c_idx %" PRIu64 " comes after %" PRIu64, self->open_id,
                  mark->order, open->last.order);
        if (!judge_gap(self, error)) {
            return false;
        }
    }
    if (comparison > 0) {
        advance(self, mark);
    }
    if (event->kind == FEED_END) {
        return end_open(self, event, error);
    }
    if (event->kind != FEED_BEGIN && !open->is_dropped && !is_repeated_change(self, event)) {
        const Cursor change = ordering_flatten(self->context, cursor_over(NULL, 0), event);
        spill_queue_push(&self->changes, change.at, cursor_left(&change));
        open->change_count++;
    }
    return true;
}

static bool continues_open(const SerialOrdering *self, const FeedEvent *event, const SerialMark *mark)
{
    const SerialMark *first = &self->open.first;

    if (!self->is_open || mark->id != first->id || mark->scn != first->scn) {
        return false;
    }
    if (event->kind == FEED_BEGIN) {
        return compare_order(mark, first) == 0;
    }
    return mark->id != 0 || compare_order(mark, first) >= 0;
}

/* GoldenGate's pos rises, unless the trail has been rebuilt. The SCN then shows that the records are new. */
static bool is_behind(const SerialOrdering *self, const FeedEvent *event, const SerialMark *mark)
{
    const SerialMark *last = &self->last_end;
    const int comparison = compare_order(mark, last);

    if (!self->is_goldengate || mark->scn > last->scn) {
        return false;
    }
    if (mark->id == 0 && event->kind != FEED_BEGIN) {
        return comparison <= 0 || mark->scn < last->scn;
    }
    return comparison < 0 && (mark->id == 0 || mark->scn == 0 || mark->scn < last->scn);
}

/* For a record that is not of the open transaction. */
static bool is_repeat(const SerialOrdering *self, const FeedEvent *event, const SerialMark *mark, uint64_t hash)
{
    const OrderingContext *context = self->context;

    /* c_scn proves nothing by itself, but only a repeat can interrupt a transaction without leaving a gap in it. */
    const bool is_scn_enough =
        self->is_goldengate || (self->is_open && !ordering_is_old(context, self->open.first.scn));

    if ((is_scn_enough && ordering_is_old(context, event->scn)) || has_ended(self, hash)) {
        return true;
    }
    const bool cannot_be_found = (mark->id == 0 && event->kind != FEED_BEGIN) ||
                                 (mark->scn == 0 && history_forgotten(context->history)->any) ||
                                 ordering_may_be_forgotten(context, mark->scn);
    return cannot_be_found && is_behind(self, event, mark);
}

/* In a feed that has never ended a transaction, nothing but a begin can have had the c_idx before a change. */
static bool lacks_begin(const SerialOrdering *self, const FeedEvent *event)
{
    return event->kind != FEED_BEGIN || (event->is_assumed && event->order > 1 && self->last_end.id == 0);
}

static bool start_transaction(SerialOrdering *self, const FeedEvent *event, const SerialMark *mark, uint64_t hash,
                              GError **error)
{
    if (self->is_open && (hash == self->open.transaction.hash)) {
        abandon_open(self);
    } else if (self->is_open && !interrupt_open(self, error)) {
        return false;
    }
    open_transaction(self, event, mark, hash);
    if (is_behind(self, event, mark)) {
        g_autofree char *name = describe_open(self);
        error_set(&self->gap, ERROR_PROBLEM, "%s was never applied, but its pos is lower than that of one that was",
                  name);
        error_hint(&self->gap, "the records must be in the trail's order: one topic with one partition, or files "
                               "whose names sort in that order");
        error_hint(&self->gap, "after the trail is rebuilt, only the token csn shows that its records are new");
    } else if (lacks_begin(self, event)) {
        note_missing_begin(self);
    }
    return (self->gap == NULL || judge_gap(self, error)) && add_to_open(self, event, mark, error);
}

static bool add(Ordering *ordering, const FeedEvent *event, GError **error)
{
    SerialOrdering *self = (SerialOrdering *)ordering;
    const uint64_t id = event->transaction.length > 0 ? ordering_hash(&event->transaction, event->scn) : 0;
    const SerialMark mark = {id, event->scn, event->order_high, event->order};

    if (!ordering_check_partition(self->context, error)) {
        return false;
    }
    if (continues_open(self, event, &mark)) {
        return add_to_open(self, event, &mark, error);
    }
    const uint64_t hash = identify(self, event, &mark);
    if (!is_repeat(self, event, &mark, hash)) {
        return start_transaction(self, event, &mark, hash, error);
    }
    /* The next part of a split transaction may follow. */
    if (!self->is_goldengate && event->kind == FEED_END) {
        self->last_end = mark;
        self->finished_end = self->closed.length == 0 && !self->is_open ? mark : self->finished_end;
    }
    return true;
}

static Cursor next_change(Ordering *ordering)
{
    SerialOrdering *self = (SerialOrdering *)ordering;

    if (self->changes_left == 0) {
        return (Cursor){.failed = true};
    }
    self->changes_left--;
    return spill_queue_pop(&self->changes);
}

static bool next(Ordering *ordering, FeedTransaction *transaction)
{
    SerialOrdering *self = (SerialOrdering *)ordering;
    SerialTransaction closed;

    while (spill_queue_peek_into(&self->closed, &closed, sizeof closed)) {
        *transaction = closed.transaction;
        spill_queue_pop(&self->closed);
        self->changes_left = closed.change_count;
        if (!closed.is_abandoned) {
            spill_map_remove(self->context->map, spill_key_of_transaction(transaction->hash));
            self->finished_end = closed.last;
        }
        if (!closed.is_dropped) {
            history_add(self->context->history,
                        (HistoryEntry){transaction->hash, transaction->scn, HISTORY_UNCOUNTED, 0});
            return true;
        }
        if (!closed.is_abandoned) {
            ordering_remember_dropped(self->context, transaction->hash, transaction->scn);
        }
        ordering_drop_changes(ordering);
    }
    return false;
}

static uint64_t first_due(Ordering *ordering)
{
    SerialOrdering *self = (SerialOrdering *)ordering;
    SerialTransaction closed;

    return spill_queue_peek_into(&self->closed, &closed, sizeof closed) ? closed.first_record : NO_RECORD;
}

static uint64_t first_needed(Ordering *ordering)
{
    const SerialOrdering *self = (SerialOrdering *)ordering;

    return self->closed.length == 0 && self->is_open ? self->open.first_record : first_due(ordering);
}

static void save(Ordering *ordering, uint64_t ends_before_start G_GNUC_UNUSED, Pb__FeedPosition *position)
{
    const SerialMark *end = &((SerialOrdering *)ordering)->finished_end;

    position->serial = MESSAGE_NEW(serial_position);
    position->serial->id = end->id;
    position->serial->scn = end->scn;
    position->serial->order_high = end->order_high;
    position->serial->order = end->order;
}

static void free_ordering(Ordering *ordering)
{
    SerialOrdering *self = (SerialOrdering *)ordering;

    spill_queue_clear(&self->closed);
    spill_queue_clear(&self->changes);
    g_hash_table_unref(self->more_hashes);
    g_clear_error(&self->gap);
    g_free(self);
}

/* The copy judges a table's own after_scn, but it cannot tell c_scn from a commit's SCN. */
static uint64_t find_fill_scn(const ConfigFeed *feed)
{
    const bool has_c_scn = feed->format == PB__FEED_FORMAT__OPENLOGREPLICATOR;
    uint64_t scn = feed->after_scn;

    for (guint i = 0; has_c_scn && feed->tables != NULL && i < feed->tables->len; i++) {
        scn = MAX(scn, ((const ConfigTable *)feed->tables->pdata[i])->spec.after_scn);
    }
    return scn;
}

Ordering *serial_ordering_new(OrderingContext *context, const Pb__FeedPosition *position)
{
    SerialOrdering *self = g_new0(SerialOrdering, 1);
    const Pb__SerialPosition *saved = position->serial;

    self->base = (Ordering){.add = add,
                            .next = next,
                            .next_change = next_change,
                            .first_needed = first_needed,
                            .first_due = first_due,
                            .save = save,
                            .free = free_ordering};
    self->context = context;
    self->is_goldengate = context->feed->format == PB__FEED_FORMAT__GOLDENGATE;
    self->fill_scn = find_fill_scn(context->feed);
    spill_queue_init(&self->closed, context->map);
    spill_queue_init(&self->changes, context->map);
    self->more_hashes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    if (saved != NULL) {
        self->last_end = self->finished_end = (SerialMark){saved->id, saved->scn, saved->order_high, saved->order};
    }
    return &self->base;
}
