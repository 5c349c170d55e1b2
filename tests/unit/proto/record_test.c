#include "tests/unit/proto/notation.h"

static Pb__Cut *cut;
static Pb__Table *table;
static Change change;

static void set_up(void)
{
    cut = sample_cut();
    table = cut->plan->tables[0];
}

static void tear_down(void)
{
    message_free(cut);
}

TestSuite(record, .init = set_up, .fini = tear_down);

static Record only_record(const GString *bytes)
{
    Cursor cursor = cursor_over(bytes->str, bytes->len);
    Record record;

    cr_assert(record_read(&cursor, &record, NULL));
    cr_assert_eq(cursor_left(&record.whole), bytes->len);
    return record;
}

static void assert_update(const char *given, const char *stored, const char *old_row)
{
    g_autoptr(GString) bytes = records_of(given);
    g_autoptr(GString) text = g_string_new(NULL);
    const Record record = only_record(bytes);

    describe_records(text, record.whole);
    assert_text(text->str, stored);
    cr_assert(record_read_change(&record, table, &change, NULL));
    assert_text(row_text(change.old_row, 3), old_row);
}

Test(record, keeps_null_empty_and_absent_apart)
{
    g_autoptr(GString) bytes = records_of("I1:~,,?");
    const Record record = only_record(bytes);

    cr_assert_eq(bytes->len, 6);
    cr_assert_arr_eq(bytes->str, "I\1\3\0\2\1", 6);
    cr_assert(record_read_change(&record, table, &change, NULL));
    assert_text(row_text(change.new_row, 3), "~,,?");
}

Test(record, carries_values_whose_lengths_straddle_a_varint)
{
    static const uint32_t lengths[] = {1, 125, 126, 16381, 16382};
    g_autofree char *text = g_strnfill(16382, 'x');

    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
        const Value row[] = {value_of("1"), {text, lengths[i], VALUE_TEXT}, value_of("z")};
        g_autoptr(GString) bytes = g_string_new(NULL);
        record_write_row(bytes, RECORD_DELETE, 300, row, 3);
        const Record record = only_record(bytes);
        cr_assert(record.kind == RECORD_DELETE && record.table == 300);
        cr_assert(record_read_change(&record, table, &change, NULL));
        assert_text(row_text(change.old_row, 3), row_text(row, 3));
    }
}

Test(record, carries_a_begins_whole_range)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    Position read = {.epoch = 5};

    record_write_begin(bytes, &(Position){9, UINT64_MAX, UINT64_MAX - 1, -3, {0}});
    const Record record = only_record(bytes);
    cr_assert(record_read_begin(&record, &read, NULL));
    cr_assert(read.epoch == 5 && read.sequence == UINT64_MAX && read.lsn == UINT64_MAX - 1 && read.time_us == -3);
}

Test(record, stores_only_the_old_values_that_differ)
{
    assert_update("U0:1,s,~/1,n,~", "U0:1,s,~/?,n,?", "1,n,~");
    assert_update("U0:1,,~/1,~,", "U0:1,,~/?,~,", "1,~,");
}

Test(record, fills_an_unchanged_value_from_the_old_row)
{
    assert_update("U0:1,s,?/1,n,big", "U0:1,s,big/?,n,?", "1,n,big");
}

Test(record, never_fills_an_unchanged_value_with_null)
{
    table->whole_old_rows = false;
    assert_update("U0:9,n,?/1,?,~", "U0:9,n,?/1,?,?", "1,?,?");
}

Test(record, vouches_only_for_the_key_without_whole_old_rows)
{
    table->whole_old_rows = false;
    assert_update("U0:1,s,b/?,?,?", "U0:1,s,b/?,?,?", "1,?,?");
    assert_update("U0:?,s,b/long,?,?", "U0:long,s,b/?,?,?", "long,?,?");
}

Test(record, is_corrupt_when_cut_short_anywhere)
{
    g_autoptr(GString) bytes = records_of("U0:1,south,~/2,north,x");
    GError *error = NULL;
    Record record;

    for (size_t length = 0; length < bytes->len; length++) {
        Cursor cursor = cursor_over(bytes->str, length);
        cr_assert_not(record_read(&cursor, &record, &error));
        assert_error(&error, ERROR_CORRUPT, "malformed");
    }
    for (record = only_record(bytes); cursor_left(&record.body) > 0;) {
        record.body.end--;
        cr_assert_not(record_read_change(&record, table, &change, &error));
        assert_error(&error, ERROR_CORRUPT, "malformed");
    }
}

Test(record, is_corrupt_if_it_does_not_fit_the_plan)
{
    g_autoptr(GString) bytes = records_of("I2:1,2,3,4");
    const Record record = only_record(bytes);
    GError *error = NULL;

    cr_assert_not(record_read_change(&record, table, &change, &error));
    assert_error(&error, ERROR_CORRUPT, "malformed");
    cr_assert_null(record_table(&record, cut->plan, &error));
    assert_error(&error, ERROR_CORRUPT, "table 2");
}

Test(record, carries_a_cut_unless_a_key_lies_outside_its_table)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    GError *error = NULL;

    record_write_message(bytes, RECORD_CUT, 0, cut);
    Record record = only_record(bytes);
    g_autoptr(Pb__Cut) read = record_read_cut(&record, NULL);
    cr_assert(message_equal(read, cut));

    table->key[0] = 3;
    record_write_message(g_string_truncate(bytes, 0), RECORD_CUT, 0, cut);
    record = only_record(bytes);
    cr_assert_null(record_read_cut(&record, &error));
    assert_error(&error, ERROR_CORRUPT, "malformed");
}

Test(record, moves_the_fields_of_a_table_of_format_1_into_its_parts)
{
    /* name = "t", where = "true", a leaf with the OID 7, needs_load = true, rank = 2 */
    static const char flat[] = "\x12\x01t\x52\x04true\x5a\x02\x08\x07\x80\x02\x01\xa8\x02\x02";
    g_autoptr(Pb__Table) read = message_unpack(&pb__table__descriptor, flat, sizeof flat - 1, NULL);
    g_autoptr(Pb__Table) expected = MESSAGE_NEW(table);
    Pb__Leaf *leaf = MESSAGE_NEW(leaf);

    leaf->oid = 7;
    expected->name = g_strdup("t");
    expected->routing->where = g_strdup("true");
    expected->routing->rank = 2;
    MESSAGE_APPEND(expected->on_source, leaves, leaf);
    expected->change->needs_load = PB__LOAD_REASON__CHANGED_ON_SOURCE;
    cr_assert(message_equal(read, expected));
}

Test(record, refuses_a_table_of_format_1_with_a_malformed_part)
{
    GError *error = NULL;

    cr_assert_null(message_unpack(&pb__table__descriptor, "\x5a\x01\x08", 3, &error));
    assert_error(&error, ERROR_CORRUPT, "malformed");
}
