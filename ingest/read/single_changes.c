#include "ingest/read/single_changes.h"

#include "ingest/read/spill_queue.h"
#include "proto/message.h"

/* In a queue, the flat change comes after it. */
typedef struct {
    uint64_t hash;
    uint64_t scn;
    int64_t time_us;
    uint64_t record;
} SingleChange;

struct SingleChanges {
    OrderingContext *context;
    SpillQueue rows; /* all from one record */
    SpillQueue ddl;
    uint64_t last_ddl_record;
    GArray *row_hashes; /* its last entries are those of `rows` */
    /* Hashes of rows that the last reader had read and not given, sorted. */
    GArray *pending_rows;
};

static int compare_hashes(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(uint64_t));
}

SingleChanges *single_changes_new(OrderingContext *context, const Pb__SnapshotPosition *position)
{
    SingleChanges *singles = g_new0(SingleChanges, 1);

    singles->context = context;
    spill_queue_init(&singles->rows, context->map);
    spill_queue_init(&singles->ddl, context->map);
    singles->row_hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    singles->pending_rows = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (position != NULL) {
        g_array_append_vals(singles->pending_rows, position->pending_rows, (guint)position->n_pending_rows);
        g_array_sort(singles->pending_rows, compare_hashes);
    }
    return singles;
}

void single_changes_free(SingleChanges *singles)
{
    spill_queue_clear(&singles->rows);
    spill_queue_clear(&singles->ddl);
    g_array_unref(singles->row_hashes);
    g_array_unref(singles->pending_rows);
    g_free(singles);
}

static void save_hashes(Pb__SnapshotPosition *position, const GArray *hashes, size_t first)
{
    for (size_t i = first; i < hashes->len; i++) {
        MESSAGE_APPEND(position, pending_rows, g_array_index(hashes, uint64_t, i));
    }
}

Pb__SnapshotPosition *single_changes_save(const SingleChanges *singles)
{
    Pb__SnapshotPosition *position = MESSAGE_NEW(snapshot_position);

    if (!singles->context->is_record_refused || singles->context->was_read) {
        save_hashes(position, singles->row_hashes, singles->row_hashes->len - singles->rows.length);
    }
    save_hashes(position, singles->pending_rows, 0);
    return position;
}

/* A table without a key can have equal rows, so only the place of a row shows that it has been given. */
static bool row_was_given(SingleChanges *singles, uint64_t hash)
{
    guint index = 0;

    if (singles->context->was_read && g_array_binary_search(singles->pending_rows, &hash, compare_hashes, &index)) {
        g_array_remove_index(singles->pending_rows, index);
        return false;
    }
    return singles->context->was_read;
}

void single_changes_add(SingleChanges *singles, const FeedEvent *event)
{
    OrderingContext *context = singles->context;
    const uint64_t content = GUINT64_TO_BE(flat_change_hash(event));
    const uint64_t hash = ordering_hash(&(Value){(const char *)&content, sizeof content, VALUE_TEXT}, event->scn);
    const SingleChange single = {hash, event->scn, event->time_us, context->record};
    const bool is_row = event->kind == FEED_SNAPSHOT_ROW;

    if (is_row ? row_was_given(singles, hash) || ordering_is_in_fill(context, event->scn)
               : history_find(context->history, hash) != NULL || ordering_is_old(context, event->scn)) {
        return;
    }
    if (is_row) {
        g_array_set_size(singles->row_hashes, singles->rows.length > 0 ? singles->row_hashes->len : 0);
        g_array_append_val(singles->row_hashes, hash);
    } else {
        singles->last_ddl_record = context->record;
    }
    const Cursor item = ordering_flatten(context, cursor_over(&single, sizeof single), event);
    spill_queue_push(is_row ? &singles->rows : &singles->ddl, item.at, cursor_left(&item));
}

/* Sets `may_be_repeat` if it is in the history. */
static Cursor give(SingleChanges *singles, SpillQueue *queue, const SingleChange *single, FeedTransaction *transaction)
{
    History *history = singles->context->history;
    const bool is_known = history_find(history, single->hash) != NULL;
    Cursor item = spill_queue_pop(queue);

    if (!is_known) {
        history_add(history, (HistoryEntry){single->hash, single->scn, HISTORY_SINGLE, 0});
    }
    *transaction = (FeedTransaction){single->hash, single->scn, single->time_us, is_known};
    cursor_take(&item, sizeof *single);
    return item;
}

Cursor single_changes_next_ddl(SingleChanges *singles, uint64_t scn, uint64_t record, FeedTransaction *transaction)
{
    SingleChange ddl;

    while (spill_queue_peek_into(&singles->ddl, &ddl, sizeof ddl) &&
           (scn != 0 && ddl.scn != 0 ? ddl.scn <= scn : ddl.record <= record)) {
        const Cursor change = give(singles, &singles->ddl, &ddl, transaction);
        if (!transaction->may_be_repeat) {
            return change;
        }
    }
    return (Cursor){.failed = true};
}

Cursor single_changes_next_row(SingleChanges *singles, FeedTransaction *transaction)
{
    SingleChange row;

    if (singles->context->is_record_refused || !spill_queue_peek_into(&singles->rows, &row, sizeof row)) {
        return (Cursor){.failed = true};
    }
    const Cursor ddl = single_changes_next_ddl(singles, row.scn, row.record, transaction);
    return !ddl.failed ? ddl : give(singles, &singles->rows, &row, transaction);
}

static uint64_t first_record(SpillQueue *queue)
{
    SingleChange single;

    return spill_queue_peek_into(queue, &single, sizeof single) ? single.record : NO_RECORD;
}

uint64_t single_changes_first_record(SingleChanges *singles)
{
    const uint64_t row = first_record(&singles->rows);
    const uint64_t ddl = first_record(&singles->ddl);

    return MIN(row, ddl);
}

uint64_t single_changes_last_ddl_record(const SingleChanges *singles)
{
    return singles->ddl.length > 0 ? singles->last_ddl_record : 0;
}
