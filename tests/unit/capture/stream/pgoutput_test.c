#include "tests/unit/capture/wire.h"

static Change change;
static bool has_whole_old_row;

/* Parses a message and all that it holds. */
static bool read_whole(const char *bytes, size_t length, GError **error)
{
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(LoggedColumn));
    PgoutputMessage message;
    char identity = 0;

    if (!pgoutput_parse(cursor_over(bytes, length), &message, error)) {
        return false;
    }
    if (message.kind == PGOUTPUT_RELATION) {
        return pgoutput_read_relation(message.rest, columns, &identity, error);
    }
    return strchr("IUD", bytes[0]) == NULL ||
           pgoutput_read_change(&message, (uint32_t[]){0, 1, 2}, 3, &change, &has_whole_old_row, error);
}

/* A row that is NULL is not looked at. */
static void assert_change(char kind, const char *tuples, const char *old_row, const char *new_row)
{
    g_autoptr(GString) bytes = wire_change(kind, 42, tuples);

    cr_assert_eq(wire_parse(bytes).relation, 42);
    cr_assert(read_whole(bytes->str, bytes->len, NULL));
    cr_assert_eq(has_whole_old_row, tuples[0] == 'O');
    if (old_row != NULL) {
        assert_text(row_text(change.old_row, 3), old_row);
    }
    if (new_row != NULL) {
        assert_text(row_text(change.new_row, 3), new_row);
    }
}

static void assert_corrupt(GString *taken)
{
    g_autoptr(GString) bytes = taken;
    GError *error = NULL;

    cr_assert_not(read_whole(bytes->str, bytes->len, &error), "kind %c, %zu bytes", bytes->str[0], bytes->len);
    assert_error(&error, ERROR_CORRUPT, "pgoutput");
}

Test(pgoutput, gives_a_commits_end_and_times_since_1970)
{
    g_autoptr(GString) begin = wire_begin(0x100000010);
    g_autoptr(GString) commit = wire_commit(0x100000040);
    const PgoutputMessage first = wire_parse(begin);
    const PgoutputMessage last = wire_parse(commit);

    cr_assert(first.kind == PGOUTPUT_BEGIN && first.lsn == 0x100000010 && first.time_us == 946684800000005);
    cr_assert(last.kind == PGOUTPUT_COMMIT && last.lsn == 0x100000040 && last.time_us == 946684800000005);
}

Test(pgoutput, reads_a_relations_columns)
{
    g_autoptr(GString) bytes = wire_relation(42, 'd', "*id:23,zone:1043:14");
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(LoggedColumn));
    const PgoutputMessage message = wire_parse(bytes);
    char identity = 0;

    cr_assert(pgoutput_read_relation(message.rest, columns, &identity, NULL));
    cr_assert(message.relation == 42 && identity == 'd' && columns->len == 2);
    const LoggedColumn *read = &g_array_index(columns, LoggedColumn, 0);
    cr_assert(read[0].is_identity && read[0].type_oid == 23 && read[0].typmod == -1);
    cr_assert(!read[1].is_identity && read[1].type_oid == 1043 && read[1].typmod == 14);
    assert_text(read[1].name, "zone");
}

Test(pgoutput, reads_each_form_of_change)
{
    assert_change('I', "N1,,~", NULL, "1,,~");
    assert_change('U', "O1,n,big N1,s,?", "1,n,big", "1,s,?");
    assert_change('U', "N1,s,?", "?,?,?", "1,s,?");
    assert_change('U', "K1,~,~ N2,s,b", "1,~,~", "2,s,b");
    assert_change('D', "K3,~,~", "3,~,~", NULL);
    assert_change('D', "O4,n,b", "4,n,b", NULL);
}

Test(pgoutput, reads_a_truncations_relations)
{
    g_autoptr(GString) bytes = wire_truncate((uint32_t[]){7, 8, 0});
    PgoutputMessage message = wire_parse(bytes);

    cr_assert(message.kind == PGOUTPUT_TRUNCATE && cursor_left(&message.rest) == 8);
    cr_assert(cursor_u32(&message.rest) == 7 && cursor_u32(&message.rest) == 8);
}

Test(pgoutput, reads_a_logical_message)
{
    g_autoptr(GString) bytes = wire_message("prefix", 9);
    PgoutputMessage message = wire_parse(bytes);

    assert_text(message.prefix, "prefix");
    cr_assert(cursor_left(&message.rest) == 8 && cursor_u64(&message.rest) == 9);
}

Test(pgoutput, ignores_stream_aborts_origins_and_types)
{
    g_autoptr(GString) bytes = wire_stream_abort();

    for (const char *kind = "AOY"; *kind != '\0'; kind++) {
        bytes->str[0] = *kind;
        cr_assert_eq(wire_parse(bytes).kind, PGOUTPUT_IGNORED);
    }
}

Test(pgoutput, refuses_unknown_kinds_and_tuples_out_of_place)
{
    assert_corrupt(g_string_new("Z"));
    assert_corrupt(wire_change('I', 1, "O1,n,b"));
    assert_corrupt(wire_change('I', 1, "N1,n"));
    assert_corrupt(wire_change('I', 1, "N1,n,b N2,n,b"));
    assert_corrupt(wire_change('U', 1, "O1,n,b O1,n,b"));
    assert_corrupt(wire_change('D', 1, "N1,n,b"));
}

static void assert_needs_every_byte(GString *taken)
{
    g_autoptr(GString) bytes = taken;

    for (size_t length = 0; length < bytes->len; length++) {
        /* Of the exact size, so that a sanitizer sees a read past it. */
        g_autofree char *torn = g_memdup2(bytes->str, length);
        GError *error = NULL;
        cr_assert_not(read_whole(torn, length, &error), "kind %c, %zu bytes", bytes->str[0], length);
        assert_error(&error, ERROR_CORRUPT, "pgoutput");
    }
}

Test(pgoutput, refuses_a_commit_relation_or_change_that_is_cut_short_anywhere)
{
    assert_needs_every_byte(wire_commit(9));
    assert_needs_every_byte(wire_relation(1, 'f', COLUMNS));
    assert_needs_every_byte(wire_change('I', 1, "N1,~,body"));
    assert_needs_every_byte(wire_change('U', 1, "O1,n,body N1,s,?"));
    assert_needs_every_byte(wire_change('D', 1, "K1,~,~"));
}

Test(pgoutput, refuses_a_begin_that_is_cut_short_anywhere)
{
    assert_needs_every_byte(wire_begin(9));
}

Test(pgoutput, refuses_a_truncation_that_is_cut_short_anywhere)
{
    assert_needs_every_byte(wire_truncate((uint32_t[]){7, 8, 0}));
}

Test(pgoutput, refuses_a_logical_message_that_is_cut_short_anywhere)
{
    assert_needs_every_byte(wire_message("prefix", 9));
}
