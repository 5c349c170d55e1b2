#include "target/sql/write/update_order.h"

#include "tests/unit/proto/notation.h"

static Pb__Cut *cut;
static TargetTable target_table;
static Batch *batch;
static Change change;

static void set_up(void)
{
    cut = sample_cut();
    target_table_init(&target_table, cut->plan->tables[0], NULL);
    target_table.has_key_index = true;
    batch = batch_new(1 << 26);
}

static void tear_down(void)
{
    batch_free(batch);
    target_table_clear(&target_table);
    message_free(cut);
}

TestSuite(update_order, .init = set_up, .fini = tear_down);

static void drop_key(void)
{
    cut->plan->tables[0]->n_key = 0;
    target_table_clear(&target_table);
    target_table_init(&target_table, cut->plan->tables[0], NULL);
}

static void update(const char *old_row, const char *new_row)
{
    g_autoptr(GBytes) records = g_bytes_new_static("", 0);

    row_of(old_row, change.old_row);
    row_of(new_row, change.new_row);
    batch_add(batch, &target_table, RECORD_UPDATE, &change, records);
}

static bool find_order(void *order, const GPtrArray *effects, GError **error G_GNUC_UNUSED)
{
    *(GPtrArray **)order = update_order_find(effects);
    return true;
}

/* The new rows. */
static const char *order_text(void)
{
    g_autoptr(GPtrArray) order = NULL;
    GString *text = g_string_new(NULL);

    cr_assert(batch_visit(batch, BATCH_READY, find_order, &order, NULL));
    for (guint i = 0; order != NULL && i < order->len; i++) {
        g_string_append(next_word(text), row_text(((const Effect *)order->pdata[i])->row, 3));
    }
    return lasting(order != NULL ? text : g_string_assign(text, "none"));
}

Test(update_order, a_key_is_given_up_before_it_is_taken)
{
    update("3,n,c", "4,n,c");
    update("2,n,b", "3,n,b");
    update("1,n,a", "2,n,a");
    update("7,n,d", "7,n,e");
    assert_text(order_text(), "7,n,e 4,n,c 3,n,b 2,n,a");
}

Test(update_order, rows_that_exchange_their_keys_have_no_order)
{
    update("1,n,a", "9,n,a");
    update("2,n,b", "1,n,b");
    update("9,n,a", "2,n,a");
    assert_text(order_text(), "none");
}

Test(update_order, a_row_that_gets_its_key_back_has_not_moved)
{
    update("1,n,a", "9,n,a");
    update("9,n,a", "1,n,b");
    assert_text(order_text(), "1,n,b");
}

Test(update_order, updates_that_lack_the_same_values_come_together)
{
    update("1,n,a", "1,s,?");
    update("2,n,a", "2,s,b");
    update("3,n,a", "3,s,?");
    update("4,n,a", "4,s,b");
    assert_text(order_text(), "2,s,b 4,s,b 1,s,? 3,s,?");
}

Test(update_order, without_a_key_all_equal_rows_leave_before_another_becomes_equal_to_them)
{
    drop_key();
    update("5,n,a", "6,n,?");
    update("2,~,a", "3,~,?");
    update("2,~,a", "4,~,?");
    update("1,~,a", "2,~,?");
    assert_text(order_text(), "6,n,? 4,~,? 3,~,? 2,~,?");
}

Test(update_order, a_chain_may_be_as_long_as_the_batch)
{
    enum {
        ROWS = 50000
    };
    g_autoptr(GPtrArray) order = NULL;

    row_of("?,n,a", change.old_row);
    row_of("?,n,a", change.new_row);
    for (int key = ROWS; key > 0; key--) {
        g_autoptr(GBytes) keys = g_bytes_new_take(g_strdup_printf("%06d%06d", key, key + 1), 12);
        const char *text = g_bytes_get_data(keys, NULL);

        change.old_row[0] = (Value){text, 6, VALUE_TEXT};
        change.new_row[0] = (Value){text + 6, 6, VALUE_TEXT};
        batch_add(batch, &target_table, RECORD_UPDATE, &change, keys);
    }
    cr_assert(batch_visit(batch, BATCH_READY, find_order, &order, NULL));
    cr_assert_eq(order->len, ROWS);
    assert_text(row_text(((const Effect *)order->pdata[0])->origin, 1), "050000");
    assert_text(row_text(((const Effect *)order->pdata[ROWS - 1])->origin, 1), "000001");
}
