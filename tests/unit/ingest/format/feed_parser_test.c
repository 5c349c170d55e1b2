/* What all formats share, shown with GoldenGate's. */
#include "tests/unit/ingest/format/parser_fixture.h"

#define INSERT_INTO(table, image) "{'table':'" table "','op_type':'I','pos':'1','txind':'1','after':" image "}"
#define INSERT(image) INSERT_INTO("S.T", image)

static void open_parser(void)
{
    parser_fixture_open(PB__FEED_FORMAT__GOLDENGATE);
}

TestSuite(feed_parser, .init = open_parser, .fini = parser_fixture_close);

Test(feed_parser, a_record_may_hold_a_run_of_values_or_none)
{
    expect_text(
        parse("\xEF\xBB\xBF" INSERT("{'A':1}") INSERT("{'A':2}") " null\r\n\xEF\xBB\xBF" INSERT("{'A':3}") "\r\n"),
        "insert s.t (a=1); insert s.t (a=2); insert s.t (a=3)");
    expect_text(parse("%s", ""), "");
    expect_text(parse(" \r\n"), "");
    expect_text(parse("null"), "");
}

Test(feed_parser, members_come_in_any_order)
{
    expect_text(parse("{ 'after' : {'A':1,'B':2}, 'txind':'1', 'other':[{'table':0}], 'pos':'1', 'op_type':'I', "
                      "'table':'S.T' }"),
                "insert s.t (a=1 b=2)");
    expect_text(parse(INSERT("{'B':4,'A':3}")), "insert s.t (a=3 b=4)");
    cr_expect_eq(parsed_table()->id, 0);
}

Test(feed_parser, numbers_keep_their_digits)
{
    expect_text(parse(INSERT("{'A':-12345678901234567890123456789012345.670,'B':1E-130,'C':true}")),
                "insert s.t (a=-12345678901234567890123456789012345.670 b=1E-130 c=true)");
}

Test(feed_parser, escapes_are_decoded_in_names_and_values)
{
    expect_text(parse(INSERT("{'\\u0041':'\\u00e9\\/\\ud83d\\ude00','B':'\\\\ud800','C':'','D':'a\\u0000b'}")),
                "insert s.t (a=é/😀 b=\\ud800 c= d=a\uFFFDb)");
}

Test(feed_parser, text_that_is_not_unicode_is_refused)
{
    const char *const halves[] = {"\\ud800", "\\ud800x", "\\uDC00", "\\ud800\\u0041", "\\ud800\\ud800", "\\\\\\udfff"};
    const char *const bytes[] = {"\xE9", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80"};

    for (size_t i = 0; i < G_N_ELEMENTS(halves); i++) {
        expect_part(parse(INSERT("{'A':'%s'}"), halves[i]), "error: the record has half of a UTF-16 surrogate pair");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(bytes); i++) {
        expect_part(parse(INSERT("{'A':'%s'}"), bytes[i]), "error: the record is not valid UTF-8 at byte 66");
    }
}

Test(feed_parser, each_shortened_record_is_refused_and_leaves_the_parser_usable)
{
    const char record[] = "{'schema':{'type':'struct'},'payload':" INSERT("{'A':'x','B':null,'C':10}") "}";

    for (int length = 1; length < (int)strlen(record); length++) {
        expect_part(parse("%.*s", length, record), "error: the record is not valid JSON");
        expect_text(parse("%s", record), "insert s.t (a=x b=NULL c=10)");
    }
}

Test(feed_parser, what_follows_a_value_must_be_one_too)
{
    expect_part(parse(INSERT("{'A':1}") "'abc"), "insert s.t (a=1); error: the record is not valid JSON");
    expect_part(parse(INSERT("{'A':1}") ","), "insert s.t (a=1); error: the record is not valid JSON");
    expect_part(parse("[" INSERT("{'A':1}") "]"), "error: the record is not a JSON object");
}

Test(feed_parser, nesting_is_limited)
{
    g_autofree char *opening = g_strnfill(FEED_MAX_NESTING - 2, '[');
    g_autofree char *closing = g_strnfill(FEED_MAX_NESTING - 2, ']');

    expect_text(parse(INSERT("{'A':%s%s}"), opening, closing), "insert s.t (a=!)");
    expect_part(parsed_problem("a"), "an object or an array");
    expect_part(parse(INSERT("{'A':[%s%s]}"), opening, closing), "more than 32 levels of nesting");
}

Test(feed_parser, the_number_of_values_is_limited)
{
    g_autoptr(GString) record = g_string_new("[");

    for (int i = 0; i < FEED_MAX_JSON_VALUES; i++) {
        g_string_append_len(record, "0,", 2);
    }
    expect_part(parse_with_key("", record->str), "more than 2000000 values");
}

Test(feed_parser, a_table_has_at_most_1600_columns)
{
    g_autoptr(GString) image = g_string_new("'C0':0");

    for (int i = 1; i < FEED_MAX_COLUMNS; i++) {
        g_string_append_printf(image, ",'C%d':0", i);
    }
    expect_part(parse(INSERT("{%s}"), image->str), " c1599=0)");
    expect_part(parse(INSERT("{'ONE_MORE':0}")), "s.t has more than 1600 columns");
}

Test(feed_parser, the_memory_for_tables_is_limited)
{
    int count = 0;

    while (count < 100000 && g_str_has_prefix(parse(INSERT_INTO("S.T%0900d", "{}"), count), "insert")) {
        count++;
    }
    cr_expect_gt(count, 10000);
    expect_part(parse(INSERT("{}")), "need more than 64 MB");
}

Test(feed_parser, a_member_that_occurs_twice_is_refused)
{
    expect_part(parse(INSERT("{'A':1,'A':2}")), "\"after\" has the column A twice");
    expect_part(parse(INSERT("{},'after':{}")), "the member \"after\" twice");
}

Test(feed_parser, names_fold_unless_they_were_quoted)
{
    expect_text(parse(INSERT_INTO("SHOP.Item", "{'ID':1,'Price':2}")), "insert shop.Item (id=1 Price=2)");
}

Test(feed_parser, two_names_that_fold_to_one_are_refused)
{
    expect_part(parse(INSERT("{'ID':1,'id':2}")), "the columns \"ID\" and \"id\" of s.t would both be id");
    expect_part(parse(INSERT_INTO("S.t", "{}")), "tables \"S\".\"T\" and \"S\".\"t\" would both be s.t");
}

Test(feed_parser, a_name_that_cannot_be_one_is_refused)
{
    expect_part(parse(INSERT("{'':1}")), "lacks the name of a column");
    expect_part(parse(INSERT("{'A\\u0000B':1}")), "has a NUL");
    expect_part(parse(INSERT("{'%01025d':1}"), 0), "more than 1024 bytes");
}

Test(feed_parser, one_table_from_two_databases_is_refused)
{
    expect_text(parse(INSERT_INTO("EAST.S.T", "{}") INSERT("{}") INSERT_INTO("WEST.S.U", "{}")),
                "insert s.t (); insert s.t (); insert s.u ()");
    expect_part(parse(INSERT_INTO("WEST.S.T", "{}")), "s.t from two databases, EAST and WEST");
}

Test(feed_parser, a_new_column_makes_a_version_and_leaves_the_old_one)
{
    parse(INSERT("{'A':1}"));
    const FeedTable *first = parsed_table();

    expect_text(parse(INSERT("{'B':2}")), "insert s.t (b=2)");
    expect_text(parsed_columns(), "a untyped, b untyped");
    cr_expect_eq(parsed_table()->id, 1);
    cr_expect_eq(first->column_count, 1);
    cr_expect_eq(feed_parser_table(parser_fixture_parser(), 0), first);
    cr_expect_not(first->has_schema);
}

Test(feed_parser, a_record_of_another_format_is_named)
{
    expect_part(parse("{'c_scn':1,'c_idx':1,'payload':[]}"), "in the format openlogreplicator, not goldengate");
    expect_part(parse("{'schema':{},'payload':{'op':'c','source':{}}}"), "in the format debezium, not goldengate");
    parser_fixture_open(PB__FEED_FORMAT__DEBEZIUM);
    expect_part(parse(INSERT("{}")), "set the feed's \"format\" to goldengate");
}
