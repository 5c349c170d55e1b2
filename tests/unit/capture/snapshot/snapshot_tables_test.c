#include "capture/snapshot/snapshot_tables.h"

#include "proto/message.h"

#include <criterion/criterion.h>

/* Each of the first three follows the one before it. */
enum {
    CUSTOMER,
    INVOICE,
    LINE,
    OTHER,
    TABLES
};

static const char *const LABELS[TABLES] = {"customer", "invoice", "line", "other"};
static Pb__Cut *cut;
static SnapshotTables *tables;

static Pb__Table *make_table(uint32_t index)
{
    Pb__Table *table = MESSAGE_NEW(table);
    Pb__Leaf *leaf = MESSAGE_NEW(leaf);

    table->label = g_strdup(LABELS[index]);
    table->oid = leaf->oid = leaf->file = 100 + index;
    MESSAGE_APPEND(table->on_source, leaves, leaf);
    if (index == INVOICE || index == LINE) {
        Pb__TableLink *link = MESSAGE_NEW(table_link);
        link->anchor = table->oid - 1;
        table->routing->rank = index;
        MESSAGE_APPEND(table->routing, links, link);
    }
    return table;
}

static void start(Pb__Purpose purpose, const char *wanted)
{
    g_auto(GStrv) labels = g_strsplit(wanted, " ", -1);
    Pb__Spoke *spoke = MESSAGE_NEW(spoke);
    Pb__Load *load = MESSAGE_NEW(load);

    cut = MESSAGE_NEW(cut);
    cut->purpose = purpose;
    cut->plan = MESSAGE_NEW(plan);
    spoke->name = g_strdup("eu");
    load->spoke = g_strdup("eu");
    MESSAGE_APPEND(cut->plan, spokes, spoke);
    MESSAGE_APPEND(cut, loads, load);
    for (char **label = labels; *label != NULL; label++) {
        MESSAGE_APPEND(load, tables, g_strdup(*label));
    }
    for (uint32_t i = 0; i < TABLES; i++) {
        MESSAGE_APPEND(cut->plan, tables, make_table(i));
    }
    tables = snapshot_tables_new(cut);
}

static void tear_down(void)
{
    snapshot_tables_free(tables);
    message_free(cut);
}

TestSuite(snapshot_tables, .fini = tear_down);

static SnapshotTable *table(uint32_t index)
{
    return tables->by_index[index];
}

Test(snapshot_tables, aborts_the_tables_that_depend_on_a_busy_one_but_not_its_anchor)
{
    start(PB__PURPOSE__LOAD, "customer invoice line other");
    snapshot_tables_abort(tables, table(INVOICE), g_strdup("invoice is locked"));
    cr_assert_str_eq(table(LINE)->cause, "it depends on a busy table: invoice is locked");
    cr_assert(table(CUSTOMER)->is_needed && table(OTHER)->is_needed);
    cr_assert(!table(INVOICE)->is_needed && !table(LINE)->is_needed);
}

Test(snapshot_tables, does_not_read_anchors_that_only_a_busy_table_needs)
{
    start(PB__PURPOSE__LOAD, "line other");
    table(CUSTOMER)->size.analysed_rows = 1000;
    table(OTHER)->size.analysed_rows = 7;
    cr_assert_eq(snapshot_tables_rows_left(tables), 1007);
    snapshot_tables_abort(tables, table(LINE), g_strdup("line is locked"));
    cr_assert(!table(CUSTOMER)->is_needed && table(CUSTOMER)->cause == NULL);
    cr_assert_eq(snapshot_tables_rows_left(tables), 7);
}

Test(snapshot_tables, fills_the_row_store_with_a_table_whose_anchor_is_busy)
{
    start(PB__PURPOSE__ROW_STORE_FILL, "customer invoice");
    snapshot_tables_abort(tables, table(CUSTOMER), g_strdup("customer is locked"));
    cr_assert(table(INVOICE)->is_needed && table(INVOICE)->cause == NULL);
}

Test(snapshot_tables, reads_early_the_small_tables_that_were_busy_and_then_those_that_were_truncated)
{
    start(PB__PURPOSE__LOAD, "customer invoice line other");
    cut->plan->tables[INVOICE]->on_source->leaves[0]->file = 500;
    table(LINE)->was_busy = table(OTHER)->was_busy = true;
    table(OTHER)->size.bytes = 1001;
    g_autoptr(GPtrArray) early = snapshot_tables_to_read_early(tables, 1000);
    cr_assert(early->len == 2 && early->pdata[0] == table(LINE) && early->pdata[1] == table(INVOICE));
}
