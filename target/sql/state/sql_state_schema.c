#include "target/sql/state/sql_state_schema.h"

#include "base/sqlstate.h"
#include "target/sql/catalog/sql_catalog.h"
#include "target/sql/catalog/sql_names.h"

#include <inttypes.h>

#define FORMAT_TABLE "trailhub_format"

enum {
    STATE_FORMAT = 1
};

typedef struct {
    const char *name;
    const char *columns; /* with the StateDialect's types in braces */
} StateTable;

/* A text that may be empty allows NULL, which is how Oracle stores it. UNIQUE is the only way to get an index from
 * CREATE TABLE on every database. */
static const StateTable STATE_TABLES[] = {
    {FORMAT_TABLE, "version {integer} NOT NULL PRIMARY KEY"},
    {"trailhub_positions", "source {word} NOT NULL PRIMARY KEY, spoke {name} NOT NULL, commits {integer} NOT NULL, "
                           "epoch {integer} NOT NULL, sequence_number {integer} NOT NULL, lsn {integer} NOT NULL, "
                           "committed_us {integer} NOT NULL, hub {word}, origin {word}"},
    {"trailhub_tables",
     "label {name} NOT NULL PRIMARY KEY, name_key {name} UNIQUE, source {word} NOT NULL, state {word} NOT NULL, "
     "schema_name {name}, table_name {name}, source_label {name}, source_oid {integer} NOT NULL, "
     "rule_hash {integer} NOT NULL, column_hash {integer} NOT NULL, load_hash {integer} NOT NULL, "
     "discards {integer} NOT NULL, diverged {integer} NOT NULL, layout {long_bytes}"},
    {"trailhub_discards",
     "id {identity}, source {word} NOT NULL, label {name} NOT NULL, operation {word} NOT NULL, lsn {integer} NOT NULL, "
     "discarded_at {time} NOT NULL, state {word} NOT NULL, error_code {word}, cause {long_text}, old_row {long_text}, "
     "new_row {long_text}, trail_record {long_bytes} NOT NULL, column_hash {integer} NOT NULL, "
     "load_hash {integer} NOT NULL, old_key {integer}, new_key {integer}, "
     "UNIQUE (source, state, id), UNIQUE (old_key, id), UNIQUE (new_key, id)"},
    {"trailhub_heartbeat", "source {word} NOT NULL PRIMARY KEY, committed_at {time} NOT NULL, "
                           "captured_at {time} NOT NULL, routed_at {time} NOT NULL, applied_at {time} NOT NULL"},
    {"trailhub_ddl", "source {word} NOT NULL, step_number {integer} NOT NULL, step {long_bytes} NOT NULL, "
                     "PRIMARY KEY (source, step_number)"},
};

static char *creation_of(const StateDialect *dialect, const StateTable *table)
{
    const char *const types[][2] = {
        {"{integer}", dialect->integer}, {"{identity}", dialect->identity},   {"{word}", dialect->word},
        {"{name}", dialect->name},       {"{long_text}", dialect->long_text}, {"{long_bytes}", dialect->long_bytes},
        {"{time}", dialect->time}};
    GString *sql = g_string_new(NULL);

    g_string_printf(sql, "CREATE TABLE %s (%s)%s", table->name, table->columns, dialect->table_options);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        g_string_replace(sql, types[i][0], types[i][1], 0);
    }
    return g_string_free(sql, FALSE);
}

/* `present` is from sql_catalog_list_tables(). */
static bool is_among(const SqlTarget *target, GHashTable *present, const char *name)
{
    g_autofree char *spelled = sql_table_name(target->dialect, "public", name);
    g_autofree char *key = sql_name_key(target->dialect, spelled);

    return g_hash_table_contains(present, key);
}

/* Leaves `*format` as it is if none is stored. */
static bool check_format(SqlTarget *target, GHashTable *present, int64_t *format, GError **error)
{
    if (is_among(target, present, FORMAT_TABLE) &&
        !sql_query_integer(target->connection, SQL_PLAIN("SELECT MAX(version) FROM " FORMAT_TABLE), format, error)) {
        return sql_state_explain(target, error);
    }
    if (*format == 0 || *format == STATE_FORMAT) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "the target's tables trailhub_* have format %" PRId64 ", and this release reads %d",
              *format, STATE_FORMAT);
    return error_hint(error, "run the release of trailhub that wrote them, or a later one");
}

bool sql_state_schema_find(SqlTarget *target, const char *name, bool *exists, GError **error)
{
    g_autoptr(GHashTable) present = sql_catalog_list_tables(target->connection, error);
    int64_t format = 0;

    *exists = present != NULL && is_among(target, present, name);
    return present != NULL && check_format(target, present, &format, error);
}

static bool create_table(SqlTarget *target, const StateTable *table, GError **error)
{
    g_autofree char *sql = creation_of(target->dialect->state, table);
    g_autoptr(GError) failure = NULL;
    bool exists = false;

    if (sql_execute_once(target->connection, sql, &failure)) {
        return true;
    }
    /* Another agent may have been faster, and each database has its own errors for that. */
    if (!error_is(failure, ERROR_RETRY) && !sql_state_schema_find(target, table->name, &exists, error)) {
        return false;
    }
    if (exists) {
        return true;
    }
    error_prefix(&failure, "cannot create the table %s on the target: ", table->name);
    if (error_is(failure, ERROR_PROBLEM)) {
        error_hint(&failure, "the spoke's user needs %s", target->dialect->state->privileges);
    }
    return error_pass(error, &failure);
}

static bool store_format(SqlTarget *target, GError **error)
{
    const SqlStatement *insert = SQL_STATEMENT("INSERT INTO " FORMAT_TABLE " VALUES (?)", sql_integer(STATE_FORMAT));

    return sql_state_insert_once(target, insert, error);
}

/* A server may enforce a storage engine, and a restore may choose another. */
static bool check_has_transactions(SqlTarget *target, const char *name, GError **error)
{
    g_autofree char *spelled = sql_table_name(target->dialect, "public", name);
    g_autoptr(SqlTableInfo) table = NULL;

    if (!sql_catalog_read_table(target->connection, spelled, &table, error)) {
        return false;
    }
    if (table == NULL || table->obstacle == NULL) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "%s on the target %s", name, table->obstacle);
    return error_hint(error, "make all tables trailhub_* ordinary tables with transactions, as the spoke creates them");
}

bool sql_state_schema_create(SqlTarget *target, GError **error)
{
    g_autoptr(GHashTable) present = sql_catalog_list_tables(target->connection, error);
    int64_t format = 0;
    bool ok = present != NULL && check_format(target, present, &format, error);

    /* The format comes first, so no other table exists without it. */
    for (size_t i = 0; ok && i < G_N_ELEMENTS(STATE_TABLES); i++) {
        ok = (is_among(target, present, STATE_TABLES[i].name) || create_table(target, &STATE_TABLES[i], error)) &&
             (i > 0 || format != 0 || store_format(target, error));
    }
    return ok && check_has_transactions(target, "trailhub_positions", error);
}

bool sql_state_explain(const SqlTarget *target, GError **error)
{
    if (error == NULL || error_is(*error, ERROR_RETRY)) {
        return false;
    }
    if (sql_failed_with(target->connection, UNDEFINED_TABLE)) {
        (*error)->code = ERROR_RETRY;
    }
    return error_prefix(error, "cannot use the tables trailhub_* on the target: ");
}

bool sql_state_write(SqlTarget *target, const SqlStatement *statement, int64_t *found, GError **error)
{
    return sql_target_write(target, statement, found, error) || sql_state_explain(target, error);
}

bool sql_state_insert_once(SqlTarget *target, const SqlStatement *insert, GError **error)
{
    g_autoptr(GError) failure = NULL;

    return sql_execute(target->connection, insert, NULL, &failure) ||
           sql_failed_with(target->connection, UNIQUE_VIOLATION) || error_pass(error, &failure) ||
           sql_state_explain(target, error);
}

bool sql_state_query(SqlTarget *target, const SqlStatement *statement, const SqlReader *reader, GError **error)
{
    return sql_query(target->connection, statement, reader, error) || sql_state_explain(target, error);
}

char *sql_state_escape_name(const char *name)
{
    const bool is_utf8 = g_utf8_validate(name, -1, NULL);
    GString *escaped = g_string_new(NULL);

    for (const guchar *at = (const guchar *)name; *at != '\0'; at++) {
        if (*at == '\\') {
            g_string_append(escaped, "\\\\");
        } else if (*at >= 0x80 && !is_utf8) {
            g_string_append_printf(escaped, "\\%03o", *at);
        } else {
            g_string_append_c(escaped, (char)*at);
        }
    }
    return g_string_free(escaped, FALSE);
}

char *sql_state_unescape_name(const SqlValue *stored)
{
    g_autofree char *escaped = sql_value_copy_text(stored);

    return g_strcompress(escaped);
}
