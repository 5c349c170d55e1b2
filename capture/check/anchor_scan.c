#include "capture/check/anchor_scan.h"

#include "capture/common/table_reader.h"
#include "plan/table_links.h"
#include "proto/position.h"

#include <inttypes.h>

typedef struct {
    RowMatcher *judge;
    GArray *columns;
    Value *row;
} AnchorScan;

/* A flag for each of the survey's tables: that one, and those above it. */
static bool *choose(const ResolvedTables *resolved, const Pb__Table *table)
{
    bool *is_chosen = g_new0(bool, resolved->whole.n_tables + 1);

    for (size_t i = 0; i < resolved->whole.n_tables; i++) {
        is_chosen[i] = resolved->whole.tables[i] == table;
    }
    plan_choose_anchors(&resolved->whole, is_chosen);
    return is_chosen;
}

GPtrArray *anchor_scan_list(const ResolvedTables *resolved, const Pb__Table *table)
{
    GPtrArray *tables = g_ptr_array_new();

    if (table == NULL || table->routing->n_links == 0) {
        return tables;
    }
    g_autofree bool *is_chosen = choose(resolved, table);
    g_autoptr(GArray) order = plan_by_rank(&resolved->whole);
    for (guint i = 0; i < order->len; i++) {
        const uint32_t index = g_array_index(order, uint32_t, i);

        if (is_chosen[index] && resolved->whole.tables[index] != table) {
            g_ptr_array_add(tables, resolved->whole.tables[index]);
        }
    }
    return tables;
}

static bool admit_row(void *context, const Value *values, GError **error)
{
    const AnchorScan *scan = context;
    SpokeSet set = {0};

    for (guint i = 0; i < scan->columns->len; i++) {
        scan->row[g_array_index(scan->columns, uint32_t, i)] = values[i];
    }
    return row_matcher_match(scan->judge, scan->row, &set) ||
           error_set(error, ERROR_PROBLEM, "a table that it takes its spokes from has a row that cannot be judged");
}

static bool read_giver(Database *database, const TableRule *ruling, LinkGraph *kinship, GError **error)
{
    const Pb__Table *table = ruling->table;
    g_autoptr(RowMatcher) judge = row_matcher_new(ruling, kinship, error);
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree Value *row = g_new0(Value, table->n_columns + 1);
    bool sound = judge != NULL;

    if (sound) {
        row_matcher_add_columns(judge, columns);
    }
    for (size_t i = 0; sound && i < table->on_source->n_leaves; i++) {
        const TableRead read = {table, table->on_source->leaves[i], (const uint32_t *)(void *)columns->data,
                                columns->len, 1};

        sound = table_read(database, &read, admit_row, &(AnchorScan){judge, columns, row}, error);
    }
    return sound;
}

bool anchor_scan_read(Database *database, const ResolvedTables *resolved, const Pb__Table *table, LinkGraph **kinship,
                      GError **error)
{
    g_autoptr(GPtrArray) givers = anchor_scan_list(resolved, table);

    if (givers->len == 0) {
        return true;
    }
    if ((*kinship = link_graph_new(&resolved->whole, error)) == NULL) {
        return false;
    }
    g_autofree char *directory = g_strdup_printf("%s/trailhub-%016" PRIx64, g_get_tmp_dir(), token_new());
    g_autofree bool *is_chosen = choose(resolved, table);
    bool sound = true;

    link_graph_use_scratch(*kinship, is_chosen, directory);
    for (guint i = 0; sound && i < givers->len; i++) {
        const TableRule ruling = resolved_ruling(resolved, givers->pdata[i]);

        sound = read_giver(database, &ruling, *kinship, error);
    }
    return sound && link_graph_check(*kinship, error);
}
