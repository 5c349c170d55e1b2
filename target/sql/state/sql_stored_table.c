#include "target/sql/state/sql_stored_table.h"

#include "base/sqlstate.h"
#include "proto/message.h"
#include "target/sql/catalog/sql_names.h"
#include "target/sql/state/sql_state_schema.h"

#define COLUMN_NAMES                                                                                              \
    "label, name_key, source, state, schema_name, table_name, source_label, source_oid, rule_hash, column_hash, " \
    "load_hash, discards, diverged, layout"

enum {
    LABEL,
    NAME_KEY,
    SOURCE,
    STATE,
    SCHEMA,
    NAME,
    SOURCE_LABEL,
    SOURCE_OID,
    RULE_HASH,
    COLUMN_HASH,
    LOAD_HASH,
    DISCARDS,
    IS_DIVERGED,
    LAYOUT,
    COLUMN_COUNT
};

static const SqlBinding BINDINGS[COLUMN_COUNT] = {
    BIND_TEXT,    BIND_TEXT,    BIND_TEXT,    BIND_TEXT,    BIND_TEXT,    BIND_TEXT,    BIND_TEXT,
    BIND_INTEGER, BIND_INTEGER, BIND_INTEGER, BIND_INTEGER, BIND_INTEGER, BIND_INTEGER, BIND_LONG_BYTES};

SqlStoredTable *sql_stored_table_new(const char *label)
{
    SqlStoredTable *table = g_new0(SqlStoredTable, 1);

    table->label = g_strdup(label);
    return table;
}

static StoredTableState with_own_texts(StoredTableState state)
{
    state.source = g_strdup(state.source);
    state.schema = g_strdup(state.schema);
    state.name = g_strdup(state.name);
    state.source_label = g_strdup(state.source_label);
    return state;
}

SqlStoredTable *sql_stored_table_copy(const SqlStoredTable *table)
{
    SqlStoredTable *copy = sql_stored_table_new(table->label);

    copy->state = with_own_texts(table->state);
    copy->layout = table->layout != NULL ? message_copy(table->layout) : NULL;
    copy->name_key = g_strdup(table->name_key);
    return copy;
}

void sql_stored_table_free(SqlStoredTable *table)
{
    stored_table_state_clear(&table->state);
    message_free(table->layout);
    g_free(table->name_key);
    g_free(table->label);
    g_free(table);
}

StoredTableState *sql_stored_table_copy_state(const SqlStoredTable *table)
{
    StoredTableState *copy = g_new(StoredTableState, 1);

    *copy = with_own_texts(table->state);
    return copy;
}

void sql_stored_text_replace(char **field, const char *text)
{
    char *copy = g_strdup(text);

    g_free(*field);
    *field = copy;
}

void sql_stored_table_set_layout(SqlStoredTable *table, const Dialect *dialect, Pb__SqlLayout *layout)
{
    message_free(table->layout);
    g_free(table->name_key);
    table->layout = layout;
    table->name_key = layout != NULL ? sql_name_key(dialect, layout->name) : NULL;
}

GHashTable *sql_stored_tables_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)sql_stored_table_free);
}

typedef struct {
    const SqlTarget *target;
    GHashTable *tables;
} StoredTableScan;

static bool take_row(void *context, const SqlValue *row, GError **error)
{
    const StoredTableScan *scan = context;
    g_autofree char *label = sql_state_unescape_name(&row[LABEL]);
    g_autofree char *state = sql_value_copy_text(&row[STATE]);
    SqlStoredTable *table = sql_stored_table_new(label);

    table->state = (StoredTableState){.source = sql_value_copy_text(&row[SOURCE]),
                                      .state = table_state_from_name(state),
                                      .rule_hash = (uint64_t)sql_state_integer(&row[RULE_HASH]),
                                      .column_hash = (uint64_t)sql_state_integer(&row[COLUMN_HASH]),
                                      .load_hash = (uint64_t)sql_state_integer(&row[LOAD_HASH]),
                                      .discards = (uint64_t)sql_state_integer(&row[DISCARDS]),
                                      .is_diverged = sql_state_integer(&row[IS_DIVERGED]) != 0,
                                      .schema = sql_state_unescape_name(&row[SCHEMA]),
                                      .name = sql_state_unescape_name(&row[NAME]),
                                      .source_oid = (uint32_t)sql_state_integer(&row[SOURCE_OID]),
                                      .source_label = sql_state_unescape_name(&row[SOURCE_LABEL])};
    table->state.is_ours = strcmp(table->state.source, scan->target->base.source) == 0;
    g_hash_table_replace(scan->tables, table->label, table);
    if (row[LAYOUT].kind < SQL_VALUE_TEXT) {
        return true;
    }
    sql_stored_table_set_layout(
        table, scan->target->dialect,
        message_unpack(&pb__sql_layout__descriptor, row[LAYOUT].bytes, row[LAYOUT].length, error));
    return table->layout != NULL || error_prefix(error, "the row of %s in trailhub_tables is damaged: ", label);
}

bool sql_stored_tables_read(SqlTarget *target, const char *label, GHashTable *tables, GError **error)
{
    g_autofree char *escaped = label != NULL ? sql_state_escape_name(label) : NULL;
    const SqlStatement *all = SQL_PLAIN("SELECT " COLUMN_NAMES " FROM trailhub_tables");
    const SqlStatement *one =
        SQL_STATEMENT("SELECT " COLUMN_NAMES " FROM trailhub_tables WHERE label = ?", sql_text(escaped));

    return sql_state_query(target, label != NULL ? one : all,
                           &(SqlReader){BINDINGS, COLUMN_COUNT, take_row, &(StoredTableScan){target, tables}}, error);
}

bool sql_stored_table_delete(SqlTarget *target, const char *label, GError **error)
{
    g_autofree char *escaped = sql_state_escape_name(label);

    return sql_state_write(
        target,
        SQL_STATEMENT("DELETE FROM trailhub_tables WHERE label = ? AND (source = ? OR state = 'retired')",
                      sql_text(escaped), sql_text(target->base.source)),
        NULL, error);
}

bool sql_stored_table_insert(SqlTarget *target, const SqlStoredTable *table, GError **error)
{
    const StoredTableState *state = &table->state;
    g_autofree char *label = sql_state_escape_name(table->label);
    g_autofree char *name_key = table->name_key != NULL ? sql_state_escape_name(table->name_key) : NULL;
    g_autofree char *schema = sql_state_escape_name(state->schema);
    g_autofree char *name = sql_state_escape_name(state->name);
    g_autofree char *source_label = sql_state_escape_name(state->source_label);
    g_autoptr(GBytes) layout = table->layout != NULL ? message_pack(table->layout) : NULL;
    const SqlValue values[COLUMN_COUNT] = {
        [LABEL] = sql_text(label),
        [NAME_KEY] = sql_text(name_key),
        [SOURCE] = sql_text(state->source),
        [STATE] = sql_text(table_state_name(state->state)),
        [SCHEMA] = sql_text(schema),
        [NAME] = sql_text(name),
        [SOURCE_LABEL] = sql_text(source_label),
        [SOURCE_OID] = sql_integer(state->source_oid),
        [RULE_HASH] = sql_state_unsigned(state->rule_hash),
        [COLUMN_HASH] = sql_state_unsigned(state->column_hash),
        [LOAD_HASH] = sql_state_unsigned(state->load_hash),
        [DISCARDS] = sql_state_unsigned(state->discards),
        [IS_DIVERGED] = sql_integer(state->is_diverged),
        [LAYOUT] = layout != NULL ? sql_bytes(g_bytes_get_data(layout, NULL), g_bytes_get_size(layout)) : (SqlValue){0},
    };
    const SqlStatement insert = {.sql = "INSERT INTO trailhub_tables (" COLUMN_NAMES
                                        ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                                 .values = values,
                                 .parameter_count = COLUMN_COUNT,
                                 .bindings = BINDINGS};
    g_autoptr(GError) failure = NULL;

    if (sql_state_write(target, &insert, NULL, &failure)) {
        return true;
    }
    if (!error_is(failure, ERROR_CONFLICT) || strcmp(target->connection->sqlstate, UNIQUE_VIOLATION) != 0) {
        return error_pass(error, &failure);
    }
    /* The next connection reads the other row, and says what to do. */
    return error_set(error, ERROR_RETRY, "someone else has just claimed %s on the target, and a table has one source",
                     table->label);
}
