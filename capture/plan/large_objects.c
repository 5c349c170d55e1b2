#include "capture/plan/large_objects.h"

#include "capture/plan/column_scan.h"
#include "plan/capture_config.h"
#include "plan/table.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

static void add_fault(const CatalogTable *described, const PGresult *columns, int row, GPtrArray *faults)
{
    const char *column = PQgetvalue(columns, row, TYPED_QUOTED_COLUMN);
    Finding *finding = findings_add(faults, SEVERITY_MISTAKE, "large_object", described->spec->place,
                                    "the column %s of %s refers to large objects, which PostgreSQL does not replicate",
                                    column, described->table->label);

    finding_remedy(finding, "in %s for %s, add %s to `exclude`, or set `skip: true`; then run: trailhub reload",
                   described->spec->name[0] != '\0' ? "the entry" : "a new entry", described->table->label, column);
    finding_remedy(finding, "or set `large_objects: ignore` there, if the spokes need only the numbers");
    finding_remedy(finding, "to replicate the contents, keep them in a bytea column");
    message_take_text(&described->table->on_source->large_object_column, result_copy(columns, row, TYPED_COLUMN));
}

static bool check_column(const ResolverInput *input, const Pb__Table *table, const Pb__Table *before,
                         const PGresult *columns, int row, bool *is_refused, GError **error)
{
    /* The stream waits while a snapshot's plan is read, so known tables are not scanned then. */
    const bool is_for_load = input->catalog != input->constants && before != NULL;
    const bool is_lo = result_bool(columns, row, TYPED_IS_LO);
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ColumnScan scan = {PQgetvalue(columns, row, TYPED_EXPRESSION),
                       "SELECT value FROM part WHERE value IN (SELECT oid FROM pg_largeobject_metadata) LIMIT 1", found,
                       1, is_for_load};

    if (!is_lo && !column_scan_run(input->constants, table, &scan, error)) {
        return false;
    }
    *is_refused = is_lo || g_hash_table_size(found) > 0 ||
                  (scan.is_unreadable && before != NULL &&
                   strcmp(before->on_source->large_object_column, PQgetvalue(columns, row, TYPED_COLUMN)) == 0);
    return true;
}

bool large_objects_check(const ResolvedTables *resolved, const ResolverInput *input, GError **error)
{
    g_autoptr(GHashTable) previous = tables_by_oid(input->previous);
    g_autoptr(GString) oids = array_new();

    for (guint i = 0; i < resolved->tables->len; i++) {
        const CatalogTable *table = resolved_table(resolved, i);

        array_add_number(oids, table->is_logged_table && !table->spec->ignores_large_objects ? table->oid : 0);
    }
    g_autoptr(PGresult) columns = column_scan_find(input->catalog, oids->str, "{oid}", error);
    for (int row = 0; row < PQntuples(columns); row++) {
        const guint index = (guint)result_integer(columns, row, TYPED_PLACE);
        const Pb__Table *table = resolved_table(resolved, index)->table;
        const char *column = PQgetvalue(columns, row, TYPED_COLUMN);
        bool is_refused = false;

        if (table_excludes(table, column) || table_mapped_column(table, column) != NULL ||
            strcmp(table->on_source->large_object_column, column) == 0) {
            continue;
        }
        if (!check_column(input, table, g_hash_table_lookup(previous, GUINT_TO_POINTER(table->oid)), columns, row,
                          &is_refused, error)) {
            return false;
        }
        if (is_refused) {
            add_fault(resolved_table(resolved, index), columns, row, resolved_faults(resolved, index));
        }
    }
    return columns != NULL;
}
