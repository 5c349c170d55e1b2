#include "capture/check/row_scan.h"

#include "capture/common/table_reader.h"
#include "plan/table_links.h"
#include "postgres/client/quote.h"
#include "proto/position.h"

#include <inttypes.h>

/* A table's partitions share its sample. But each gets a minimum, so that no spoke's rows are missed. */
enum {
    SAMPLE_PAGES = 2048,
    LEAST_SAMPLE_PAGES = 128
};

typedef struct {
    const RowScan *scan;
    Value *row;
    double weight;
} LeafScan;

/* For each leaf, the fraction of its pages to read. Uses the size of the files, since a table may lack statistics. */
static double *choose_fractions(Database *database, const Pb__Table *table, GError **error)
{
    g_autoptr(GString) oids = array_new();
    double total = 0;

    for (size_t i = 0; i < table->on_source->n_leaves; i++) {
        array_add_number(oids, table->on_source->leaves[i]->oid);
    }
    g_autoptr(PGresult) sizes =
        database_query(database, "SELECT pg_relation_size(unnest($1::oid[])) / current_setting('block_size')::int",
                       PARAMETERS(oids->str), error);
    double *fractions = sizes != NULL ? g_new0(double, table->on_source->n_leaves + 1) : NULL;
    for (int i = 0; i < PQntuples(sizes); i++) {
        total += (double)result_integer(sizes, i, 0);
    }
    for (int i = 0; fractions != NULL && i < PQntuples(sizes); i++) {
        const double pages = (double)result_integer(sizes, i, 0);
        fractions[i] = total > SAMPLE_PAGES && pages > LEAST_SAMPLE_PAGES
                           ? MAX(SAMPLE_PAGES / total, LEAST_SAMPLE_PAGES / pages)
                           : 1;
    }
    return fractions;
}

static bool visit_row(void *context, const Value *values, GError **error)
{
    const LeafScan *leaf = context;
    const RowScan *scan = leaf->scan;

    for (guint i = 0; i < scan->columns->len; i++) {
        leaf->row[g_array_index(scan->columns, uint32_t, i)] = values[i];
    }
    return scan->visit(scan->context, leaf->row, leaf->weight, error);
}

/* If no column is needed, all rows are alike. So the server counts them, and one row stands for all. */
static bool visit_count(Database *database, const TableRead *read, const LeafScan *leaf, GError **error)
{
    g_autoptr(GString) sql = g_string_new("SELECT count(*) FROM ");

    table_append_from(sql, read->leaf, read->fraction);
    g_autoptr(PGresult) result = database_query(database, sql->str, NULL, error);
    const int64_t count = result != NULL ? result_integer(result, 0, 0) : 0;
    return result != NULL &&
           (count == 0 || leaf->scan->visit(leaf->scan->context, leaf->row, leaf->weight * (double)count, error));
}

bool row_scan_run(Database *database, RowScan *scan, GError **error)
{
    const Pb__Table *table = scan->table;
    g_autofree double *fractions = scan->may_sample ? choose_fractions(database, table, error) : NULL;
    g_autofree Value *row = g_new0(Value, table->n_columns + 1);
    bool ok = !scan->may_sample || fractions != NULL;

    for (size_t i = 0; ok && i < table->on_source->n_leaves; i++) {
        const TableRead read = {table,
                                table->on_source->leaves[i],
                                (const uint32_t *)(void *)scan->columns->data,
                                scan->columns->len,
                                fractions != NULL ? fractions[i] : 1,
                                NULL};
        LeafScan leaf = {scan, row, 1 / read.fraction};

        scan->has_sampled = scan->has_sampled || read.fraction < 1;
        ok = read.column_count > 0 ? table_read(database, &read, visit_row, &leaf, error)
                                   : visit_count(database, &read, &leaf, error);
    }
    return ok;
}

/* A flag for each of the resolved tables, which is set for `table`, its anchors, and theirs. */
static bool *choose_with_anchors(const ResolvedTables *resolved, const Pb__Table *table)
{
    bool *is_chosen = g_new0(bool, resolved->whole.n_tables + 1);

    for (size_t i = 0; i < resolved->whole.n_tables; i++) {
        is_chosen[i] = resolved->whole.tables[i] == table;
    }
    plan_choose_anchors(&resolved->whole, is_chosen);
    return is_chosen;
}

bool row_scan_anchors_are_small(Database *database, const ResolvedTables *resolved, const Pb__Table *table,
                                bool *are_small, GError **error)
{
    g_autofree bool *is_chosen = table->routing->n_links > 0 ? choose_with_anchors(resolved, table) : NULL;

    *are_small = true;
    for (size_t i = 0; is_chosen != NULL && *are_small && i < resolved->whole.n_tables; i++) {
        const Pb__Table *anchor = resolved->whole.tables[i];
        if (!is_chosen[i] || anchor == table) {
            continue;
        }
        g_autofree double *fractions = choose_fractions(database, anchor, error);
        if (fractions == NULL) {
            return false;
        }
        for (size_t k = 0; k < anchor->on_source->n_leaves; k++) {
            *are_small = *are_small && fractions[k] >= 1;
        }
    }
    return true;
}

/* Matching a row also enters it into the graph. */
static bool match_anchor_row(void *matcher, const Value *row, double weight G_GNUC_UNUSED, GError **error)
{
    return row_matcher_match(matcher, row, &(SpokeSet){0}) ||
           error_set(error, ERROR_PROBLEM, "the rule of a table that it takes its spokes from fails for a row");
}

static bool read_anchor(Database *database, const TableRule *rule, LinkGraph *graph, GError **error)
{
    g_autoptr(RowMatcher) matcher = row_matcher_new(rule, graph, error);
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    if (matcher == NULL) {
        return false;
    }
    row_matcher_add_columns(matcher, columns);
    return row_scan_run(database, &(RowScan){rule->table, columns, match_anchor_row, .context = matcher}, error);
}

bool row_scan_anchors(Database *database, const ResolvedTables *resolved, const Pb__Table *table, LinkGraph **graph,
                      GError **error)
{
    if (table == NULL || table->routing->n_links == 0) {
        return true;
    }
    if ((*graph = link_graph_new(&resolved->whole, error)) == NULL) {
        return false;
    }
    g_autofree char *directory = g_strdup_printf("%s/trailhub-%016" PRIx64, g_get_tmp_dir(), token_new());
    g_autofree bool *is_chosen = choose_with_anchors(resolved, table);
    g_autoptr(GArray) order = plan_by_rank(&resolved->whole);
    bool ok = true;

    link_graph_use_scratch(*graph, is_chosen, directory);
    for (guint i = 0; ok && i < order->len; i++) {
        const uint32_t index = g_array_index(order, uint32_t, i);
        const TableRule rule = resolved_ruling(resolved, resolved->whole.tables[index]);

        ok = !is_chosen[index] || rule.table == table || read_anchor(database, &rule, *graph, error);
    }
    return ok && link_graph_check(*graph, error);
}
