#include "ingest/copy/blocked_updates.h"

enum {
    MAX_BYTES = 64 << 20,
    BYTES_FOR_EACH = 256 /* about what an update takes here and in a batch, besides its values */
};

static void blocked_update_clear(void *update)
{
    g_bytes_unref(((BlockedUpdate *)update)->bytes);
}

void blocked_updates_init(BlockedUpdates *blocked)
{
    *blocked =
        (BlockedUpdates){g_array_new(FALSE, FALSE, sizeof(BlockedUpdate)),
                         g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL), 0};
    g_array_set_clear_func(blocked->updates, blocked_update_clear);
}

void blocked_updates_clear(BlockedUpdates *blocked)
{
    g_array_unref(blocked->updates);
    g_hash_table_unref(blocked->keys);
}

/* `row` is NULL for the table alone. */
static GBytes *key_in(const Binding *binding, const Value *row, bool is_new)
{
    const Pb__Table *table = binding->layout.table;
    GString *key = g_string_append(g_string_new(is_new ? "+" : "-"), table->label);

    for (size_t i = 0; row != NULL && i < table->n_key; i++) {
        row_write(key, &row[table->key[i]], 1);
    }
    return g_string_free_to_bytes(key);
}

static void note_keys(BlockedUpdates *blocked, const Binding *binding, const Change *change)
{
    g_hash_table_add(blocked->keys, key_in(binding, NULL, false));
    g_hash_table_add(blocked->keys, key_in(binding, change->old_row, false));
    g_hash_table_add(blocked->keys, key_in(binding, change->new_row, true));
}

bool blocked_updates_add(BlockedUpdates *blocked, const Binding *binding, const Record *record, const Change *change,
                         FeedPlace place)
{
    const size_t size = cursor_left(&record->whole);
    const size_t bytes = BYTES_FOR_EACH + size + 3 * binding->layout.table->n_columns * sizeof(Value);

    if (blocked->updates->len > 0 && blocked->bytes + bytes > MAX_BYTES) {
        return false;
    }
    BlockedUpdate update = {binding, g_bytes_new(record->whole.at, size), *record, place};
    update.record.whole = cursor_over_bytes(update.bytes);
    update.record.body =
        cursor_over(update.record.whole.at + (record->body.at - record->whole.at), cursor_left(&record->body));
    g_array_append_val(blocked->updates, update);
    note_keys(blocked, binding, change);
    blocked->bytes += bytes;
    return true;
}

bool blocked_updates_precede(const BlockedUpdates *blocked, const Binding *binding, const Change *update)
{
    g_autoptr(GBytes) old_key = key_in(binding, update != NULL ? update->old_row : NULL, false);
    g_autoptr(GBytes) new_key = update != NULL ? key_in(binding, update->new_row, true) : NULL;

    /* One statement neither changes a row twice, nor gives two rows the same key. */
    return g_hash_table_contains(blocked->keys, old_key) ||
           (new_key != NULL && g_hash_table_contains(blocked->keys, new_key));
}

static bool write_at_once(const GArray *updates, size_t bytes, Applier *applier, GError **refusal, GError **error)
{
    Batch *batch = batch_new(bytes);
    bool ok = true;

    for (guint i = 0; ok && i < updates->len; i++) {
        const BlockedUpdate *update = &g_array_index(updates, BlockedUpdate, i);

        ok = record_read_change(&update->record, update->binding->layout.table, &applier->change, error);
        if (ok) {
            batch_add_simultaneous(batch, update->binding->target_table, &applier->change, update->bytes);
        }
    }
    ok = ok && applier_try_batch(applier, batch, refusal, error);
    batch_free(batch);
    return ok;
}

bool blocked_updates_write(const BlockedUpdates *blocked, Applier *applier, bool *are_written, GError **error)
{
    g_autoptr(GError) refusal = NULL;

    if (!write_at_once(blocked->updates, blocked->bytes, applier, &refusal, error)) {
        return false;
    }
    *are_written = refusal == NULL;
    return *are_written || applier_undo(applier, error);
}

GArray *blocked_updates_take(BlockedUpdates *blocked)
{
    GArray *updates = g_array_ref(blocked->updates);

    blocked_updates_clear(blocked);
    blocked_updates_init(blocked);
    return updates;
}
