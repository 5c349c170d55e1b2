#include "routing/follow/stored_tables.h"

#include "plan/table_links.h"
#include "proto/message.h"

#include <inttypes.h>

#define INVENTORY_KEY cursor_over("inventory", strlen("inventory"))

enum {
    INVENTORY_FORMAT = 1
};

static TableInStore *table_at(const StoredTables *tables, guint place)
{
    return tables->order->pdata[place];
}

/* An inventory of another format counts as empty, because the store can be filled again. */
static Pb__Inventory *read_inventory(RowStore *store)
{
    Pb__Inventory *inventory = NULL;
    Cursor value;

    if (store_map_get(row_store_map(store, INVENTORY_MAP), INVENTORY_KEY, &value)) {
        inventory = message_unpack(&pb__inventory__descriptor, value.at, cursor_left(&value), NULL);
    }
    if (inventory == NULL || inventory->format != INVENTORY_FORMAT) {
        message_free(inventory);
        inventory = MESSAGE_NEW(inventory);
    }
    return inventory;
}

bool stored_tables_match(StoredTables *tables, const TableInStore *stored, const Value *row, Moment moment,
                         SpokeSet *set)
{
    if (!rule_match(stored->rule, row, set)) {
        return false;
    }
    *set = link_graph_narrow(tables->graph, stored->index, row, *set, moment);
    return true;
}

bool stored_tables_index_entry(const FollowLink *link, const Value *row, Cursor key, GString *entry)
{
    const bool has_values = row_key_append(g_string_truncate(entry, 0), link->dependent_key, row);

    append_bytes(entry, key);
    return has_values;
}

/* The names of maps are stored. "support" has a link's counts, and "shaken" its old counts. */
static char *map_name(const char *kind, uint64_t number)
{
    return g_strdup_printf("%s %" PRIx64, kind, number);
}

static StoreMap *open_map(StoredTables *tables, const char *kind, uint64_t number)
{
    char *name = map_name(kind, number);
    StoreMap *map = row_store_map(tables->store, name);

    g_hash_table_add(tables->opened, name);
    return map;
}

/* Opens a map that is derived from the rows. If it is not complete, empties it and returns false. */
static bool open_derived_map(StoredTables *tables, const char *kind, uint64_t number, StoreMap **map)
{
    g_autofree char *name = map_name(kind, number);
    const bool is_complete = g_hash_table_contains(tables->complete, name);

    *map = open_map(tables, kind, number);
    if (!is_complete) {
        store_map_empty(*map);
    }
    return is_complete;
}

/* Scans the table's rows to build the indexes that are flagged in `lacks`, and the counts of `links`. */
static bool fill_derived_maps(StoredTables *tables, const TableInStore *stored, const bool *lacks,
                              const GPtrArray *links)
{
    const GPtrArray *to_anchors = stored->links->to_anchors;
    g_autoptr(GString) key = g_string_new(NULL);
    SpokeSet set = {0};
    Cursor value;

    while (store_map_next(stored->rows, key, &value)) {
        append_bytes(g_string_truncate(tables->bytes, 0), value);
        const uint64_t count =
            stored_row_read(cursor_over_string(tables->bytes), stored->table, stored->inventory_entry, tables->row);

        for (guint i = 0; i < to_anchors->len; i++) {
            if (lacks[i] &&
                stored_tables_index_entry(to_anchors->pdata[i], tables->row, cursor_over_string(key), tables->key)) {
                store_map_put(stored->indexes->pdata[i], cursor_over_string(tables->key), cursor_over(NULL, 0));
            }
        }
        if (links->len > 0 && !stored_tables_match(tables, stored, tables->row, AFTER_TRANSACTION, &set)) {
            return false;
        }
        for (guint i = 0; i < links->len; i++) {
            follow_link_count(links->pdata[i], tables->row, set, (int64_t)count);
        }
    }
    return true;
}

/* Returns false if the rule fails for one of the table's rows. */
static bool open_maps(StoredTables *tables, TableInStore *stored)
{
    const TableLinks *links = stored->links;
    g_autofree bool *lacks = g_new0(bool, links->to_anchors->len + 1);
    g_autoptr(GPtrArray) uncounted = g_ptr_array_new();
    bool lacks_any = false;
    bool can_be_routed = true;

    stored->rows = open_map(tables, "rows", stored->table->oid);
    g_ptr_array_set_size(stored->indexes, (gint)links->to_anchors->len);
    for (guint i = 0; i < links->to_anchors->len; i++) {
        const FollowLink *link = links->to_anchors->pdata[i];

        lacks[i] = !open_derived_map(tables, "index", link->index_hash, (StoreMap **)&stored->indexes->pdata[i]);
        lacks_any = lacks_any || lacks[i];
        can_be_routed = can_be_routed && link->counts != NULL;
    }
    for (guint i = 0; can_be_routed && i < links->to_anchors->len; i++) {
        FollowLink *link = links->to_anchors->pdata[i];

        link->old_counts = open_map(tables, "shaken", link->index_hash);
    }
    stored->touched = can_be_routed ? open_map(tables, "touched", stored->table->oid) : NULL;
    stored->updates = can_be_routed ? open_map(tables, "updates", stored->table->oid) : NULL;
    for (guint i = 0; can_be_routed && i < links->to_dependents->len; i++) {
        FollowLink *link = links->to_dependents->pdata[i];

        if (!open_derived_map(tables, "support", link->counts_hash, &link->counts)) {
            g_ptr_array_add(uncounted, link);
        }
    }
    return (!lacks_any && uncounted->len == 0) || fill_derived_maps(tables, stored, lacks, uncounted);
}

static void forget_maps(StoredTables *tables)
{
    g_hash_table_remove_all(tables->opened);
    for (guint i = 0; i < tables->graph->links->len; i++) {
        FollowLink *link = tables->graph->links->pdata[i];

        link->counts = link->old_counts = NULL;
    }
    for (guint i = 0; i < tables->order->len; i++) {
        table_at(tables, i)->rows = table_at(tables, i)->touched = table_at(tables, i)->updates = NULL;
    }
}

static void write_inventory(StoredTables *tables)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    Pb__Inventory inventory = PB__INVENTORY__INIT;
    guint count = 0;
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(tables->opened, &count);

    for (guint i = 0; i < tables->order->len; i++) {
        if (table_at(tables, i)->inventory_entry != NULL) {
            g_ptr_array_add(entries, table_at(tables, i)->inventory_entry);
        }
    }
    inventory.format = INVENTORY_FORMAT;
    inventory.tables = (Pb__RowStoreTable **)entries->pdata;
    inventory.n_tables = entries->len;
    inventory.maps = names;
    inventory.n_maps = count;
    g_autoptr(GBytes) packed = message_pack(&inventory);
    store_map_put(row_store_map(tables->store, INVENTORY_MAP), INVENTORY_KEY, cursor_over_bytes(packed));
}

/* Returns a table whose rule fails for a row, or NULL if all maps are ready. */
static TableInStore *try_update_maps(StoredTables *tables)
{
    forget_maps(tables);
    for (guint i = 0; i < tables->order->len; i++) {
        TableInStore *stored = table_at(tables, i);

        if (stored->inventory_entry != NULL && !open_maps(tables, stored)) {
            return stored;
        }
    }
    if (tables->order->len > 0) {
        g_hash_table_add(tables->opened, g_strdup(INVENTORY_MAP));
        write_inventory(tables);
    }
    row_store_keep_only(tables->store, tables->opened);
    GHashTable *outdated = tables->complete;
    tables->complete = tables->opened;
    tables->opened = outdated;
    return NULL;
}

void stored_tables_invalidate(StoredTables *tables, TableInStore *stored)
{
    do {
        if (stored != NULL) {
            g_clear_pointer(&stored->inventory_entry, message_free);
        }
    } while ((stored = try_update_maps(tables)) != NULL);
    tables->has_changed = true;
}

void stored_tables_invalidate_all(StoredTables *tables)
{
    for (guint i = 0; i < tables->order->len; i++) {
        g_clear_pointer(&table_at(tables, i)->inventory_entry, message_free);
    }
    stored_tables_invalidate(tables, NULL);
}

static GArray *key_of(const Pb__Table *table)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(KeyPart));

    for (uint32_t i = 0; i < table->n_columns; i++) {
        if (!table_has_firm_key(table) || table_has_in_key(table, i)) {
            g_array_append_vals(parts, &(KeyPart){i, IGNORE_NOTHING}, 1);
        }
    }
    return parts;
}

/* Adds that many copies of the work space's row to `rows`. */
static void add_rows(StoredTables *tables, const TableInStore *stored, StoreMap *rows, uint64_t count)
{
    Cursor found;

    row_key_append(g_string_truncate(tables->key, 0), stored->key, tables->row);
    const Cursor key = cursor_over_string(tables->key);
    const uint64_t equal_rows =
        !table_has_firm_key(stored->table) && store_map_get(rows, key, &found) ? cursor_varint(&found) : 0;
    stored_row_write(tables->bytes, stored->table, tables->row, equal_rows + count);
    store_map_put(rows, key, cursor_over_string(tables->bytes));
}

/* Stores each row under the key that it has now, and empties `from`. */
static void move_rows(StoredTables *tables, const TableInStore *stored, StoreMap *from, StoreMap *to)
{
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GString) bytes = g_string_new(NULL);
    Cursor value;

    while (store_map_next(from, key, &value)) {
        append_bytes(g_string_truncate(bytes, 0), value);
        add_rows(tables, stored, to,
                 stored_row_read(cursor_over_string(bytes), stored->table, stored->inventory_entry, tables->row));
    }
    store_map_empty(from);
}

/* The indexes hold the old keys, so they are built again. */
static void give_new_keys(StoredTables *tables, const TableInStore *stored)
{
    g_autofree char *name = map_name("rows", stored->table->oid);
    StoreMap *rows = row_store_map(tables->store, name);
    StoreMap *moved = row_store_map(tables->store, "moved rows");

    move_rows(tables, stored, rows, moved);
    move_rows(tables, stored, moved, rows);
    for (guint i = 0; i < stored->links->to_anchors->len; i++) {
        const FollowLink *link = stored->links->to_anchors->pdata[i];
        g_autofree char *index = map_name("index", link->index_hash);

        g_hash_table_remove(tables->complete, index);
    }
}

static void find_filled(StoredTables *tables, bool is_new, const Pb__Table *before)
{
    g_autoptr(Pb__Inventory) inventory = read_inventory(tables->store);

    for (size_t i = 0; i < inventory->n_maps; i++) {
        g_hash_table_add(tables->complete, g_strdup(inventory->maps[i]));
    }
    for (guint i = 0; i < tables->order->len; i++) {
        TableInStore *stored = table_at(tables, i);
        const Pb__Table *table = stored->table;

        for (size_t k = 0; k < inventory->n_tables; k++) {
            Pb__RowStoreTable *entry = inventory->tables[k];

            if (entry->oid == table->oid && before != NULL && before->oid == table->oid) {
                stored_table_apply_change(entry, before, table);
            }
            if (stored->inventory_entry == NULL && entry->oid == table->oid &&
                entry->version == stored_version(table) && !table->change->is_lost &&
                !(is_new && table->change->needs_load)) {
                stored->inventory_entry = message_copy(entry);
            }
        }
        if (stored->inventory_entry != NULL && before != NULL && before->oid == table->oid &&
            stored_table_needs_new_keys(before, table)) {
            give_new_keys(tables, stored);
        }
    }
}

StoredTables *stored_tables_new(const Pb__Plan *plan, const GPtrArray *rules, RowStore *store, bool is_new,
                                const Pb__Table *before, GError **error)
{
    g_autoptr(GArray) order = plan_by_rank(plan);
    LinkGraph *graph = link_graph_new(plan, error);

    if (graph == NULL) {
        return NULL;
    }
    g_autoptr(StoredTables) tables = g_new0(StoredTables, 1);
    tables->plan = plan;
    tables->store = store;
    tables->graph = graph;
    tables->complete = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tables->opened = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tables->by_index = g_new0(TableInStore, plan->n_tables + 1);
    tables->order = g_ptr_array_new();
    tables->key = g_string_new(NULL);
    tables->bytes = g_string_new(NULL);
    for (guint i = 0; i < order->len; i++) {
        const uint32_t index = g_array_index(order, uint32_t, i);
        const Pb__Table *table = plan->tables[index];

        if (table_is_in_row_store(table)) {
            tables->by_index[index] = (TableInStore){
                index, table, rules->pdata[index], &graph->tables[index], key_of(table), .indexes = g_ptr_array_new()};
            g_ptr_array_add(tables->order, &tables->by_index[index]);
        }
    }
    if (tables->order->len > 0) {
        find_filled(tables, is_new, before);
    }
    stored_tables_invalidate(tables, NULL);
    return row_store_check(store, error) ? g_steal_pointer(&tables) : NULL;
}

void stored_tables_free(StoredTables *tables)
{
    for (guint i = 0; i < tables->order->len; i++) {
        g_array_unref(table_at(tables, i)->key);
        g_ptr_array_unref(table_at(tables, i)->indexes);
        message_free(table_at(tables, i)->inventory_entry);
    }
    link_graph_free(tables->graph);
    g_hash_table_unref(tables->complete);
    g_hash_table_unref(tables->opened);
    g_ptr_array_unref(tables->order);
    g_string_free(tables->key, TRUE);
    g_string_free(tables->bytes, TRUE);
    g_free(tables->by_index);
    g_free(tables);
}

char **stored_tables_unfilled(const StoredTables *tables)
{
    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();

    for (guint i = 0; i < tables->order->len; i++) {
        if (table_at(tables, i)->inventory_entry == NULL) {
            g_strv_builder_add(labels, table_at(tables, i)->table->label);
        }
    }
    return g_strv_builder_end(labels);
}

Pb__LoadReason stored_table_stall_reason(const StoredTables *tables, const TableInStore *stored, const char **anchor)
{
    if (stored->key == NULL || stored->touched != NULL || !table_is_routed_at_commit(stored->table)) {
        return PB__LOAD_REASON__NO_LOAD;
    }
    const GPtrArray *links = stored->links->to_anchors;
    for (guint i = 0; stored->inventory_entry != NULL && i < links->len; i++) {
        const TableInStore *other = &tables->by_index[((const FollowLink *)links->pdata[i])->anchor];

        if (other->touched == NULL) {
            *anchor = other->table->label;
            stored_table_stall_reason(tables, other, anchor);
            return PB__LOAD_REASON__ANCHOR_NOT_STORED;
        }
    }
    return PB__LOAD_REASON__ROWS_NOT_STORED;
}

bool stored_tables_fill(StoredTables *tables, const Record *record, GError **error)
{
    if (record_table(record, tables->plan, error) == NULL) {
        return false;
    }
    TableInStore *stored = &tables->by_index[record->table];
    Cursor body = record->body;

    if (stored->key == NULL || stored->inventory_entry != NULL) {
        return true;
    }
    if (record->kind == RECORD_DEFINITION) {
        g_autofree char *name = map_name("rows", stored->table->oid);

        stored->rows = row_store_map(tables->store, name);
        return true;
    }
    if (record->kind == RECORD_TABLE_ABORT) {
        stored->rows = NULL;
        return true;
    }
    row_read(&body, tables->row, stored->table->n_columns);
    if (stored->rows == NULL || record->kind != RECORD_INSERT || body.failed) {
        return error_set(error, ERROR_CORRUPT, "a record of kind %u is out of place in a snapshot", record->kind);
    }
    add_rows(tables, stored, stored->rows, 1);
    return row_store_check(tables->store, error);
}

bool stored_tables_end_fill(StoredTables *tables, bool is_complete, GError **error)
{
    for (guint i = 0; is_complete && i < tables->order->len; i++) {
        TableInStore *stored = table_at(tables, i);

        if (stored->inventory_entry == NULL && stored->rows != NULL) {
            stored->inventory_entry = MESSAGE_NEW(row_store_table);
            stored->inventory_entry->oid = stored->table->oid;
            stored->inventory_entry->version = stored_version(stored->table);
        }
    }
    stored_tables_invalidate(tables, NULL);
    return row_store_check(tables->store, error);
}
