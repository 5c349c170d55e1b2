#include "capture/snapshot/snapshot_tables.h"

#include "plan/table_links.h"
#include "routing/snapshot/snapshot_jobs.h"

static void snapshot_table_free(void *data)
{
    SnapshotTable *table = data;

    if (table->records != NULL) {
        g_string_free(table->records, TRUE);
    }
    g_free(table->cause);
    g_free(table);
}

/* The row store takes each table by itself. */
static bool needs_anchors(const SnapshotTables *tables)
{
    return tables->cut->purpose != PB__PURPOSE__ROW_STORE_FILL;
}

SnapshotTables *snapshot_tables_new(const Pb__Cut *cut)
{
    g_autoptr(SnapshotJobs) jobs = snapshot_jobs_new(cut);
    g_autoptr(GArray) order = plan_by_rank(cut->plan);
    SnapshotTables *tables = g_new(SnapshotTables, 1);

    *tables = (SnapshotTables){cut, g_ptr_array_new_with_free_func(snapshot_table_free),
                               g_new0(SnapshotTable *, cut->plan->n_tables + 1)};
    for (guint i = 0; i < order->len; i++) {
        const uint32_t index = g_array_index(order, uint32_t, i);
        const Pb__Table *table = cut->plan->tables[index];
        const SnapshotTable entry = {index, table, .size.table = table, .is_needed = true,
                                     .is_wanted = !needs_anchors(tables) || jobs->tables[index].spokes != NULL};

        if (jobs->is_read[index]) {
            tables->by_index[index] = g_memdup2(&entry, sizeof entry);
            g_ptr_array_add(tables->order, tables->by_index[index]);
        }
    }
    return tables;
}

void snapshot_tables_free(SnapshotTables *tables)
{
    g_ptr_array_unref(tables->order);
    g_free(tables->by_index);
    g_free(tables);
}

static void abort_if_anchor_is(const SnapshotTables *tables, SnapshotTable *table, const SnapshotTable *busy)
{
    const Pb__TableRouting *routing = table->table->routing;

    for (size_t i = 0; table->cause == NULL && i < routing->n_links; i++) {
        const int64_t anchor = plan_find_anchor(tables->cut->plan, table->table, routing->links[i]);

        if (anchor >= 0 && tables->by_index[anchor]->cause != NULL) {
            table->cause = g_strconcat("it depends on a busy table: ", busy->cause, NULL);
        }
    }
}

void snapshot_tables_abort(SnapshotTables *tables, SnapshotTable *table, char *cause)
{
    g_autofree bool *is_needed = g_new0(bool, tables->cut->plan->n_tables + 1);

    g_free(table->cause);
    table->cause = cause;
    for (guint i = 0; i < tables->order->len; i++) {
        SnapshotTable *other = tables->order->pdata[i];

        if (needs_anchors(tables)) {
            abort_if_anchor_is(tables, other, table);
        }
        is_needed[other->index] = other->is_wanted && other->cause == NULL;
    }
    if (needs_anchors(tables)) {
        plan_choose_anchors(tables->cut->plan, is_needed);
    }
    for (guint i = 0; i < tables->order->len; i++) {
        SnapshotTable *other = tables->order->pdata[i];

        other->is_needed = is_needed[other->index];
    }
}

/* A relation's file has its OID as its number until it is truncated or rewritten. Later files have higher numbers. */
static uint64_t likelihood(const SnapshotTable *table)
{
    const Pb__SourceState *state = table->table->on_source;
    uint64_t newest_file = 0;

    for (size_t i = 0; i < state->n_leaves; i++) {
        newest_file =
            state->leaves[i]->file != state->leaves[i]->oid ? MAX(newest_file, state->leaves[i]->file) : newest_file;
    }
    return table->was_busy ? UINT64_MAX : newest_file;
}

static int compare_likelihood(const void *left_place, const void *right_place)
{
    const uint64_t left = likelihood(*(const SnapshotTable *const *)left_place);
    const uint64_t right = likelihood(*(const SnapshotTable *const *)right_place);

    return left == right ? 0 : left > right ? -1 : 1;
}

GPtrArray *snapshot_tables_to_read_early(const SnapshotTables *tables, uint64_t most_bytes)
{
    GPtrArray *early = g_ptr_array_new();

    for (guint i = 0; i < tables->order->len; i++) {
        SnapshotTable *table = tables->order->pdata[i];

        if (table->size.bytes <= most_bytes && likelihood(table) > 0) {
            g_ptr_array_add(early, table);
        }
    }
    g_ptr_array_sort(early, compare_likelihood);
    return early;
}

uint64_t snapshot_tables_rows_left(const SnapshotTables *tables)
{
    uint64_t rows = 0;

    for (guint i = 0; i < tables->order->len; i++) {
        const SnapshotTable *table = tables->order->pdata[i];

        rows += table->is_needed && !table->is_written ? table_size_rows(&table->size) : 0;
    }
    return rows;
}
