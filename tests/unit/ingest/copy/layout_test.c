#include "ingest/copy/layout.h"

#include "plan/type_oids.h"
#include "tests/unit/proto/notation.h"

static Pb__TableSpec *entry;
static Pb__Table *in_copy;
static OracleTable oracle;
static Layout layout;
static GError *error;

static void set_up(void)
{
    entry = MESSAGE_NEW(table_spec);
    in_copy = MESSAGE_NEW(table);
    in_copy->oid = 1;
    oracle = (OracleTable){.label = "shop.item", .entry = entry, .state = MESSAGE_NEW(feed_table_state)};
}

static void tear_down(void)
{
    layout_clear(&layout);
    g_clear_error(&error);
    message_free(oracle.state);
    message_free(in_copy);
    message_free(entry);
}

TestSuite(layout, .init = set_up, .fini = tear_down);

/* Names with spaces between them. A * after one puts it into the key, and makes it NOT NULL. */
static void copy_has(const char *columns)
{
    g_auto(GStrv) names = g_strsplit(columns, " ", 0);

    for (uint32_t i = 0; names[i] != NULL; i++) {
        Pb__Column *column = MESSAGE_NEW(column);
        column->not_null = g_str_has_suffix(names[i], "*");
        column->name = g_strndup(names[i], strcspn(names[i], "*"));
        column->base_type = g_strdup("numeric(8,2)");
        column->base_type_oid = OID_NUMERIC;
        MESSAGE_APPEND(in_copy, columns, column);
        if (column->not_null) {
            MESSAGE_APPEND(in_copy, key, i);
        }
    }
}

static void map(const char *column, const char *expression)
{
    Pb__MappedColumn *mapped = MESSAGE_NEW(mapped_column);

    mapped->column = g_strdup(column);
    mapped->expression = g_strdup(expression);
    MESSAGE_APPEND(entry, map, mapped);
}

/* Returns the layout's columns as copy_has() takes them, and each lacking one after a !. Or else the error. */
static const char *build(Pb__FeedFormat format, const char *columns)
{
    g_auto(GStrv) names = g_strsplit(columns, " ", 0);
    FeedColumn from[8] = {0};
    uint32_t key[8];
    FeedTable feed = {.columns = from, .key = key};
    GString *text = g_string_new(NULL);

    for (; names[feed.column_count] != NULL; feed.column_count++) {
        char *name = from[feed.column_count].name = names[feed.column_count];
        if (g_str_has_suffix(name, "*")) {
            name[strlen(name) - 1] = '\0';
            key[feed.key_count++] = (uint32_t)feed.column_count;
        }
    }
    layout_clear(&layout);
    if (!layout_build(&layout, format, &oracle, &feed, in_copy, &error)) {
        return lasting(g_string_append(text, error->message));
    }
    for (uint32_t i = 0; i < layout.table->n_columns; i++) {
        g_string_append_printf(next_word(text), "%s%s", layout.table->columns[i]->name,
                               table_has_in_key(layout.table, i) ? "*" : "");
    }
    for (guint i = 0; i < layout.lacking->len; i++) {
        g_string_append_printf(next_word(text), "!%s", from[index_at(layout.lacking, i)].name);
    }
    return lasting(text);
}

Test(layout, leaves_the_copys_own_columns_out_unless_the_feed_may_omit_nulls)
{
    copy_has("id* price own");
    assert_text(build(PB__FEED_FORMAT__GOLDENGATE, "price id more"), "price id* !more");
    assert_text(build(PB__FEED_FORMAT__OPENLOGREPLICATOR, "id"), "id* price own");
}

Test(layout, prefers_the_declared_key_and_then_the_copys)
{
    copy_has("a b* c");
    assert_text(build(PB__FEED_FORMAT__DEBEZIUM, "a b c*"), "a b* c");
    MESSAGE_APPEND(entry, key, g_strdup("a"));
    assert_text(build(PB__FEED_FORMAT__DEBEZIUM, "a b c*"), "a* b c");
    cr_assert(strstr(build(PB__FEED_FORMAT__DEBEZIUM, "b c"), "does not have the column a of the key") != NULL);
}

Test(layout, does_not_trust_goldengates_key_to_be_unique)
{
    copy_has("a b");
    assert_text(build(PB__FEED_FORMAT__DEBEZIUM, "a* b"), "a* b");
    cr_assert_not(layout.table->key_is_loose);
    assert_text(build(PB__FEED_FORMAT__GOLDENGATE, "a* b"), "a* b");
    cr_assert(layout.table->key_is_loose);
    assert_text(build(PB__FEED_FORMAT__GOLDENGATE, "a* b*"), "a b");
}

Test(layout, carries_a_maps_inputs_and_finds_a_renamed_key)
{
    copy_has("number* price");
    map("number", "ID");
    map("price", "price / 100");
    MESSAGE_APPEND(entry, columns, g_strdup("secret"));
    assert_text(build(PB__FEED_FORMAT__GOLDENGATE, "id price secret i"), "id* price !i");
    assert_text(layout.table->columns[1]->base_type, "numeric");
}

Test(layout, reads_an_untyped_value_whole_where_a_map_overwrites_it)
{
    static const uint32_t types[] = {OID_INT4, OID_DATE, OID_TIME, OID_TIMESTAMP};
    static const uint32_t read_as[] = {OID_NUMERIC, OID_TIMESTAMP, OID_TEXT, OID_TEXT};

    copy_has("a b c d");
    map("a", "round(a)");
    map("b", "b::date");
    map("c", "c::time");
    map("d", "to_timestamp(D::text::bigint / 1000)");
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        in_copy->columns[i]->base_type_oid = types[i];
    }
    assert_text(build(PB__FEED_FORMAT__GOLDENGATE, "a b c d"), "a b c d");
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        cr_expect_eq(layout.table->columns[i]->base_type_oid, read_as[i]);
    }
}

Test(layout, keeps_the_columns_that_a_feed_without_a_schema_has_named_before)
{
    copy_has("id* price own tax");
    assert_text(build(PB__FEED_FORMAT__GOLDENGATE, "price id"), "price id*");
    oracle.state->layout = message_copy(layout.table);
    assert_text(build(PB__FEED_FORMAT__GOLDENGATE, "tax id"), "price id* tax");
    cr_assert_eq(g_array_index(layout.from, int, 0), NOT_IN_FEED);
    cr_assert_eq(g_array_index(layout.from, int, 1), 1);

    g_autoptr(Pb__Table) earlier = layout_as_it_was(layout.table, oracle.state->layout->column_hash);
    cr_assert(message_equal(earlier, oracle.state->layout));
    cr_assert_null(layout_as_it_was(layout.table, 1));
}

Test(layout, carries_a_maps_input_that_no_record_has_named)
{
    copy_has("id* price cents own");
    map("cents", "price * 100");
    assert_text(build(PB__FEED_FORMAT__GOLDENGATE, "id"), "id* price");
}

Test(layout, refuses_two_names_that_are_cut_to_one)
{
    g_autofree char *start = g_strnfill(63, 'x');
    g_autofree char *columns = g_strdup_printf("%s1 %s2", start, start);

    cr_assert(strstr(build(PB__FEED_FORMAT__GOLDENGATE, columns), "two columns of shop.item begin with") != NULL);
}
