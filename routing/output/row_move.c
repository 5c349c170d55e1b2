#include "routing/output/row_move.h"

static Cursor encode(Fanout *fanout, const RowMove *move, RecordKind kind)
{
    const Pb__Table *table = fanout->plan->tables[move->table];
    Change *change = &fanout->change;
    size_t columns = 0;

    if (kind != RECORD_DELETE) {
        memcpy(change->new_row, move->new_row, table->n_columns * sizeof(Value));
        columns = projection_row(fanout->projection, move->table, change->new_row);
    }
    if (kind != RECORD_INSERT) {
        memcpy(change->old_row, move->old_row, table->n_columns * sizeof(Value));
        if (kind == RECORD_DELETE) {
            row_keep_identity(table, change->old_row);
        }
        columns = projection_row(fanout->projection, move->table, change->old_row);
    }
    if (kind == RECORD_UPDATE) {
        record_write_update(fanout_buffer(fanout), move->table, change, columns);
    } else {
        record_write_row(fanout_buffer(fanout), kind, move->table,
                         kind == RECORD_INSERT ? change->new_row : change->old_row, columns);
    }
    return cursor_over_string(fanout->bytes);
}

static inline bool send_rows(Fanout *fanout, const RowMove *move, SpokeSet set, RecordKind kind, CountKind counted_as,
                             uint64_t times, GError **error)
{
    if (set.count == 0 || times == 0) {
        return true;
    }
    const bool is_encoded = move->encoded != NULL && move->encoded->kind == kind && kind != RECORD_DELETE;
    const Cursor record = is_encoded ? move->encoded->whole : encode(fanout, move, kind);
    bool ok = true;

    for (uint64_t i = 0; ok && i < times; i++) {
        ok = fanout_send_change(fanout, set, move->table, counted_as, record, error);
    }
    return ok;
}

bool row_move_send(Fanout *fanout, const RowMove *move, MoveSteps steps, GError **error)
{
    const SetChange *spokes = &move->spokes;
    const uint64_t unmoved = move->stay == STAY_REPLACED ? 0 : MIN(move->old_count, move->new_count);
    const CountKind departure = move->new_count > 0 ? COUNT_MOVE_OUT : COUNT_DELETE;
    const CountKind arrival = move->old_count > 0 ? COUNT_MOVE_IN : COUNT_INSERT;
    bool ok = true;

    if (steps & MOVE_DELETES) {
        ok = send_rows(fanout, move, spokes->leaving, RECORD_DELETE, departure, move->old_count, error) &&
             send_rows(fanout, move, spokes->staying, RECORD_DELETE, COUNT_DELETE, move->old_count - unmoved, error);
    }
    if (ok && (steps & MOVE_UPDATES) && move->stay == STAY_UPDATED) {
        ok = send_rows(fanout, move, spokes->staying, RECORD_UPDATE, COUNT_UPDATE, 1, error);
    }
    if (ok && (steps & MOVE_INSERTS)) {
        ok = send_rows(fanout, move, spokes->staying, RECORD_INSERT, COUNT_INSERT, move->new_count - unmoved, error) &&
             send_rows(fanout, move, spokes->arriving, RECORD_INSERT, arrival, move->new_count, error);
    }
    return ok;
}
