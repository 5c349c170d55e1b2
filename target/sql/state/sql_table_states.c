#include "target/sql/state/sql_table_states.h"

#include "plan/table.h"
#include "proto/message.h"
#include "target/sql/catalog/sql_catalog.h"
#include "target/sql/catalog/sql_names.h"
#include "target/sql/state/sql_state_schema.h"
#include "target/sql/state/sql_stored_table.h"

/* What happens to the discards of a table that are not settled. The labels are escaped. */
typedef struct {
    char *label;
    char *new_label; /* NULL if they are settled */
} DiscardUpdate;

struct SqlTableStates {
    GHashTable *stored;      /* from sql_stored_tables_new(), as last read or written */
    GHashTable *changed;     /* the same; these take the place of the stored ones */
    GArray *discard_updates; /* in order, because tables may swap their labels */
};

static void discard_update_clear(void *data)
{
    DiscardUpdate *update = data;

    g_free(update->label);
    g_free(update->new_label);
}

static SqlTableStates *states_new(void)
{
    SqlTableStates *states = g_new(SqlTableStates, 1);

    *states = (SqlTableStates){sql_stored_tables_new(), sql_stored_tables_new(),
                               g_array_new(FALSE, FALSE, sizeof(DiscardUpdate))};
    g_array_set_clear_func(states->discard_updates, discard_update_clear);
    return states;
}

void sql_table_states_free(SqlTableStates *states)
{
    if (states != NULL) {
        g_hash_table_unref(states->stored);
        g_hash_table_unref(states->changed);
        g_array_unref(states->discard_updates);
        g_free(states);
    }
}

bool sql_table_states_load(SqlTarget *target, GError **error)
{
    bool exists = false;

    if (target->states == NULL) {
        target->states = states_new();
    }
    g_hash_table_remove_all(target->states->stored);
    return sql_state_schema_find(target, "trailhub_tables", &exists, error) &&
           (!exists || sql_stored_tables_read(target, NULL, target->states->stored, error));
}

static const SqlStoredTable *find_table(const SqlTarget *target, const char *label)
{
    const SqlStoredTable *changed = g_hash_table_lookup(target->states->changed, label);

    return changed != NULL ? changed : g_hash_table_lookup(target->states->stored, label);
}

/* Returns the SqlStoredTable of each label. */
static GPtrArray *all_tables(const SqlTarget *target)
{
    const SqlTableStates *states = target->states;
    GPtrArray *tables = g_ptr_array_new();
    GHashTableIter each;
    void *label = NULL;
    void *table = NULL;

    for (g_hash_table_iter_init(&each, states->changed); g_hash_table_iter_next(&each, NULL, &table);) {
        g_ptr_array_add(tables, table);
    }
    for (g_hash_table_iter_init(&each, states->stored); g_hash_table_iter_next(&each, &label, &table);) {
        if (!g_hash_table_contains(states->changed, label)) {
            g_ptr_array_add(tables, table);
        }
    }
    return tables;
}

const StoredTableState *sql_table_states_find(const SqlTarget *target, const char *label)
{
    const SqlStoredTable *table = find_table(target, label);

    return table != NULL && table->state.state != TABLE_UNKNOWN ? &table->state : NULL;
}

const Pb__SqlLayout *sql_table_states_layout(const SqlTarget *target, const char *label)
{
    const SqlStoredTable *table = find_table(target, label);

    return table != NULL ? table->layout : NULL;
}

static gboolean has_name_key(void *label G_GNUC_UNUSED, void *table, void *key)
{
    return g_strcmp0(((const SqlStoredTable *)table)->name_key, key) == 0;
}

const char *sql_table_states_owner(const SqlTarget *target, const char *name)
{
    g_autofree char *key = sql_name_key(target->dialect, name);
    const SqlStoredTable *changed = g_hash_table_find(target->states->changed, has_name_key, key);
    const SqlStoredTable *owner =
        changed != NULL ? changed : g_hash_table_find(target->states->stored, has_name_key, key);

    return owner != NULL && find_table(target, owner->label) == owner ? owner->label : NULL;
}

/* Takes over `table`. */
static SqlStoredTable *put_table(SqlTarget *target, SqlStoredTable *table)
{
    target->base.in_transaction = true;
    g_hash_table_replace(target->states->changed, table->label, table);
    return table;
}

static SqlStoredTable *edit_table(SqlTarget *target, const char *label)
{
    SqlStoredTable *changed = g_hash_table_lookup(target->states->changed, label);
    const SqlStoredTable *stored = g_hash_table_lookup(target->states->stored, label);

    if (changed != NULL) {
        return changed;
    }
    return put_table(target, stored != NULL ? sql_stored_table_copy(stored) : sql_stored_table_new(label));
}

/* NULL if the table has no state, or is another source's. */
static StoredTableState *edit_own_state(SqlTarget *target, const char *label)
{
    const StoredTableState *state = sql_table_states_find(target, label);

    return state != NULL && state->is_ours ? &edit_table(target, label)->state : NULL;
}

static void add_discard_update(SqlTarget *target, const char *label, const char *new_label)
{
    const DiscardUpdate update = {sql_state_escape_name(label),
                                  new_label != NULL ? sql_state_escape_name(new_label) : NULL};

    target->base.in_transaction = true;
    g_array_append_vals(target->states->discard_updates, &update, 1);
}

static void replace_text(char **field, const char *text)
{
    char *copy = g_strdup(text);

    g_free(*field);
    *field = copy;
}

void sql_table_states_set_layout(SqlTarget *target, const char *label, Pb__SqlLayout *layout)
{
    sql_stored_table_set_layout(edit_table(target, label), target->dialect, layout);
}

void sql_table_states_rename(SqlTarget *target, const char *label, const Pb__Alias *to, const char *source_label)
{
    SqlStoredTable *table = sql_stored_table_copy(edit_table(target, label));

    replace_text(&table->label, to->label);
    replace_text(&table->state.schema, to->schema);
    replace_text(&table->state.name, to->name);
    replace_text(&table->state.source_label, source_label);
    add_discard_update(target, label, to->label);
    put_table(target, sql_stored_table_new(label));
    put_table(target, table);
}

void sql_table_states_forget(SqlTarget *target, const char *label)
{
    add_discard_update(target, label, NULL);
    put_table(target, sql_stored_table_new(label));
}

bool sql_table_states_update_discards(SqlTarget *target, GError **error)
{
#define OF_UNSETTLED " WHERE source = ? AND " IS_UNSETTLED " AND label = ?"
    GArray *updates = target->states->discard_updates;
    const SqlValue source = sql_text(target->base.source);
    bool ok = true;

    for (guint i = 0; ok && i < updates->len; i++) {
        const DiscardUpdate *update = &g_array_index(updates, DiscardUpdate, i);
        const SqlStatement *move = SQL_STATEMENT("UPDATE trailhub_discards SET label = ?" OF_UNSETTLED,
                                                 sql_text(update->new_label), source, sql_text(update->label));
        const SqlStatement *settle = SQL_STATEMENT(CLOSE_AS("'settled'") OF_UNSETTLED, source, sql_text(update->label));
        ok = sql_state_write(target, update->new_label != NULL ? move : settle, NULL, error);
    }
    g_array_set_size(updates, 0);
    return ok;
}

static void clear_current_names(Pb__SqlLayout *layout)
{
    message_take_text(&layout->current_name, NULL);
    for (size_t i = 0; i < layout->n_columns; i++) {
        message_take_text(&layout->columns[i]->current_name, NULL);
    }
}

bool sql_table_states_flush(SqlTarget *target, GError **error)
{
    SqlTableStates *states = target->states;
    GHashTableIter each;
    const char *label = NULL;
    SqlStoredTable *table = NULL;
    bool ok = sql_table_states_update_discards(target, error);

    /* All rows are deleted first, because tables may swap their names. */
    g_hash_table_iter_init(&each, states->changed);
    while (ok && g_hash_table_iter_next(&each, (void **)&label, NULL)) {
        ok = sql_stored_table_delete(target, label, error);
        g_hash_table_remove(states->stored, label);
    }
    g_hash_table_iter_init(&each, states->changed);
    while (ok && g_hash_table_iter_next(&each, NULL, (void **)&table)) {
        if (table->state.state == TABLE_UNKNOWN) {
            g_hash_table_iter_remove(&each);
            continue;
        }
        if (table->layout != NULL) {
            clear_current_names(table->layout);
        }
        g_hash_table_iter_steal(&each);
        g_hash_table_replace(states->stored, table->label, table);
        ok = sql_stored_table_insert(target, table, error);
    }
    return ok;
}

void sql_table_states_undo(SqlTarget *target)
{
    if (target->states != NULL) {
        g_hash_table_remove_all(target->states->changed);
        g_array_set_size(target->states->discard_updates, 0);
    }
}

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

/* Returns the SqlStoredTable of those `labels` that have one. NULL means all. */
static GPtrArray *chosen_tables(const SqlTarget *target, const char *const *labels)
{
    GPtrArray *tables = labels != NULL ? g_ptr_array_new() : all_tables(target);

    for (; labels != NULL && *labels != NULL; labels++) {
        const SqlStoredTable *table = find_table(target, *labels);
        if (table != NULL && !g_ptr_array_find(tables, table, NULL)) {
            g_ptr_array_add(tables, (void *)table);
        }
    }
    return tables;
}

/* Other sources and the operator change the rows too. */
static bool read_again(SqlTarget *target, const char *const *labels, GError **error)
{
    GHashTable *stored = target->states->stored;
    bool ok = true;

    if (labels == NULL) {
        g_hash_table_remove_all(stored);
        return sql_stored_tables_read(target, NULL, stored, error);
    }
    for (; ok && *labels != NULL; labels++) {
        g_hash_table_remove(stored, *labels);
        ok = sql_stored_tables_read(target, *labels, stored, error);
    }
    return ok;
}

static bool forget_dropped_tables(SqlTarget *target, const char *const *labels, GError **error)
{
    const bool was_in_transaction = target->base.in_transaction;
    g_autoptr(GHashTable) present = sql_catalog_list_tables(target->connection, error);
    g_autoptr(GPtrArray) tables = chosen_tables(target, labels);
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

    if (!read_again(target, labels, error) || !forget_dropped_tables(target, labels, error)) {
        return NULL;
    }
    g_autoptr(GPtrArray) tables = chosen_tables(target, labels);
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
    StoredTableState *stored = &edit_table(sql_target(base), table->label)->state;

    replace_text(&stored->source, base->source);
    replace_text(&stored->schema, table->schema);
    replace_text(&stored->name, table->name);
    replace_text(&stored->source_label, table_source(table).label);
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
    g_autoptr(GPtrArray) tables = chosen_tables(target, label != NULL ? labels : NULL);

    for (guint i = 0; i < tables->len; i++) {
        const SqlStoredTable *table = tables->pdata[i];
        if (table->state.is_ours && table->state.state == TABLE_LIVE) {
            edit_table(target, table->label)->state.state = TABLE_NEEDS_LOAD;
        }
    }
    return true;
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
    add_discard_update(sql_target(target), label, NULL);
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
    .retire = retire,
    .mark_diverged = mark_diverged,
    .mark_equal = mark_equal,
    .expect_dependencies = expect_dependencies,
};
