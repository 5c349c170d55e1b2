#include "target/sql/state/sql_table_states.h"

#include "proto/message.h"
#include "target/sql/catalog/sql_names.h"
#include "target/sql/state/sql_state_schema.h"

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

SqlStoredTable *sql_table_states_edit(SqlTarget *target, const char *label)
{
    SqlStoredTable *changed = g_hash_table_lookup(target->states->changed, label);
    const SqlStoredTable *stored = g_hash_table_lookup(target->states->stored, label);

    if (changed != NULL) {
        return changed;
    }
    return put_table(target, stored != NULL ? sql_stored_table_copy(stored) : sql_stored_table_new(label));
}

static void add_discard_update(SqlTarget *target, const char *label, const char *new_label)
{
    const DiscardUpdate update = {sql_state_escape_name(label),
                                  new_label != NULL ? sql_state_escape_name(new_label) : NULL};

    target->base.in_transaction = true;
    g_array_append_vals(target->states->discard_updates, &update, 1);
}

void sql_table_states_set_layout(SqlTarget *target, const char *label, Pb__SqlLayout *layout)
{
    sql_stored_table_set_layout(sql_table_states_edit(target, label), target->dialect, layout);
}

void sql_table_states_rename(SqlTarget *target, const char *label, const Pb__Alias *to, const char *source_label)
{
    SqlStoredTable *table = sql_stored_table_copy(sql_table_states_edit(target, label));

    sql_stored_text_replace(&table->label, to->label);
    sql_stored_text_replace(&table->state.schema, to->schema);
    sql_stored_text_replace(&table->state.name, to->name);
    sql_stored_text_replace(&table->state.source_label, source_label);
    add_discard_update(target, label, to->label);
    put_table(target, sql_stored_table_new(label));
    put_table(target, table);
}

void sql_table_states_settle_discards(SqlTarget *target, const char *label)
{
    add_discard_update(target, label, NULL);
}

void sql_table_states_forget(SqlTarget *target, const char *label)
{
    sql_table_states_settle_discards(target, label);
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

GPtrArray *sql_table_states_choose(const SqlTarget *target, const char *const *labels)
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

bool sql_table_states_read_again(SqlTarget *target, const char *const *labels, GError **error)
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
