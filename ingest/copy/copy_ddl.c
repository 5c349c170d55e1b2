#include "ingest/copy/copy_ddl.h"

#include "base/log.h"
#include "base/text.h"
#include "ingest/format/oracle_ddl.h"
#include "proto/message.h"

#include <xxhash.h>

enum {
    SHOWN_END_BYTES = 1000
};

typedef struct {
    const BindingScope *scope;
    const OracleDdl *ddl;
    OracleTable *table;
    Pb__Table *in_copy;
    OracleTable *second; /* the table under its new name, or the one that it exchanges rows with; or NULL */
    Pb__Table *second_in_copy;
} DdlTarget;

static void ddl_target_clear(DdlTarget *found)
{
    message_free(found->in_copy);
    message_free(found->second_in_copy);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DdlTarget, ddl_target_clear)

/* Leaves `table` NULL if the statement does not name one, with its schema. */
static bool find_tables(DdlTarget *found, const FeedEvent *event, GError **error)
{
    const OracleDdl *ddl = found->ddl;
    const char *schema = ddl->schema != NULL ? ddl->schema : event->table != NULL ? event->table->schema : NULL;
    const char *second = ddl->kind == ORACLE_DDL_RENAME_TABLE ? ddl->new_name : ddl->other_table;

    if (schema == NULL || ddl->table == NULL) {
        return true;
    }
    found->table = oracle_tables_get(found->scope->tables, schema, ddl->table);
    found->in_copy = oracle_table_read_copy(found->table, found->scope->target, error);
    if (found->in_copy == NULL || second == NULL) {
        return found->in_copy != NULL;
    }
    found->second =
        oracle_tables_get(found->scope->tables, ddl->other_schema != NULL ? ddl->other_schema : schema, second);
    found->second_in_copy = oracle_table_read_copy(found->second, found->scope->target, error);
    return found->second_in_copy != NULL;
}

static bool copy_has(const DdlTarget *found, const char *column)
{
    g_autofree char *name = name_in_copy(column);

    return column_named(found->in_copy, name) != NULL;
}

/* Whether the copy has each of the statement's columns or, with `has` false, none. Excluded ones do not count. */
static bool columns_are(const DdlTarget *found, bool has)
{
    for (guint i = 0; i < found->ddl->columns->len; i++) {
        const char *column = found->ddl->columns->pdata[i];
        if (!oracle_table_excludes(found->table, column) && copy_has(found, column) != has) {
            return false;
        }
    }
    return true;
}

/* Where the statement's effect is not known, any change to the table's columns or key counts. */
static bool has_been_altered(const OracleTable *table, const Pb__Table *in_copy, const FeedEvent *event, DdlWait *wait)
{
    const uint64_t statement = XXH3_64bits(event->statement.text, event->statement.length);
    const uint64_t definition = definition_hash(in_copy);

    if (wait->statement != statement) {
        *wait = (DdlWait){statement, table->state->layout != NULL ? table->state->definition : definition};
    }
    return definition != wait->definition;
}

static bool is_done(const DdlTarget *found, const FeedEvent *event, DdlWait *wait)
{
    const OracleDdl *ddl = found->ddl;
    const bool exists = found->in_copy->oid != 0;

    switch (ddl->kind) {
    case ORACLE_DDL_CREATE_TABLE:
        return !ddl->fills_rows || exists;
    case ORACLE_DDL_TRUNCATE:
        return true;
    case ORACLE_DDL_DROP_TABLE:
        return !exists;
    case ORACLE_DDL_RENAME_TABLE:
        return !exists && ((found->second != NULL && found->second_in_copy->oid != 0) ||
                           (found->table->state->layout == NULL && !found->table->state->has_missed));
    case ORACLE_DDL_ADD_COLUMNS:
        return !exists || !ddl->fills_rows || columns_are(found, true);
    case ORACLE_DDL_DROP_COLUMNS:
        return columns_are(found, false);
    case ORACLE_DDL_RENAME_COLUMN:
        /* An excluded column must not arrive under its new name. */
        return oracle_table_excludes(found->table, ddl->new_name)
                   ? columns_are(found, false)
                   : !oracle_table_excludes(found->table, ddl->columns->pdata[0]) && columns_are(found, false) &&
                         (!exists || copy_has(found, ddl->new_name));
    default:
        /* Nothing shows that the operator has removed the rows of a partition, for example. A table that is missing
         * will be created as it is then. */
        return ddl->redefines && (!exists || has_been_altered(found->table, found->in_copy, event, wait));
    }
}

static bool stop_for_operator(const DdlTarget *found, const char *statement, GError **error)
{
    const char *source = found->scope->target->source;

    error_set(error, ERROR_PROBLEM, "Oracle has run DDL%s%s that the copy needs too",
              found->table != NULL ? " on " : "", found->table != NULL ? found->table->label : "");
    error_append_values(error, " (%s)", statement);
    error_hint(error, "do the same in the copy%s, and run: trailhub wait",
               found->ddl->fills_rows ? ", so that its rows get the same values" : "");
    return error_hint(error, "if ingest does not notice that, or the copy needs no change: trailhub skip %s", source);
}

static void update_states(const DdlTarget *found, bool is_written, uint64_t scn)
{
    const OracleDdl *ddl = found->ddl;
    OracleTables *tables = found->scope->tables;
    const bool is_rename = ddl->kind == ORACLE_DDL_RENAME_TABLE;

    if (is_rename && found->second != NULL) {
        oracle_tables_reset(tables, found->second);
    }
    /* If the copy has that table, the operator has given it the rows. */
    if (found->second != NULL && found->second_in_copy->oid == 0 &&
        (!is_rename || !is_written || found->table->state->has_missed)) {
        oracle_tables_note_missed(tables, found->second, scn);
    }
    if (is_rename || ddl->kind == ORACLE_DDL_DROP_TABLE || (ddl->kind == ORACLE_DDL_CREATE_TABLE && !ddl->fills_rows)) {
        oracle_tables_reset(tables, found->table);
        return;
    }
    if (!is_written) {
        oracle_tables_note_missed(tables, found->table, scn);
    }
    Pb__FeedTableState *state = oracle_tables_edit(tables, found->table);
    for (guint i = 0; ddl->kind == ORACLE_DDL_ADD_COLUMNS && !ddl->fills_rows && i < ddl->columns->len; i++) {
        MESSAGE_APPEND(state, added, name_in_copy(ddl->columns->pdata[i]));
    }
    state->definition = definition_hash(found->in_copy);
}

bool copy_ddl_apply(const BindingScope *scope, const FeedEvent *event, uint64_t scn, bool is_skipped, DdlWait *wait,
                    OracleTable **truncated, GError **error)
{
    g_autoptr(OracleDdl) ddl = oracle_ddl_read(event->statement.text, event->statement.length);
    g_auto(DdlTarget) found = {.scope = scope, .ddl = ddl};
    g_autofree char *whole = g_strndup(event->statement.text, event->statement.length);
    g_autofree char *statement = text_ends(g_strdelimit(whole, "\r\n\t", ' '), SHOWN_END_BYTES);

    if (ddl->kind == ORACLE_DDL_HARMLESS) {
        return true;
    }
    if (!find_tables(&found, event, error)) {
        return false;
    }
    if (found.table != NULL && scn != 0 && scn <= MAX(found.table->after_scn, found.table->state->snapshot_scn)) {
        return true;
    }
    const bool is_written = found.table != NULL && oracle_table_is_written(found.table, found.in_copy);
    const bool fills_written =
        !is_written && found.second != NULL && oracle_table_is_written(found.second, found.second_in_copy);
    const bool waits = found.table == NULL || fills_written || (is_written && !is_done(&found, event, wait));

    if (waits && !is_skipped) {
        return stop_for_operator(&found, statement, error);
    }
    if (is_written || waits) {
        log_info(scope->target->who, "goes on after this DDL%s: %s", waits ? ", as the operator asks" : "", statement);
    }
    if (found.table != NULL) {
        update_states(&found, is_written, scn);
    }
    *wait = (DdlWait){0};
    *truncated = is_written && ddl->kind == ORACLE_DDL_TRUNCATE ? found.table : NULL;
    return true;
}
