#include "ingest/copy/held_delete.h"

HeldDelete *held_delete_new(void)
{
    HeldDelete *held = g_new0(HeldDelete, 1);

    held->row = g_string_new(NULL);
    held->row_id = g_string_new(NULL);
    return held;
}

void held_delete_free(HeldDelete *held)
{
    g_string_free(held->row, TRUE);
    g_string_free(held->row_id, TRUE);
    g_free(held);
}

void held_delete_set(HeldDelete *held, const Binding *binding, const Change *change, Value row_id, FeedPlace place)
{
    const size_t columns = binding->layout.table->n_columns;

    held->binding = binding;
    held->place = place;
    bytes_reset(&held->row);
    row_write(held->row, change->old_row, columns);
    Cursor row = cursor_over(held->row->str, held->row->len);
    row_read(&row, held->change.old_row, columns);
    g_string_append_len(g_string_truncate(held->row_id, 0), row_id.text, row_id.length);
}

/* Without row IDs, the pair may also be two rows. An update leaves the same values, so it is only needed to keep a LOB,
 * or for a key that another row has yet to give up. */
static bool seems_one_row(const Pb__Table *table, const Value *old_row, const Value *new_row)
{
    bool has_same_values = true;

    for (uint32_t i = 0; has_same_values && i < table->n_columns; i++) {
        has_same_values = value_equal(&old_row[i], &new_row[i]) || table_has_in_key(table, i);
    }
    return has_same_values || !row_is_whole(new_row, table->n_columns) || !row_is_whole(old_row, table->n_columns);
}

bool held_delete_join(HeldDelete *held, const Binding *binding, Change *insert, Value row_id)
{
    const Pb__Table *table = binding->layout.table;
    const Value own_id = {held->row_id->str, (uint32_t)held->row_id->len, row_id.kind};

    if (held->binding != binding || rows_have_same_key(table, held->change.old_row, insert->new_row) ||
        !(own_id.length > 0 && row_id.length > 0 ? value_equal(&own_id, &row_id)
                                                 : seems_one_row(table, held->change.old_row, insert->new_row))) {
        return false;
    }
    memcpy(insert->old_row, held->change.old_row, table->n_columns * sizeof(Value));
    held->binding = NULL;
    return true;
}
