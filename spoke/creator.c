#include "spoke/creator.h"

#include "base/log.h"
#include "postgres/definition.h"
#include "postgres/quote.h"
#include "spoke/target.h"

static bool make_schema(Ledger *ledger, const char *schema, GError **error)
{
    g_autoptr(PGresult) found =
        ledger_query(ledger, "SELECT FROM pg_namespace WHERE nspname = $1", PARAMETERS(schema), error);
    g_autoptr(GString) sql = g_string_new("CREATE SCHEMA ");

    quote_identifier(sql, schema);
    return found != NULL && (PQntuples(found) > 0 || (ledger_execute(ledger, sql->str, NULL, error) &&
                                                      ledger_note_created(ledger, "schema", schema, schema, error)));
}

/* Parameters, even none, keep text from the source to one statement. */
static bool run_ddl(Ledger *ledger, const char *sql, GError **error)
{
    return ledger_execute(ledger, sql, (const char *const[]){NULL}, error);
}

bool creator_make_table(Ledger *ledger, const Pb__Table *table, const Pb__TableDefinition *definition, GError **error)
{
    g_autofree char *sql = definition_table_sql(table, definition);

    if (make_schema(ledger, table->schema, error) && run_ddl(ledger, sql, error)) {
        return ledger_note_created(ledger, "table", table->schema, table->name, error);
    }
    if (database_failed_with(ledger->database, UNDEFINED_OBJECT)) {
        error_hint(error, "create it on the target; creating types and collations is not supported yet");
    }
    return false;
}

static bool make_index(Ledger *ledger, const Pb__Table *table, const Pb__IndexDefinition *index, GError **error)
{
    g_autoptr(GString) name = g_string_new(NULL);

    quote_table(name, table->schema, index->name);
    g_autoptr(PGresult) taken =
        ledger_query(ledger, "SELECT to_regclass($1) IS NOT NULL", PARAMETERS(name->str), error);
    if (taken == NULL) {
        return false;
    }
    g_autofree char *sql = definition_index_sql(table, index, result_bool(taken, 0, 0));
    g_autoptr(GError) failure = NULL;
    if (!ledger_execute(ledger, "SAVEPOINT index", NULL, error)) {
        return false;
    }
    if (run_ddl(ledger, sql, &failure)) {
        return ledger_execute(ledger, "RELEASE index", NULL, error);
    }
    /* The rows are the same without it. */
    if (!database_failed_with(ledger->database, UNDEFINED_OBJECT) &&
        !database_failed_with(ledger->database, UNDEFINED_FUNCTION) &&
        !database_failed_with(ledger->database, UNDEFINED_SCHEMA)) {
        error_pass(error, &failure);
        return error_prefix(error, "building %s: ", index->name);
    }
    log_info(ledger->who, "does without the index %s of %s: %s", index->name, table->label, failure->message);
    return ledger_execute(ledger, "ROLLBACK TO index; RELEASE index", NULL, error);
}

/* A declared key may have no index on the source, and without one each batch would scan the table. */
static bool make_key_index(Ledger *ledger, const Pb__Table *table, GError **error)
{
    g_autoptr(Target) target = NULL;
    g_autofree char *name = g_strconcat(table->name, "_trailhub_key", NULL);
    g_autoptr(GString) columns = g_string_new(NULL);
    Pb__IndexDefinition index = PB__INDEX_DEFINITION__INIT;

    if (pipeline_drain(ledger->pipeline, error) == NULL || !target_describe(ledger->database, table, &target, error)) {
        return false;
    }
    if (target == NULL || target->has_key_index) {
        return true;
    }
    for (guint i = 0; i < table->n_key; i++) {
        g_string_append_printf(columns, "%s%s", i > 0 ? ", " : "(", target->columns[table->key[i]].name);
    }
    index.name = name;
    index.definition = g_string_append_c(columns, ')')->str;
    return make_index(ledger, table, &index, error);
}

bool creator_make_indexes(Ledger *ledger, const Pb__Table *table, const Pb__TableDefinition *definition, GError **error)
{
    for (size_t i = 0; i < definition->n_indexes; i++) {
        if (!make_index(ledger, table, definition->indexes[i], error)) {
            return false;
        }
    }
    if (table->key_is_loose && !make_key_index(ledger, table, error)) {
        return false;
    }
    g_autoptr(PGresult) made = ledger_query(
        ledger, "SELECT x.relname FROM pg_index JOIN pg_class x ON x.oid = indexrelid WHERE indrelid = $1::regclass",
        PARAMETERS(table->label), error);
    for (int row = 0; row < PQntuples(made); row++) {
        if (!ledger_note_created(ledger, "index", table->schema, PQgetvalue(made, row, 0), error)) {
            return false;
        }
    }
    return made != NULL;
}
