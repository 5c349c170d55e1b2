#include "capture/check/checks.h"

#include "base/text.h"
#include "capture/check/column_traits.sql.h"
#include "capture/check/source_grants.sql.h"
#include "capture/check/unmatched_relations.sql.h"
#include "capture/plan/filter_guard_store.h"
#include "plan/table.h"
#include "postgres/admin/grants.h"
#include "postgres/client/quote.h"

static bool check_wildcards(SourceReport *report, Database *database, GError **error)
{
    g_autoptr(GString) schemas = array_new();

    for (size_t i = 0; i < report->spec->n_tables; i++) {
        const Pb__TableSpec *entry = report->spec->tables[i];
        bool is_used = false;
        if (entry->name[0] != '\0' || entry->skip) {
            continue;
        }
        array_add(schemas, entry->schema);
        for (guint k = 0; !is_used && k < report->resolved->tables->len; k++) {
            is_used = resolved_table(report->resolved, k)->spec == entry;
        }
        if (!is_used) {
            finding_remedy(findings_add(report->findings, SEVERITY_WARNING, "empty_wildcard", entry->place,
                                        "%s.* matches no table", entry->schema),
                           report->spec->is_copy ? "ingest creates a table at its first row, if the feed has a schema; "
                                                   "otherwise create the tables before that"
                                                 : "check the schema and the database; a wildcard matches the logged "
                                                   "tables that no other entry names");
        }
    }
    report->unmatched =
        rows_from_result(database_query(database, UNMATCHED_RELATIONS_SQL, PARAMETERS(schemas->str), error));
    return report->unmatched != NULL;
}

/* TimescaleDB makes a chunk without running event triggers, unless it is told to. */
static bool check_hypertables(SourceReport *report, Database *database, GError **error)
{
    g_autoptr(PGresult) setting = database_query(
        database, "SELECT current_setting('timescaledb.enable_event_triggers', true) = 'on'", NULL, error);

    for (guint i = 0; setting != NULL && i < report->tables->len; i++) {
        const CatalogTable *table = checked_table(report, i)->table;
        if (table->table->on_source->hypertable != 0 &&
            !(report->event_trigger.is_wanted && result_bool(setting, 0, 0))) {
            finding_remedy(findings_add(report->findings, SEVERITY_WARNING, "hypertable", table->spec->place,
                                        "%s is a hypertable, which is copied again for each new chunk",
                                        table->table->label),
                           "set timescaledb.enable_event_triggers = on for the server, and prepare as a superuser");
        }
    }
    return setting != NULL;
}

static bool read_spellings(SourceReport *report, Database *database, const char *oids, GError **error)
{
    g_autoptr(PGresult) names =
        database_query(database,
                       "SELECT DISTINCT attname, quote_ident(attname) FROM pg_attribute "
                       "WHERE attrelid IN (SELECT unnest($1::oid[])) AND quote_ident(attname) <> attname",
                       PARAMETERS(oids), error);

    for (int row = 0; row < PQntuples(names); row++) {
        g_hash_table_insert(report->spellings, result_copy(names, row, 0), result_copy(names, row, 1));
    }
    return names != NULL;
}

static bool read_column_traits(SourceReport *report, Database *database, const char *oids, GError **error)
{
    enum {
        TABLE,
        COLUMN
    };
    g_autoptr(PGresult) columns = database_query(database, COLUMN_TRAITS_SQL, PARAMETERS(oids), error);

    for (int row = 0; row < PQntuples(columns); row++) {
        const CheckedTable *owner = checked_table(report, (guint)result_integer(columns, row, TABLE));
        g_ptr_array_add(owner->bad_columns, g_strdup(source_report_spell(report, PQgetvalue(columns, row, COLUMN))));
    }
    return columns != NULL;
}

static void warn_of_no_key(const CheckedTable *checked, GPtrArray *findings)
{
    const CatalogTable *table = checked->table;
    g_autofree char *columns = text_list(checked->bad_columns, G_MAXUINT);
    g_autofree char *grade =
        checked->bad_columns->len > 0 ? g_strdup_printf("Y: large or without equality: %s", columns) : g_strdup("N");
    const bool has_children = table_has_unconstrained_children(table->table);
    Finding *finding = findings_add(findings, SEVERITY_WARNING, "no_key", table->spec->place, "%s %s (bad_column %s)",
                                    table->table->label,
                                    has_children ? "has children by inheritance, and no unique index covers them all"
                                                 : "has no primary key and no NOT NULL unique index",
                                    grade);

    finding_remedy(finding, has_children ? "give each child an entry of its own"
                                         : "add a primary key, or a unique index on NOT NULL columns");
    finding_remedy(finding, "or declare `key: [COLUMN, ...]`, if some columns are unique and never NULL");
    finding_remedy(finding,
                   "or accept it: the copy stays exact, but updates and deletes compare whole rows%s, and they scan "
                   "the target's table unless it has a unique index",
                   checked->bad_columns->len > 0 ? " (those columns as text)" : "");
}

/* Finds what the publication has and should not. The event trigger itself publishes the listed partitioned tables, and
 * an upgrade drops the table in the schema trailhub that an earlier release has published.
 * The array parameters have the OIDs of the listed tables, of their leaves, and of those in pg_publication_rel. */
static bool find_surplus(SourceReport *report, Database *database, const char *tables, const char *leaves,
                         const char *entries, GError **error)
{
    g_autoptr(PGresult) surplus =
        database_query(database,
                       "SELECT prrelid::regclass FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid "
                       "WHERE p.pubname = $1 AND r.oid <> ALL ($2::oid[]) AND (NOT $3 OR prrelid = ANY ($4::oid[])) "
                       "AND prrelid NOT IN (SELECT oid FROM pg_class WHERE relnamespace = to_regnamespace('trailhub') "
                       "OR relkind = 'p' AND oid = ANY ($5::oid[])) ORDER BY 1",
                       PARAMETERS(report->slot, entries, report->keeps_unlisted ? "true" : "false", leaves,
                                  report->event_trigger.is_wanted ? tables : "{}"),
                       error);

    for (int row = 0; row < PQntuples(surplus); row++) {
        g_ptr_array_add(report->state.surplus, result_copy(surplus, row, 0));
    }
    return surplus != NULL;
}

bool check_source_tables(SourceReport *report, Database *database, GError **error)
{
    g_autoptr(GString) tables = array_new();
    g_autoptr(GString) leaves = array_new();
    g_autoptr(GString) unprepared = array_new();
    g_autoptr(GString) entries = array_new();

    for (guint i = 0; i < report->tables->len; i++) {
        const CatalogTable *table = checked_table(report, i)->table;
        array_add_number(tables, table->oid);
        for (guint k = 0; k < table->leaves->len; k++) {
            const CatalogLeaf *leaf = &g_array_index(table->leaves, CatalogLeaf, k);
            array_add_number(leaves, leaf->leaf->oid);
            array_add_number(entries, leaf->publication_entry);
            if (!leaf_is_prepared(leaf)) {
                array_add_number(unprepared, leaf->leaf->oid);
            }
        }
    }
    if (!find_surplus(report, database, tables->str, leaves->str, entries->str, error) ||
        !grants_check(database, SOURCE_GRANTS_SQL,
                      PARAMETERS(leaves->str, unprepared->str, report->slot,
                                 source_report_has_work(report) ? "true" : "false",
                                 filter_guard_store_is_needed(report->spec) ? "true" : "false"),
                      report->dsn->place, report->findings, error) ||
        !check_wildcards(report, database, error) || !check_hypertables(report, database, error) ||
        !read_spellings(report, database, tables->str, error) ||
        !read_column_traits(report, database, tables->str, error)) {
        return false;
    }
    for (guint i = 0; i < report->tables->len; i++) {
        if (table_is_not_unique(checked_table(report, i)->table)) {
            warn_of_no_key(checked_table(report, i), report->findings);
        }
    }
    return true;
}
