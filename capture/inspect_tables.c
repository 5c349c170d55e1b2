#include "capture/inspect_tables.h"

#include "base/listing.h"
#include "capture/claim_store.h"
#include "capture/column_traits.sql.h"
#include "capture/passed_over.sql.h"
#include "capture/source_grants.sql.h"
#include "postgres/grants.h"
#include "postgres/quote.h"
#include "proto/projection.h"

static bool is_wildcard(const Pb__TableSpec *entry)
{
    return entry->name[0] == '\0';
}

static void check_wildcard(Inspection *inspection, const Pb__TableSpec *entry)
{
    for (guint i = 0; i < inspection->survey->tables->len; i++) {
        if (survey_table(inspection->survey, i)->spec == entry) {
            return;
        }
    }
    finding_remedy(findings_add(inspection->findings, SEVERITY_WARNING, "empty_wildcard", entry->place,
                                "%s.* matches no table", entry->schema),
                   "check the schema and the database; a wildcard takes the logged tables that no other entry names");
}

static bool check_wildcards(Inspection *inspection, Database *database, GError **error)
{
    g_autoptr(GString) schemas = array_new();

    for (size_t i = 0; i < inspection->spec->n_tables; i++) {
        const Pb__TableSpec *entry = inspection->spec->tables[i];
        if (is_wildcard(entry) && !entry->skip) {
            array_add(schemas, entry->schema);
            check_wildcard(inspection, entry);
        }
    }
    g_autoptr(PGresult) result = database_query(database, PASSED_OVER_SQL, PARAMETERS(schemas->str), error);
    for (int row = 0; row < PQntuples(result); row++) {
        const PassedOver relation = {result_copy(result, row, 0), result_copy(result, row, 1)};
        g_array_append_val(inspection->passed_over, relation);
    }
    return result != NULL;
}

/* TimescaleDB makes a chunk without running event triggers, unless it is told to. */
static bool check_hypertables(Inspection *inspection, Database *database, GError **error)
{
    g_autoptr(PGresult) setting = database_query(
        database, "SELECT current_setting('timescaledb.enable_event_triggers', true) = 'on'", NULL, error);

    for (guint i = 0; setting != NULL && i < inspection->tables->len; i++) {
        const CatalogTable *table = inspected_table(inspection, i)->table;
        if (table->table->hypertable != 0 && !(inspection->watch.is_wanted && result_bool(setting, 0, 0))) {
            finding_remedy(findings_add(inspection->findings, SEVERITY_WARNING, "hypertable", table->spec->place,
                                        "%s is a hypertable, which is copied again for each new chunk",
                                        table->table->label),
                           "set timescaledb.enable_event_triggers = on for the server, and prepare as a superuser");
        }
    }
    return setting != NULL;
}

static bool read_spellings(Inspection *inspection, Database *database, const char *oids, GError **error)
{
    g_autoptr(PGresult) names =
        database_query(database,
                       "SELECT DISTINCT attname, quote_ident(attname) FROM pg_attribute "
                       "WHERE attrelid IN (SELECT unnest($1::oid[])) AND quote_ident(attname) <> attname",
                       PARAMETERS(oids), error);

    for (int row = 0; row < PQntuples(names); row++) {
        g_hash_table_insert(inspection->spellings, result_copy(names, row, 0), result_copy(names, row, 1));
    }
    return names != NULL;
}

static bool read_traits(Inspection *inspection, Database *database, const char *oids, GError **error)
{
    enum {
        TABLE,
        COLUMN,
        IS_BAD,
        IS_MONEY
    };
    g_autoptr(PGresult) columns = database_query(database, COLUMN_TRAITS_SQL, PARAMETERS(oids), error);

    for (int row = 0; row < PQntuples(columns); row++) {
        const InspectedTable *owner = inspected_table(inspection, (guint)result_integer(columns, row, TABLE));
        if (result_bool(columns, row, IS_BAD)) {
            g_ptr_array_add(owner->bad_columns,
                            g_strdup(inspection_spell(inspection, PQgetvalue(columns, row, COLUMN))));
        }
        if (result_bool(columns, row, IS_MONEY) && inspection->money_column == NULL) {
            inspection->money_column =
                g_strdup_printf("%s of %s", PQgetvalue(columns, row, COLUMN), owner->table->table->label);
        }
    }
    return columns != NULL;
}

static void grade_keyless(const InspectedTable *inspected, GPtrArray *findings)
{
    const CatalogTable *table = inspected->table;
    g_autofree char *columns = listing_of(inspected->bad_columns, G_MAXUINT);
    g_autofree char *grade =
        inspected->bad_columns->len > 0 ? g_strdup_printf("Y: large or without equality: %s", columns) : g_strdup("N");
    const bool has_children = table_has_unconstrained_children(table->table);
    Finding *finding = findings_add(findings, SEVERITY_WARNING, "no_key", table->spec->place, "%s %s (bad_column %s)",
                                    table->table->label,
                                    has_children ? "has children by inheritance, which no unique index spans"
                                                 : "has no primary key and no NOT NULL unique index",
                                    grade);

    finding_remedy(finding, has_children ? "give each child an entry of its own"
                                         : "add a primary key, or a unique index on NOT NULL columns");
    finding_remedy(finding, "or declare `key: [COLUMN, ...]`, if some columns are unique and never NULL");
    finding_remedy(finding,
                   "or accept it: the copy stays exact, but updates and deletes compare whole rows%s, and without a "
                   "unique index scan the target's table",
                   inspected->bad_columns->len > 0 ? ", those columns as text" : "");
}

/* The OIDs of leaves, as array parameters. */
typedef struct {
    GString *all;
    GString *due;     /* that `prepare` will alter or publish */
    GString *entries; /* not their own, but of their rows in the publication */
} Leaves;

static Leaves list_leaves(const Inspection *inspection)
{
    const Leaves leaves = {array_new(), array_new(), array_new()};

    for (guint i = 0; i < inspection->tables->len; i++) {
        const InspectedTable *owner = inspected_table(inspection, i);
        for (guint k = 0; k < owner->table->leaves->len; k++) {
            const CatalogLeaf *leaf = &g_array_index(owner->table->leaves, CatalogLeaf, k);
            array_add_number(leaves.all, leaf->leaf->oid);
            array_add_number(leaves.entries, leaf->publication_entry);
            if (!leaf_is_prepared(leaf)) {
                array_add_number(leaves.due, leaf->leaf->oid);
            }
        }
    }
    return leaves;
}

static void leaves_clear(Leaves *leaves)
{
    g_string_free(leaves->all, TRUE);
    g_string_free(leaves->due, TRUE);
    g_string_free(leaves->entries, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Leaves, leaves_clear)

/* Those of `tables` that are partitioned are the event trigger's to publish. */
static bool find_surplus(Inspection *inspection, Database *database, const Leaves *leaves, const char *tables,
                         GError **error)
{
    /* An upgrade drops the table of ours that an earlier release has published. */
    g_autoptr(PGresult) surplus =
        database_query(database,
                       "SELECT prrelid::regclass FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid "
                       "WHERE p.pubname = $1 AND r.oid <> ALL ($2::oid[]) AND (NOT $3 OR prrelid = ANY ($4::oid[])) "
                       "AND prrelid NOT IN (SELECT oid FROM pg_class WHERE relnamespace = to_regnamespace('trailhub') "
                       "OR relkind = 'p' AND oid = ANY ($5::oid[])) ORDER BY 1",
                       PARAMETERS(inspection->slot, leaves->entries->str, inspection->keeps_unlisted ? "true" : "false",
                                  leaves->all->str, inspection->watch.is_wanted ? tables : "{}"),
                       error);

    for (int row = 0; row < PQntuples(surplus); row++) {
        g_ptr_array_add(inspection->state.surplus, result_copy(surplus, row, 0));
    }
    return surplus != NULL;
}

bool inspect_tables(Inspection *inspection, Database *database, const char *place, GError **error)
{
    g_auto(Leaves) leaves = list_leaves(inspection);
    g_autoptr(GString) oids = array_new();

    for (guint i = 0; i < inspection->tables->len; i++) {
        array_add_number(oids, inspected_table(inspection, i)->table->oid);
    }
    if (!find_surplus(inspection, database, &leaves, oids->str, error) ||
        !grants_check(database, SOURCE_GRANTS_SQL,
                      PARAMETERS(leaves.all->str, leaves.due->str, inspection->slot,
                                 inspection_has_work(inspection) ? "true" : "false",
                                 claim_store_is_needed(inspection->spec) ? "true" : "false"),
                      place, inspection->findings, error) ||
        !check_wildcards(inspection, database, error) || !check_hypertables(inspection, database, error) ||
        !read_spellings(inspection, database, oids->str, error) ||
        !read_traits(inspection, database, oids->str, error)) {
        return false;
    }
    for (guint i = 0; i < inspection->tables->len; i++) {
        if (table_is_not_unique(inspected_table(inspection, i)->table)) {
            grade_keyless(inspected_table(inspection, i), inspection->findings);
        }
    }
    return true;
}
