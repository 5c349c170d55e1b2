#include "postgres/compat/source_summary.h"

#include "plan/generated_columns.h"
#include "plan/spoke_view.h"
#include "plan/type_oids.h"
#include "postgres/client/quote.h"
#include "postgres/compat/constraints.sql.h"
#include "postgres/compat/stricter_constraints.sql.h"
#include "postgres/compat/unique_indexes.sql.h"
#include "postgres/definition/definition.h"
#include "postgres/definition/locale.h"
#include "postgres/definition/required_objects.h"
#include "proto/message.h"

typedef struct {
    SourceSummary *summary;
    Database *database;
    const char *place;
    GPtrArray *findings;
} SummaryReader;

void source_summary_free(SourceSummary *summary)
{
    g_ptr_array_unref(summary->tables);
    message_free(summary->types);
    g_hash_table_unref(summary->generated_definitions);
    g_hash_table_unref(summary->unique_indexes);
    g_free(summary->constraints);
    money_use_clear(&summary->money);
    g_free(summary);
}

/* `source` may be NULL. */
static PGresult *query_constraints(const GPtrArray *tables, Database *database, const char *query, const char *source,
                                   GError **error)
{
    g_autoptr(GString) schemas = array_new();
    g_autoptr(GString) names = array_new();
    g_autofree char *sql = g_strdup_printf("WITH own AS MATERIALIZED (%s)\n%s", CONSTRAINTS_SQL, query);

    for (guint i = 0; i < tables->len; i++) {
        const Pb__Table *table = tables->pdata[i];
        array_add(schemas, table->schema);
        array_add(names, table->name);
    }
    return database_query(database, sql, PARAMETERS(schemas->str, names->str, source), error);
}

PGresult *source_summary_find_stricter(const SourceSummary *summary, Database *target, GError **error)
{
    return query_constraints(summary->tables, target, STRICTER_CONSTRAINTS_SQL, summary->constraints, error);
}

static bool read_unique_indexes(const SummaryReader *reader, const GPtrArray *tables, GError **error)
{
    enum {
        PLACE,
        COLUMN,
        IS_LAST
    };
    SourceSummary *summary = reader->summary;
    g_autoptr(PGresult) rows = query_constraints(tables, reader->database, UNIQUE_INDEXES_SQL, NULL, error);
    g_autoptr(GStrvBuilder) columns = g_strv_builder_new();

    for (guint i = 0; i < summary->tables->len; i++) {
        g_hash_table_insert(summary->unique_indexes, summary->tables->pdata[i],
                            g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev));
    }
    for (int row = 0; row < PQntuples(rows); row++) {
        const Pb__Table *table = summary->tables->pdata[result_integer(rows, row, PLACE) - 1];

        g_strv_builder_add(columns, PQgetvalue(rows, row, COLUMN));
        if (result_bool(rows, row, IS_LAST)) {
            g_ptr_array_add(g_hash_table_lookup(summary->unique_indexes, table), g_strv_builder_end(columns));
        }
    }
    return rows != NULL;
}

/* Call it when reading `what` has failed. Fails only if the connection is lost. */
static bool skip_unread(const SummaryReader *reader, const char *what, GError **failure, GError **error)
{
    if (PQtransactionStatus(reader->database->connection) != PQTRANS_IDLE) {
        return error_pass(error, failure);
    }
    /* A missing privilege has its own finding. */
    if (!database_failed_with(reader->database, INSUFFICIENT_PRIVILEGE)) {
        finding_remedy(findings_add(reader->findings, SEVERITY_WARNING, "unread", reader->place,
                                    "%s were not compared with the targets': %s", what, (*failure)->message),
                       "try again later; the spokes compare them too");
    }
    return true;
}

static bool read_types(const SummaryReader *reader, GError **error)
{
    SourceSummary *summary = reader->summary;
    g_autoptr(GString) oids = array_new();
    g_autoptr(GError) failure = NULL;

    for (guint i = 0; i < summary->tables->len; i++) {
        const Pb__Table *table = summary->tables->pdata[i];
        for (size_t k = 0; k < table->n_columns; k++) {
            if (table->columns[k]->type_oid >= FIRST_USER_OID || type_is_money(table->columns[k]->type_oid)) {
                array_add_number(oids, table->columns[k]->type_oid);
            }
        }
    }
    summary->types = !array_is_empty(oids) ? definition_read_types(reader->database, oids->str, &failure) : NULL;
    if (summary->types == NULL) {
        summary->types = MESSAGE_NEW(table_definition);
    }
    if (failure != NULL && !skip_unread(reader, "the types", &failure, error)) {
        return false;
    }
    summary->types->locale = locale_read(reader->database, error);
    return summary->types->locale != NULL;
}

static bool read_generation(const SummaryReader *reader, const Pb__Table *source, Pb__Table *table, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (!table_has_generated(table)) {
        return true;
    }
    Pb__TableDefinition *definition = definition_read_columns(reader->database, source, &failure);
    if (definition == NULL) {
        g_autofree char *what = g_strconcat("the generated columns of ", source->label, NULL);
        return skip_unread(reader, what, &failure, error);
    }
    g_hash_table_insert(reader->summary->generated_definitions, table, definition);
    return true;
}

SourceSummary *source_summary_read(Database *database, const GPtrArray *tables, const char *place, GPtrArray *findings,
                                   GError **error)
{
    g_autoptr(SourceSummary) summary = g_new(SourceSummary, 1);
    const SummaryReader reader = {summary, database, place, findings};

    *summary =
        (SourceSummary){.tables = g_ptr_array_new_with_free_func(message_free),
                        .generated_definitions = g_hash_table_new_full(NULL, NULL, NULL, message_free),
                        .unique_indexes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
    for (guint i = 0; i < tables->len; i++) {
        g_ptr_array_add(summary->tables, spoke_view_of_table(tables->pdata[i]));
    }
    g_autoptr(PGresult) constraints =
        query_constraints(tables, database, "SELECT coalesce(json_object_agg(place, own), '{}') FROM own", NULL, error);
    bool ok = constraints != NULL && read_unique_indexes(&reader, tables, error) &&
              money_read_use(database, tables, &summary->money, error) && read_types(&reader, error);
    for (guint i = 0; ok && i < tables->len; i++) {
        ok = read_generation(&reader, tables->pdata[i], summary->tables->pdata[i], error);
    }
    summary->constraints = ok ? result_copy(constraints, 0, 0) : NULL;
    return ok ? g_steal_pointer(&summary) : NULL;
}
