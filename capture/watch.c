#include "capture/watch.h"

#include "capture/claim_store.h"
#include "capture/claims.h"
#include "capture/watch.sql.h"
#include "capture/watch_triggers.sql.h"
#include "postgres/column_definitions.sql.h"
#include "postgres/column_enums.sql.h"
#include "postgres/columns.sql.h"
#include "postgres/index_definitions.sql.h"
#include "postgres/leaves.sql.h"
#include "postgres/own_schema.h"
#include "postgres/quote.h"
#include "postgres/sequences.sql.h"
#include "postgres/structures.sql.h"
#include "postgres/unique_indexes.sql.h"
#include "proto/kin.h"

/* The trigger asks the very queries that capture does, so that both describe a table alike. Each is a function of its
 * own, which keeps its plan, and gives rows of text. */
static void append_queries(GString *sql)
{
    static const char *const queries[][2] = {
        {"columns(oid[])", COLUMNS_SQL},
        {"structures(oid[])", STRUCTURES_SQL},
        {"leaves(oid[], name)", LEAVES_SQL},
        {"unique_indexes(oid[])", UNIQUE_INDEXES_SQL},
        {"column_definitions(oid)", COLUMN_DEFINITIONS_SQL},
        {"index_definitions(oid)", INDEX_DEFINITIONS_SQL},
        {"enums(oid[])", COLUMN_ENUMS_SQL},
        {"sequences(oid[], name[], name[])", SEQUENCES_SQL},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(queries); i++) {
        g_string_append_printf(sql,
                               "CREATE OR REPLACE FUNCTION trailhub.ddl_%s RETURNS json LANGUAGE plpgsql AS $$\n"
                               "BEGIN RETURN (SELECT json_agg(ARRAY(SELECT value FROM "
                               "json_each_text(to_json(answer)))) FROM (\n%s) AS answer); END $$;\n",
                               queries[i][0], queries[i][1]);
    }
}

/* Whatever key a table that comes under the entry has. */
static bool logs_whole_rows(const Pb__TableSpec *entry)
{
    return entry_reads_whole_rows(entry) && !entry_spares_log(entry);
}

/* A query for the rows that trailhub.watched should have for this source. */
static char *entries_query(const Inspection *inspection)
{
    const bool keeps_claims = claim_store_is_needed(inspection->spec);
    GString *sql = g_string_new("SELECT ");

    quote_literal(sql, inspection->slot);
    quote_literal(g_string_append(sql, "::name, "), inspection->source);
    g_string_append(sql, "::text, * FROM (VALUES (NULL::name, NULL::name, false, false, false)");
    for (size_t i = 0; inspection->watch.is_wanted && i < inspection->spec->n_tables; i++) {
        const Pb__TableSpec *entry = inspection->spec->tables[i];
        quote_literal(g_string_append(sql, ",\n  ("), entry->schema);
        quote_literal(g_string_append(sql, ", "), entry->name);
        g_string_append_printf(sql, ", %s, %s, %s)", entry->skip ? "true" : "false",
                               logs_whole_rows(entry) ? "true" : "false",
                               keeps_claims && claims_entry_guards(entry) ? "true" : "false");
    }
    return g_string_free(g_string_append(sql, " OFFSET 1) AS entries"), FALSE);
}

static bool compare_entries(Inspection *inspection, Database *database, GError **error)
{
    g_autofree char *entries = entries_query(inspection);
    g_autofree char *sql =
        g_strdup_printf("WITH wanted AS (%s), held AS (SELECT * FROM trailhub.watched WHERE publication = $1) "
                        "(TABLE wanted EXCEPT TABLE held) UNION ALL (TABLE held EXCEPT TABLE wanted) LIMIT 1",
                        entries);
    g_autoptr(PGresult) difference = database_query(database, sql, PARAMETERS(inspection->slot), error);

    inspection->watch_is_stale = PQntuples(difference) > 0;
    return difference != NULL;
}

bool watch_inspect(Inspection *inspection, Database *database, const char *place, GError **error)
{
    const Watch *watch = &inspection->watch;

    if (!catalog_read_watch(database, inspection->spec, inspection->slot, &inspection->watch, error)) {
        return false;
    }
    if (!watch->is_wanted && !inspection->spec->polls) {
        Finding *finding = findings_add(
            inspection->findings, SEVERITY_WARNING, "polling", place,
            "only a superuser may make event triggers, so capture polls for schema changes: every table gets "
            "REPLICA IDENTITY FULL, and most changes reload their table");
        finding_remedy(finding, "prepare as a superuser, or accept it with `event_trigger: false` on the source");
    }
    inspection->watch_is_stale = watch->is_wanted && watch->log_entry == 0;
    return inspection->watch_is_stale || !watch->may_install || watch->log_oid == 0 ||
           compare_entries(inspection, database, error);
}

char *watch_sql(const Inspection *inspection)
{
    const Watch *watch = &inspection->watch;
    g_autofree char *entries = entries_query(inspection);
    GString *sql = g_string_new(NULL);

    if (!inspection->watch_is_stale) {
        return g_string_free(sql, FALSE);
    }
    if (watch->log_oid == 0) {
        g_autofree char *sealed = own_schema_sealed(WATCH_SQL);
        append_queries(sql);
        g_string_append_printf(sql, "%s%s", sealed, WATCH_TRIGGERS_SQL);
    }
    g_string_append_printf(sql,
                           "DELETE FROM trailhub.watched WHERE publication = '%s';\nINSERT INTO trailhub.watched %s;\n",
                           inspection->slot, entries);
    if (watch->is_wanted && watch->log_entry == 0) {
        g_string_append_printf(sql, "ALTER PUBLICATION %s ADD TABLE trailhub.schema_changes;\n", inspection->slot);
    }
    return g_string_free(sql, FALSE);
}
