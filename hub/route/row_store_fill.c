#include "hub/route/row_store_fill.h"

#include "base/log.h"
#include "proto/message.h"

#include <inttypes.h>

typedef struct {
    StoredTables *keeper;
    uint64_t rows;
    Pb__SnapshotEnd *end;
} FillProgress;

static bool take_record(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    FillProgress *progress = context;

    if (record->kind == RECORD_BEGIN || record->kind == RECORD_SNAPSHOT_START || progress->end != NULL) {
        return true;
    }
    if (record->kind == RECORD_SNAPSHOT_END) {
        progress->end = record_read_message(record, &pb__snapshot_end__descriptor, error);
        return progress->end != NULL;
    }
    progress->rows += record->kind == RECORD_INSERT;
    return stored_tables_fill(progress->keeper, record, error);
}

bool row_store_fill(const RowStoreFill *seeding, GError **error)
{
    FillProgress progress = {.keeper = seeding->keeper};
    const Block *block = NULL;
    g_autoptr(GError) cause = NULL;
    bool sound = true;

    while (sound && progress.end == NULL && seeding->receiver != NULL &&
           trail_receiver_next(seeding->receiver, WAIT_FOREVER, &block, &cause)) {
        sound = seeding->await_room(seeding->context, error) &&
                block_visit(block, seeding->decompressor, take_record, &progress, error);
    }
    const bool is_complete = progress.end != NULL && progress.end->outcome == PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    if (progress.end != NULL && !is_complete) {
        error_from_peer(&cause, ERROR_RETRY, progress.end->cause);
    }
    if (cause != NULL) {
        log_error("hub", "got only a part of the snapshot for its row store", cause);
    }
    message_free(progress.end);
    if (!sound || !stored_tables_end_fill(seeding->keeper, is_complete, error)) {
        return false;
    }
    if (is_complete) {
        log_info("hub", "has put %" PRIu64 " rows into its row store", progress.rows);
    }
    return true;
}
