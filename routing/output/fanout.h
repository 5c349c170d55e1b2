/* Writes one transaction into the trails of many spokes, and counts what it writes. A trail gets the transaction's
 * BEGIN only with its first record. One thread. */
#pragma once

#include "plan/spoke_view.h"
#include "routing/compile/spoke_set.h"
#include "routing/output/change_counts.h"
#include "store/row_store.h"
#include "trail/block_builder.h"

typedef struct {
    BlockBuilder **outputs; /* for each spoke */
    SpokeSet all_spokes;
    Position position; /* of the current transaction */
    GPtrArray *begun;  /* the outputs that have its BEGIN */

    const Pb__Plan *plan;
    Projection *projection;

    TableCounts *total;         /* NULL if nothing is counted */
    TableCounts **table_counts; /* for each table; NULL until it is needed */
    uint32_t *spoke_numbers;    /* see change_counts_number() */

    /* Work space for making a record. */
    GString *bytes;
    Change change;
} Fanout;

/* Borrows the plan, and the builders in `outputs`. An output may be NULL if nothing is sent to it; so may `counts`. */
Fanout *fanout_new(const Pb__Plan *plan, BlockBuilder *const *outputs, ChangeCounts *counts);
void fanout_free(Fanout *fanout);
/* The plan must have the same spokes. Before a plan is changed or freed, call this with NULL. */
void fanout_set_plan(Fanout *fanout, const Pb__Plan *plan);

/* Appends whole records to any trail. */
MUST_CHECK bool fanout_write(Fanout *fanout, BlockBuilder *output, Cursor records, GError **error);
MUST_CHECK bool fanout_send(Fanout *fanout, SpokeSet set, Cursor records, GError **error);
/* Also counts the record, which must be without its table's excluded columns. */
MUST_CHECK bool fanout_send_change(Fanout *fanout, SpokeSet set, uint32_t table, CountKind kind, Cursor record,
                                   GError **error);
/* Tells all spokes that the table needs to be copied. */
MUST_CHECK bool fanout_send_needs_load(Fanout *fanout, uint32_t table, Pb__LoadReason reason, const char *anchor,
                                       GError **error);
/* Counts an insert or update that goes to no spoke. */
void fanout_count_unrouted(Fanout *fanout, uint32_t table);
MUST_CHECK bool fanout_commit(Fanout *fanout, GError **error);

/* Empties `fanout->bytes`, and returns it. */
static inline GString *fanout_buffer(Fanout *fanout)
{
    bytes_reset(&fanout->bytes);
    return fanout->bytes;
}

typedef bool (*RecordRouter)(void *context, const Record *record, GError **error);
/* Ends a transaction, with fanout_commit(). */
typedef bool (*TransactionEnder)(void *context, GError **error);

/* Begins and ends the transactions of a block, and passes all other records to `route`. Inline, so that the calls are
 * direct. */
MUST_CHECK static inline bool fanout_block(Fanout *fanout, const BlockHead *head, Cursor records, RecordRouter route,
                                           TransactionEnder end, void *context, GError **error)
{
    fanout->position.epoch = head->through.epoch;
    while (cursor_left(&records) > 0) {
        Record record;
        if (!record_read(&records, &record, error) ||
            !(record.kind == RECORD_BEGIN ? end(context, error) && record_read_begin(&record, &fanout->position, error)
                                          : route(context, &record, error))) {
            return false;
        }
    }
    return head->open || end(context, error);
}
