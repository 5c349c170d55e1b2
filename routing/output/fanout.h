/* Writes one transaction into many trails, beginning it in each only when that gets a record.  */
#pragma once

#include "proto/record.h"
#include "routing/output/change_counts.h"
#include "trail/block_builder.h"

/* Told of each mark, which also goes to the spokes. */
typedef struct {
    bool (*notice)(void *context, const Record *record, const Position *position, GError **error);
    void *context;
    ChangeCounts *counts; /* may be NULL */
} RouterObserver;

typedef struct {
    Position position;                             /* of the present transaction */
    GPtrArray *begun;                              /* the outputs that it has reached */
    bool (*finish)(void *context, GError **error); /* if not NULL, may add to it before it is committed */
    void *context;
} Fanout;

/* The output's records, to append to. Then call block_builder_spill(). */
static inline GString *fanout_records(Fanout *fanout, BlockBuilder *output)
{
    if (output->current.sequence != fanout->position.sequence) {
        block_builder_begin(output, &fanout->position);
        g_ptr_array_add(fanout->begun, output);
    }
    return output->records;
}

MUST_CHECK static inline bool fanout_forward(Fanout *fanout, BlockBuilder *output, const Record *record, GError **error)
{
    GString *records = fanout_records(fanout, output);
    const size_t length = cursor_left(&record->whole);

    bytes_advance(records, put_bytes(bytes_reserve(records, length), record->whole.at, length));
    return block_builder_spill(output, error);
}

MUST_CHECK static inline bool fanout_commit(Fanout *fanout, GError **error)
{
    if (fanout->finish != NULL && !fanout->finish(fanout->context, error)) {
        return false;
    }
    for (guint i = 0; i < fanout->begun->len; i++) {
        if (!block_builder_commit(fanout->begun->pdata[i], &fanout->position, error)) {
            return false;
        }
    }
    g_ptr_array_set_size(fanout->begun, 0);
    return true;
}

typedef bool (*RecordRouter)(void *context, const Record *record, GError **error);

/* Begins and commits the block's transactions, and hands each other record to `route`. */
MUST_CHECK static inline bool fanout_block(Fanout *fanout, const BlockHead *head, Cursor records, RecordRouter route,
                                           void *context, GError **error)
{
    fanout->position.epoch = head->through.epoch;
    while (cursor_left(&records) > 0) {
        Record record;
        if (!record_read(&records, &record, error) ||
            !(record.kind == RECORD_BEGIN
                  ? fanout_commit(fanout, error) && record_read_begin(&record, &fanout->position, error)
                  : route(context, &record, error))) {
            return false;
        }
    }
    return head->open || fanout_commit(fanout, error);
}
