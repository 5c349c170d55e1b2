#include "capture/check/check_key.h"

#include "capture/common/table_reader.h"
#include "plan/spoke_view.h"
#include "postgres/client/quote.h"

#include <inttypes.h>

enum {
    DUPLICATES,
    NULLS
};

bool key_needs_check(const CatalogTable *table)
{
    return table->identity.kind == ROW_IDENTITY_DECLARED && table->identity.index == NULL && table->leaves->len > 0;
}

static char *list_columns(const RowIdentity *identity, const char *cast)
{
    GString *list = g_string_new(NULL);

    for (size_t i = 0; i < identity->column_count; i++) {
        g_string_append(list, i > 0 ? ", " : "");
        quote_identifier(list, identity->columns[i]);
        g_string_append(list, cast);
    }
    return g_string_free(list, FALSE);
}

/* Only the leaves are sure to be readable. */
static PGresult *count_faults(Database *database, const Pb__Table *table, const char *key, GError **error)
{
    g_autoptr(GString) rows = g_string_new(NULL);

    for (size_t i = 0; i < table->on_source->n_leaves; i++) {
        g_string_append_printf(rows, "%sSELECT %s FROM ", i > 0 ? " UNION ALL " : "", key);
        table_append_from(rows, table->on_source->leaves[i], 1);
    }
    g_autofree char *sql =
        g_strdup_printf("SELECT count(*) FILTER (WHERE nulls = 0 AND copies > 1), sum(copies) FILTER (WHERE nulls > 0) "
                        "FROM (SELECT num_nulls(%s), count(*) FROM (%s) AS rows GROUP BY %s) AS keys(nulls, copies)",
                        key, rows->str, key);
    return database_query(database, sql, NULL, error);
}

static void report(const CatalogTable *table, const char *key, const PGresult *faults, GPtrArray *findings)
{
    const char *label = table->table->label;
    const char *only = table->leaves->len == 1 && table_is_own_leaf(table->table) ? "ONLY " : "";
    const int64_t duplicates = result_integer(faults, 0, DUPLICATES);
    const int64_t nulls = result_integer(faults, 0, NULLS);

    if (duplicates > 0) {
        Finding *finding = findings_add(findings, SEVERITY_PROBLEM, "duplicate_key", table->spec->key_place,
                                        "the key of %s is not unique: %" PRId64 " of its values %s duplicates", label,
                                        duplicates, duplicates == 1 ? "has" : "have");
        finding_remedy(finding, "declare another key or none, or mend the rows that this shows:");
        finding_sql(finding, "SELECT %s, count(*) FROM %s%s GROUP BY %s HAVING count(*) > 1", key, only, label, key);
    }
    if (nulls > 0) {
        Finding *finding =
            findings_add(findings, SEVERITY_PROBLEM, "null_key", table->spec->key_place,
                         "the key of %s has a NULL in %" PRId64 " row%s", label, nulls, nulls == 1 ? "" : "s");
        finding_remedy(finding, "declare another key or none, or mend the rows that this shows:");
        finding_sql(finding, "SELECT * FROM %s%s WHERE num_nulls(%s) > 0", only, label, key);
    }
}

static bool check_as(Database *database, const CatalogTable *table, const char *cast, GPtrArray *findings,
                     GError **error)
{
    g_autofree char *key = list_columns(&table->identity, cast);
    g_autoptr(PGresult) faults = count_faults(database, table->table, key, error);

    if (faults != NULL) {
        report(table, key, faults, findings);
    }
    return faults != NULL;
}

bool check_declared_key(Database *database, const CatalogTable *table, GPtrArray *findings, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (check_as(database, table, "", findings, &failure)) {
        return true;
    }
    /* A spoke, too, compares a type that has no equality by its text. */
    return database_failed_with(database, UNDEFINED_FUNCTION) ? check_as(database, table, "::text", findings, error)
                                                              : error_pass(error, &failure);
}
