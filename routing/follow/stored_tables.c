#include "routing/follow/stored_tables.h"

#include "plan/table_links.h"
#include "proto/message.h"

#include <inttypes.h>

#define INVENTORY_KEY "inventory"

enum {
    INVENTORY_FORMAT = 1
};

static StoredTable *member_at(const StoredTables *keeper, guint place)
{
    return &keeper->members[g_array_index(keeper->order, uint32_t, place)];
}

static const TableLinks *relatives_of(const StoredTables *keeper, const StoredTable *member)
{
    return &keeper->kinship->tables[member->index];
}

static Cursor inventory_key(void)
{
    return cursor_over(INVENTORY_KEY, strlen(INVENTORY_KEY));
}

/* One of another format counts as none, since all in it can be had again. */
static Pb__Inventory *read_inventory(RowStore *store)
{
    Pb__Inventory *inventory = NULL;
    Cursor value;

    if (store_map_get(row_store_map(store, INVENTORY_DRAWER), inventory_key(), &value)) {
        inventory = message_unpack(&pb__inventory__descriptor, value.at, cursor_left(&value), NULL);
    }
    if (inventory == NULL || inventory->format != INVENTORY_FORMAT) {
        message_free(inventory);
        inventory = MESSAGE_NEW(inventory);
    }
    return inventory;
}

bool stored_tables_match(StoredTables *keeper, const StoredTable *member, const Value *row, Moment moment,
                         SpokeSet *set)
{
    if (!rule_match(member->routes, row, set)) {
        return false;
    }
    *set = follow_links_narrow(relatives_of(keeper, member)->takes, keeper->kinship->tallying, row, *set, moment);
    return true;
}

bool stored_tables_index_entry(const FollowLink *bond, const Value *row, Cursor key, GString *entry)
{
    const bool has_values = row_key_append(g_string_truncate(entry, 0), bond->own, row);

    g_string_append_len(entry, (const char *)key.at, (gssize)cursor_left(&key));
    return has_values;
}

/* One pass over the members, which opens the drawers that they are to have. */
typedef struct {
    StoredTables *keeper;
    GHashTable *complete; /* the names of those that were, before */
    GHashTable *wanted;
} Round;

static char *drawer_name(const char *kind, uint64_t number)
{
    return g_strdup_printf("%s %" PRIx64, kind, number);
}

static StoreMap *want(Round *round, const char *kind, uint64_t number)
{
    char *name = drawer_name(kind, number);
    StoreMap *drawer = row_store_map(round->keeper->store, name);

    g_hash_table_add(round->wanted, name);
    return drawer;
}

/* For one that is made from the rows: empties it, and returns false, unless it is complete. */
static bool want_complete(Round *round, const char *kind, uint64_t number, StoreMap **drawer)
{
    g_autofree char *name = drawer_name(kind, number);
    const bool is_complete = g_hash_table_contains(round->complete, name);

    *drawer = want(round, kind, number);
    if (!is_complete) {
        store_map_empty(*drawer);
    }
    return is_complete;
}

/* Fills the member's indexes that `lacks` has a flag for, and the supports of those bonds. */
static bool derive(StoredTables *keeper, const StoredTable *member, const bool *lacks, const GPtrArray *bonds)
{
    const GPtrArray *takes = relatives_of(keeper, member)->takes;
    g_autoptr(GString) key = g_string_new(NULL);
    SpokeSet set = {0};
    Cursor value;

    while (store_map_next(member->rows, key, &value)) {
        g_string_append_len(g_string_truncate(keeper->bytes, 0), (const char *)value.at, (gssize)cursor_left(&value));
        const uint64_t count =
            stored_row_read(cursor_over_string(keeper->bytes), member->table, member->kept, keeper->row);

        for (guint i = 0; i < takes->len; i++) {
            if (lacks[i] &&
                stored_tables_index_entry(takes->pdata[i], keeper->row, cursor_over_string(key), keeper->key)) {
                store_map_put(member->indexes->pdata[i], cursor_over_string(keeper->key), cursor_over(NULL, 0));
            }
        }
        if (bonds->len > 0 && !stored_tables_match(keeper, member, keeper->row, AS_IT_IS, &set)) {
            return false;
        }
        for (guint i = 0; i < bonds->len; i++) {
            follow_link_count(bonds->pdata[i], keeper->kinship->tallying, keeper->row, set, (int64_t)count);
        }
    }
    return true;
}

/* Returns false if one of its rows cannot be judged. */
static bool furnish(Round *round, StoredTable *member)
{
    const TableLinks *relatives = relatives_of(round->keeper, member);
    g_autofree bool *lacks = g_new0(bool, relatives->takes->len + 1);
    g_autoptr(GPtrArray) unsupported = g_ptr_array_new();
    bool lacks_any = false;
    bool can_be_judged = true;

    member->rows = want(round, "rows", member->table->oid);
    g_ptr_array_set_size(member->indexes, (gint)relatives->takes->len);
    for (guint i = 0; i < relatives->takes->len; i++) {
        const FollowLink *bond = relatives->takes->pdata[i];

        lacks[i] = !want_complete(round, "index", bond->own_hash, (StoreMap **)&member->indexes->pdata[i]);
        lacks_any = lacks_any || lacks[i];
        can_be_judged = can_be_judged && bond->support != NULL;
    }
    for (guint i = 0; can_be_judged && i < relatives->takes->len; i++) {
        FollowLink *bond = relatives->takes->pdata[i];

        bond->shaken = want(round, "shaken", bond->own_hash);
    }
    member->touched = can_be_judged ? want(round, "touched", member->table->oid) : NULL;
    member->updates = can_be_judged ? want(round, "updates", member->table->oid) : NULL;
    for (guint i = 0; can_be_judged && i < relatives->is_anchor->len; i++) {
        FollowLink *bond = relatives->is_anchor->pdata[i];

        if (!want_complete(round, "support", bond->support_hash, &bond->support)) {
            g_ptr_array_add(unsupported, bond);
        }
    }
    return (!lacks_any && unsupported->len == 0) || derive(round->keeper, member, lacks, unsupported);
}

static void strip(StoredTables *keeper)
{
    for (guint i = 0; i < keeper->kinship->bonds->len; i++) {
        FollowLink *bond = keeper->kinship->bonds->pdata[i];

        bond->support = bond->shaken = NULL;
    }
    for (guint i = 0; i < keeper->order->len; i++) {
        member_at(keeper, i)->rows = member_at(keeper, i)->touched = member_at(keeper, i)->updates = NULL;
    }
}

static void write_inventory(StoredTables *keeper, GHashTable *drawers)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    Pb__Inventory inventory = PB__INVENTORY__INIT;
    guint count = 0;
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(drawers, &count);

    for (guint i = 0; i < keeper->order->len; i++) {
        if (member_at(keeper, i)->kept != NULL) {
            g_ptr_array_add(tables, member_at(keeper, i)->kept);
        }
    }
    inventory.format = INVENTORY_FORMAT;
    inventory.tables = (Pb__RowStoreTable **)tables->pdata;
    inventory.n_tables = tables->len;
    inventory.maps = names;
    inventory.n_maps = count;
    g_autoptr(GBytes) packed = message_pack(&inventory);
    store_map_put(row_store_map(keeper->store, INVENTORY_DRAWER), inventory_key(), cursor_over_bytes(packed));
}

/* Returns a member whose rows cannot be judged, or NULL once all is in line. */
static StoredTable *try_round(StoredTables *keeper)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Round round = {keeper, keeper->complete, wanted};

    strip(keeper);
    for (guint i = 0; i < keeper->order->len; i++) {
        StoredTable *member = member_at(keeper, i);

        if (member->kept != NULL && !furnish(&round, member)) {
            return member;
        }
    }
    if (keeper->order->len > 0) {
        g_hash_table_add(wanted, g_strdup(INVENTORY_DRAWER));
        write_inventory(keeper, wanted);
    }
    row_store_keep_only(keeper->store, wanted);
    g_hash_table_unref(keeper->complete);
    keeper->complete = g_steal_pointer(&wanted);
    return NULL;
}

void stored_tables_invalidate(StoredTables *keeper, StoredTable *member)
{
    do {
        if (member != NULL) {
            g_clear_pointer(&member->kept, message_free);
        }
    } while ((member = try_round(keeper)) != NULL);
    keeper->has_news = true;
}

void stored_tables_invalidate_all(StoredTables *keeper)
{
    for (guint i = 0; i < keeper->order->len; i++) {
        g_clear_pointer(&member_at(keeper, i)->kept, message_free);
    }
    stored_tables_invalidate(keeper, NULL);
}

static GArray *key_of(const Pb__Table *table)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(KeyPart));

    for (uint32_t i = 0; i < table->n_columns; i++) {
        if (!table_has_firm_key(table) || table_has_in_key(table, i)) {
            g_array_append_vals(parts, &(KeyPart){i, SLACK_NONE}, 1);
        }
    }
    return parts;
}

static void find_seeded(StoredTables *keeper, bool is_new, const Pb__Table *before)
{
    g_autoptr(Pb__Inventory) inventory = read_inventory(keeper->store);

    for (size_t i = 0; i < inventory->n_maps; i++) {
        g_hash_table_add(keeper->complete, g_strdup(inventory->maps[i]));
    }
    for (guint i = 0; i < keeper->order->len; i++) {
        StoredTable *member = member_at(keeper, i);
        const Pb__Table *table = keeper->plan->tables[member->index];

        for (size_t k = 0; k < inventory->n_tables; k++) {
            Pb__RowStoreTable *kept = inventory->tables[k];

            if (kept->oid == table->oid && before != NULL && before->oid == table->oid) {
                stored_table_amend(kept, before, table);
            }
            if (member->kept == NULL && kept->oid == table->oid && kept->version == stored_version(table) &&
                !table->is_lost && !(is_new && table->needs_load)) {
                member->kept = message_copy(kept);
            }
        }
    }
}

StoredTables *stored_tables_new(const Pb__Plan *plan, const GPtrArray *routes, RowStore *store, bool is_new,
                                const Pb__Table *before, GError **error)
{
    g_autoptr(GArray) order = plan_by_rank(plan);
    LinkGraph *kinship = link_graph_new(plan, error);

    if (kinship == NULL) {
        return NULL;
    }
    g_autoptr(StoredTables) keeper = g_new0(StoredTables, 1);
    keeper->plan = plan;
    keeper->store = store;
    keeper->kinship = kinship;
    keeper->complete = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    keeper->members = g_new0(StoredTable, plan->n_tables + 1);
    keeper->order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    keeper->key = g_string_new(NULL);
    keeper->bytes = g_string_new(NULL);
    for (guint i = 0; i < order->len; i++) {
        const uint32_t index = g_array_index(order, uint32_t, i);
        const Pb__Table *table = plan->tables[index];

        if (table_is_in_row_store(table)) {
            keeper->members[index] = (StoredTable){.index = index,
                                                   .table = table,
                                                   .routes = routes->pdata[index],
                                                   .key = key_of(table),
                                                   .indexes = g_ptr_array_new()};
            g_array_append_val(keeper->order, index);
        }
    }
    if (keeper->order->len > 0) {
        find_seeded(keeper, is_new, before);
    }
    stored_tables_invalidate(keeper, NULL);
    return row_store_check(store, error) ? g_steal_pointer(&keeper) : NULL;
}

void stored_tables_free(StoredTables *keeper)
{
    for (guint i = 0; i < keeper->order->len; i++) {
        g_array_unref(member_at(keeper, i)->key);
        g_ptr_array_unref(member_at(keeper, i)->indexes);
        message_free(member_at(keeper, i)->kept);
    }
    link_graph_free(keeper->kinship);
    g_hash_table_unref(keeper->complete);
    g_array_unref(keeper->order);
    g_string_free(keeper->key, TRUE);
    g_string_free(keeper->bytes, TRUE);
    g_free(keeper->members);
    g_free(keeper);
}

char **stored_tables_unfilled(const StoredTables *keeper)
{
    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();

    for (guint i = 0; i < keeper->order->len; i++) {
        if (member_at(keeper, i)->kept == NULL) {
            g_strv_builder_add(labels, member_at(keeper, i)->table->label);
        }
    }
    return g_strv_builder_end(labels);
}

bool stored_table_is_stalled(const StoredTable *member)
{
    return member->key != NULL && member->touched == NULL && table_is_routed_at_commit(member->table);
}

static void seed_row(StoredTables *keeper, const StoredTable *member, const Value *row)
{
    Cursor found;

    row_key_append(g_string_truncate(keeper->key, 0), member->key, row);
    const Cursor key = cursor_over_string(keeper->key);
    const uint64_t alike =
        !table_has_firm_key(member->table) && store_map_get(member->rows, key, &found) ? cursor_varint(&found) : 0;
    stored_row_write(keeper->bytes, member->table, row, alike + 1);
    store_map_put(member->rows, key, cursor_over_string(keeper->bytes));
}

bool stored_tables_fill(StoredTables *keeper, const Record *record, GError **error)
{
    if (record_table(record, keeper->plan, error) == NULL) {
        return false;
    }
    StoredTable *member = &keeper->members[record->table];
    Cursor body = record->body;

    if (member->key == NULL || member->kept != NULL) {
        return true;
    }
    if (record->kind == RECORD_DEFINITION) {
        g_autofree char *name = drawer_name("rows", member->table->oid);

        member->rows = row_store_map(keeper->store, name);
        return true;
    }
    row_read(&body, keeper->row, member->table->n_columns);
    if (member->rows == NULL || record->kind != RECORD_INSERT || body.failed) {
        return error_set(error, ERROR_CORRUPT, "a record of kind %u is out of place in a snapshot", record->kind);
    }
    seed_row(keeper, member, keeper->row);
    return row_store_check(keeper->store, error);
}

bool stored_tables_end_fill(StoredTables *keeper, bool is_complete, GError **error)
{
    for (guint i = 0; is_complete && i < keeper->order->len; i++) {
        StoredTable *member = member_at(keeper, i);

        if (member->kept == NULL && member->rows != NULL) {
            member->kept = MESSAGE_NEW(row_store_table);
            member->kept->oid = member->table->oid;
            member->kept->version = stored_version(member->table);
        }
    }
    stored_tables_invalidate(keeper, NULL);
    return row_store_check(keeper->store, error);
}
