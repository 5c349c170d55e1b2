#include "store/row_store.h"

#include "base/files.h"

#include <criterion/criterion.h>

static char *directory;
static RowStore *store;

static void reopen(void)
{
    g_clear_pointer(&store, row_store_close);
    store = row_store_open(directory, NULL);
    cr_assert_not_null(store);
}

static void set_up(void)
{
    directory = g_dir_make_tmp("trailhub-rows-XXXXXX", NULL);
    reopen();
}

static void tear_down(void)
{
    row_store_close(store);
    cr_assert(directory_remove(directory, NULL));
    g_free(directory);
}

TestSuite(row_store, .init = set_up, .fini = tear_down);

static Cursor text(const char *string)
{
    return cursor_over(string, strlen(string));
}

static void assert_holds(const char *name, const char *expected)
{
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GString) found = g_string_new(NULL);
    Cursor value;

    while (store_map_next(row_store_map(store, name), key, &value)) {
        g_string_append_printf(found, "%s=%.*s ", key->str, (int)cursor_left(&value), value.at);
    }
    cr_assert_str_eq(found->str, expected);
}

Test(row_store, keeps_what_was_committed_in_order)
{
    StoreMap *map = row_store_map(store, "a");

    store_map_put(map, text("ab"), text("1"));
    store_map_put(map, text("a"), text(""));
    store_map_put(map, text("c"), text("2"));
    store_map_add(map, text("ab"), text("3"));
    store_map_remove(map, text("c"));
    cr_assert(row_store_commit(store, NULL));
    store_map_put(map, text("d"), text("4"));
    reopen();
    assert_holds("a", "a= ab=1 ");
}

Test(row_store, empties_a_map_again_and_again_on_the_same_page)
{
    StoreMap *map = row_store_map(store, "a");

    for (int i = 0; i < 50000; i++) {
        store_map_put(map, text("k"), text("v"));
        store_map_empty(map);
    }
    cr_assert_not(row_store_is_due(store));
    assert_holds("a", "");
}

Test(row_store, drops_the_maps_that_are_not_named_and_at_last_its_file)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

    store_map_put(row_store_map(store, "a"), text("k"), text("1"));
    store_map_put(row_store_map(store, "b"), text("k"), text("2"));
    g_hash_table_add(names, "b");
    row_store_keep_only(store, names);
    assert_holds("a", "");
    assert_holds("b", "k=2 ");
    g_hash_table_remove_all(names);
    row_store_keep_only(store, names);
    cr_assert(row_store_commit(store, NULL) && row_store_bytes(store) == 0 && !file_exists(directory, "data.mdb"));
}

static void outgrow_the_memory(void)
{
    enum {
        VALUE_BYTES = 1 << 20
    };
    g_autofree char *value = g_malloc0(VALUE_BYTES);

    store_map_put(row_store_map(store, "a"), text("k"), text("1"));
    cr_assert(row_store_commit(store, NULL));
    for (uint8_t i = 0; i < 140; i++) {
        store_map_put(row_store_map(store, "large"), cursor_over(&i, 1), cursor_over(value, VALUE_BYTES));
    }
    cr_assert(row_store_is_due(store));
}

Test(row_store, is_emptied_if_a_transaction_that_outgrew_the_memory_is_interrupted)
{
    outgrow_the_memory();
    reopen();
    cr_assert_eq(row_store_bytes(store), 0);
}

Test(row_store, is_valid_again_once_such_a_transaction_is_committed)
{
    outgrow_the_memory();
    cr_assert(row_store_commit(store, NULL));
    reopen();
    assert_holds("a", "k=1 ");
}
