#include "target/sql/state/sql_state_driver.h"

#include "plan/table.h"
#include "target/sql/catalog/sql_catalog.h"
#include "target/sql/catalog/sql_names.h"
#include "target/sql/state/sql_table_states.h"

static bool has_columns_of(const SqlTarget *target, const SqlTableInfo *table, const Pb__SqlLayout *layout)
{
    bool has_all = table != NULL;

    for (size_t i = 0; has_all && i < layout->n_columns; i++) {
        has_all = sql_table_info_column(target->dialect, table, layout->columns[i]->name) != NULL;
    }
    return has_all;
}

/* Whether one of the `present` tables has the layout's columns, and belongs to no label. */
static bool find_lookalike(SqlTarget *target, GHashTable *present, const Pb__SqlLayout *layout, bool *is_found,
                           GError **error)
{
    GHashTableIter each;
    const char *name = NULL;

    g_hash_table_iter_init(&each, present);
    while (!*is_found && g_hash_table_iter_next(&each, NULL, (void **)&name)) {
        g_autoptr(SqlTableInfo) table = NULL;

        if (sql_name_is_own(name) || sql_table_states_owner(target, name) != NULL) {
            continue;
        }
        if (!sql_catalog_read_table(target->connection, name, &table, error)) {
            return false;
        }
        *is_found = has_columns_of(target, table, layout);
    }
    return true;
}

/* Names that share a key may still be those of two tables, as on MariaDB, where that depends on the file system. */
static bool find_name(SqlTarget *target, GHashTable *present, const char *name, bool *exists, GError **error)
{
    g_autofree char *key = sql_name_key(target->dialect, name);
    const char *listed = g_hash_table_lookup(present, key);
    g_autoptr(SqlTableInfo) table = NULL;
    const bool is_unclear = listed != NULL && strcmp(listed, name) != 0;
    const bool ok = !is_unclear || sql_catalog_read_table(target->connection, name, &table, error);

    *exists = is_unclear ? table != NULL : listed != NULL;
    return ok;
}

static bool forget_if_dropped(SqlTarget *target, GHashTable *present, const SqlStoredTable *table, GError **error)
{
    const Pb__SqlLayout *layout = table->layout;

    if (table->state.state == TABLE_UNKNOWN || !table->state.is_ours) {
        return true;
    }
    g_autofree char *name = sql_table_current_name(target->dialect, layout, table->state.schema, table->state.name);
    bool exists = false;

    if (!find_name(target, present, name, &exists, error)) {
        return false;
    }
    /* With `ddl: stop`, the operator renames a table before the spoke comes to the source's rename. */
    if (!exists && target->base.options->halts_on_ddl && table->state.state == TABLE_LIVE && layout != NULL &&
        !find_lookalike(target, present, layout, &exists, error)) {
        return false;
    }
    if (!exists) {
        sql_table_states_forget(target, table->label);
    }
    return true;
}

static bool forget_dropped_tables(SqlTarget *target, const char *const *labels, GError **error)
{
    const bool was_in_transaction = target->base.in_transaction;
    g_autoptr(GHashTable) present = sql_catalog_list_tables(target->connection, error);
    g_autoptr(GPtrArray) tables = sql_table_states_choose(target, labels);
    bool ok = present != NULL;

    for (guint i = 0; ok && i < tables->len; i++) {
        ok = forget_if_dropped(target, present, tables->pdata[i], error);
    }
    /* Otherwise the table would count as live again if the site created it before the next commit. */
    return ok && (was_in_transaction || target_commit_in_place(&target->base, error));
}

static GHashTable *read_tables(Target *base, const char *const *labels, GError **error)
{
    SqlTarget *target = sql_target(base);

    if (!sql_table_states_read_again(target, labels, error) || !forget_dropped_tables(target, labels, error)) {
        return NULL;
    }
    g_autoptr(GPtrArray) tables = sql_table_states_choose(target, labels);
    GHashTable *states = stored_table_states_new();

    for (guint i = 0; i < tables->len; i++) {
        const SqlStoredTable *table = tables->pdata[i];
        if (table->state.state != TABLE_UNKNOWN) {
            g_hash_table_insert(states, g_strdup(table->label), sql_stored_table_copy_state(table));
        }
    }
    return states;
}

/* If another source feeds the table, its row makes the flush fail. */
static bool set_table(Target *base, const Pb__Table *table, TableState state, GError **error G_GNUC_UNUSED)
{
    StoredTableState *stored = &sql_table_states_edit(sql_target(base), table->label)->state;

    sql_stored_text_replace(&stored->source, base->source);
    sql_stored_text_replace(&stored->schema, table->schema);
    sql_stored_text_replace(&stored->name, table->name);
    sql_stored_text_replace(&stored->source_label, table_source(table).label);
    stored->is_ours = true;
    stored->state = state;
    stored->rule_hash = table->rule_hash;
    stored->column_hash = state == TABLE_LIVE ? table->column_hash : 0;
    stored->load_hash = table->load_hash;
    stored->source_oid = table->oid != 0 ? table->oid : stored->source_oid;
    return true;
}

static bool request_load(Target *base, const char *label, GError **error G_GNUC_UNUSED)
{
    SqlTarget *target = sql_target(base);
    const char *const labels[] = {label, NULL};
    g_autoptr(GPtrArray) tables = sql_table_states_choose(target, label != NULL ? labels : NULL);

    for (guint i = 0; i < tables->len; i++) {
        const SqlStoredTable *table = tables->pdata[i];
        if (table->state.is_ours && table->state.state == TABLE_LIVE) {
            sql_table_states_edit(target, table->label)->state.state = TABLE_NEEDS_LOAD;
        }
    }
    return true;
}

static bool request_whole_load(Target *base, const char *label, GError **error G_GNUC_UNUSED)
{
    SqlTarget *target = sql_target(base);
    const char *const labels[] = {label, NULL};
    g_autoptr(GPtrArray) tables = sql_table_states_choose(target, label != NULL ? labels : NULL);

    for (guint i = 0; i < tables->len; i++) {
        const SqlStoredTable *table = tables->pdata[i];
        if (table->state.is_ours && (table->state.state == TABLE_LIVE || table->state.state == TABLE_NEEDS_LOAD)) {
            StoredTableState *stored = &sql_table_states_edit(target, table->label)->state;
            stored->state = TABLE_NEEDS_LOAD;
            stored->column_hash = stored->load_hash = 0;
        }
    }
    return true;
}

/* NULL if the table has no state, or is another source's. */
static StoredTableState *edit_own_state(SqlTarget *target, const char *label)
{
    const StoredTableState *state = sql_table_states_find(target, label);

    return state != NULL && state->is_ours ? &sql_table_states_edit(target, label)->state : NULL;
}

static bool retire(Target *target, const char *label, GError **error G_GNUC_UNUSED)
{
    StoredTableState *stored = edit_own_state(sql_target(target), label);

    if (stored != NULL) {
        stored->state = TABLE_RETIRED;
    }
    return true;
}

static bool mark_diverged(Target *target, const char *label, uint64_t new_discards, GError **error G_GNUC_UNUSED)
{
    StoredTableState *stored = edit_own_state(sql_target(target), label);

    if (stored != NULL) {
        stored->discards += new_discards;
        stored->is_diverged = true;
    }
    return true;
}

static bool mark_equal(Target *target, const char *label, GError **error G_GNUC_UNUSED)
{
    StoredTableState *stored = edit_own_state(sql_target(target), label);

    if (stored != NULL) {
        stored->is_diverged = false;
    }
    sql_table_states_settle_discards(sql_target(target), label);
    return true;
}

/* They matter only to a target that computes values as the source does. */
static void expect_dependencies(Target *target G_GNUC_UNUSED, const Pb__Plan *plan G_GNUC_UNUSED)
{
}

const TableStateDriver SQL_TABLE_STATES = {
    .table_prefix = SQL_OWN_PREFIX,
    .read_tables = read_tables,
    .set_table = set_table,
    .request_load = request_load,
    .request_whole_load = request_whole_load,
    .retire = retire,
    .mark_diverged = mark_diverged,
    .mark_equal = mark_equal,
    .expect_dependencies = expect_dependencies,
};
