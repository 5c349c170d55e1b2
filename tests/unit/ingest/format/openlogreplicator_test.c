#include "tests/unit/ingest/format/parser_fixture.h"

#define MESSAGE(header, payload) "{" header ",'payload':[" payload "]}"
#define AT(index, xid) "'scn':90,'tm':1000000000,'c_scn':100,'c_idx':" #index ",'xid':'" xid "'"
#define INSERT(id) "{'op':'c','schema':{'owner':'S','table':'T'},'after':{'ID':" #id "}}"
#define BEGIN "{'op':'begin'}"
#define COMMIT "{'op':'commit'}"
#define CHECKPOINT MESSAGE("'scn':101,'c_scn':101,'c_idx':1", "{'op':'chkpt','seq':3,'offset':512}")
#define INSERT_TEXT(text) \
    MESSAGE("'c_scn':1,'c_idx':2,'xid':'x'", "{'op':'c','schema':{'owner':'S','table':'T'},'after':{'A':" text "}}")

static void open_parser(void)
{
    parser_fixture_open(PB__FEED_FORMAT__OPENLOGREPLICATOR);
}

TestSuite(openlogreplicator, .init = open_parser, .fini = parser_fixture_close);

Test(openlogreplicator, only_a_commit_gives_the_commit_scn)
{
    expect_text(parse(MESSAGE(AT(1, "1.2.3"), BEGIN) MESSAGE(AT(2, "1.2.3"), "{'op':'d','rid':'AAAB','schema':{'owner':"
                                                                             "'S','table':'T'},'before':{'ID':1}}")
                          MESSAGE(AT(3, "1.2.3"), COMMIT) CHECKPOINT),
                "begin; delete s.t (id=1); end");
    for (guint i = 0; i < 3; i++) {
        expect_text(parsed_event(i)->transaction.text, "1.2.3");
        cr_expect(parsed_event(i)->scn == 100 && parsed_event(i)->order == i + 1);
        cr_expect_eq(parsed_event(i)->commit_scn, i == 2 ? 90 : 0);
    }
    expect_text(parsed_event(1)->row_id.text, "AAAB");
}

Test(openlogreplicator, an_scn_may_be_hexadecimal_and_an_xid_a_number)
{
    parse(MESSAGE("'scns':'0x00000001000000ff','c_scn':1,'c_idx':1,'xidn':18446744073709551615", COMMIT));
    cr_expect_eq(parsed_event(0)->commit_scn, 0x1000000ff);
    expect_text(parsed_event(0)->transaction.text, "18446744073709551615");
    expect_part(parse(MESSAGE("'scns':'0xfg','c_scn':1,'c_idx':1,'xidn':1", COMMIT)), "not a hexadecimal number");
}

Test(openlogreplicator, the_commit_time_is_read_in_every_spelling)
{
    const char *const times[] = {"'tm':1000000000",
                                 "'tm':1000000000000",
                                 "'tm':1000000000000000",
                                 "'tm':1000000000000000000",
                                 "'tms':'1000000000000'",
                                 "'tms':'2001-09-09T01:46:40.000000000Z'",
                                 "'tms':'2001-09-09T01:46:40Z.000000Z'",
                                 "'tms':'2001-09-09 01:46:40'"};

    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        parse(MESSAGE("%s,'c_scn':1,'c_idx':1,'xid':'x'", COMMIT), times[i]);
        cr_expect_eq(parsed_event(0)->time_us, 1000000000000000, "%s", times[i]);
    }
}

Test(openlogreplicator, one_message_may_hold_a_transaction)
{
    expect_text(parse(MESSAGE(AT(1, "a"), INSERT(1) "," INSERT(2))),
                "begin; insert s.t (id=1); insert s.t (id=2); end");
    expect_text(parse(MESSAGE(AT(2, "b"), INSERT(3))), "begin; insert s.t (id=3); end");
    expect_part(parse(MESSAGE(AT(3, "b"), INSERT(4))), "has several messages, but no begin and commit");
}

Test(openlogreplicator, a_first_message_of_one_change_ends_when_another_transaction_or_a_checkpoint_follows)
{
    expect_text(parse(MESSAGE(AT(1, "a"), INSERT(1))), "begin; insert s.t (id=1)");
    expect_text(parse(MESSAGE(AT(1, "a"), INSERT(1))), "");
    expect_text(parse(MESSAGE(AT(2, "b"), INSERT(2))), "end; begin; insert s.t (id=2)");
    expect_text(parsed_event(0)->transaction.text, "a");
    cr_expect_not(parsed_event(0)->lacks_begin);
    expect_text(parse(CHECKPOINT), "end");
    expect_text(parsed_event(0)->transaction.text, "b");
}

Test(openlogreplicator, a_transaction_without_its_begin_is_not_taken_for_whole_ones)
{
    parse(MESSAGE(AT(1, "a"), INSERT(1)));
    expect_text(parse(MESSAGE(AT(2, "a"), INSERT(2))), "end; insert s.t (id=2)");
    cr_expect(parsed_event(0)->lacks_begin);
    expect_text(parse(MESSAGE(AT(3, "b"), INSERT(3))), "insert s.t (id=3)");
}

Test(openlogreplicator, ddl_has_its_statement_and_its_table_if_that_is_known)
{
    parse(MESSAGE(AT(1, "a"), BEGIN));
    expect_text(parse(MESSAGE(AT(2, "a"), "{'op':'ddl','schema':{'owner':'S','table':'T'},'sql':'truncate table t'}")),
                "ddl s.t");
    expect_text(parsed_event(0)->statement.text, "truncate table t");
    expect_text(parse(MESSAGE(AT(3, "a"), "{'op':'ddl','schema':{'table':'OBJ_7'},'sql':'drop index i'}")), "ddl");
    expect_part(parse(MESSAGE(AT(4, "a"), "{'op':'ddl','schema':{'table':'OBJ_7'}}")), "lacks the statement");
}

Test(openlogreplicator, what_it_cannot_read_is_refused)
{
    expect_part(parse("\x10\xBB\xB4\x8A\x01"), "hint: set \"type\": \"json\"");
    expect_part(parse("{'scn':1,'xid':'a','payload':[]}"), "lacks \"c_scn\"");
    expect_part(parse(MESSAGE("'c_scn':1,'c_idx':1", BEGIN)), "lacks \"xid\"");
    expect_part(parse(MESSAGE("'c_scn':-1,'c_idx':1,'xid':'a'", BEGIN)), "\"c_scn\" is not a whole number");
    expect_part(parse(MESSAGE(AT(1, "a"), "{'op':'merge'}")), "unknown \"op\" \"merge\"");
    expect_part(parse(MESSAGE(AT(2, "b"), "{'op':'c','schema':{'table':'OBJ_7'},'after':{'COL_0':'c102'}}")),
                "turns its dictionary off");
}

Test(openlogreplicator, its_decimal_escapes_give_the_control_characters)
{
    expect_text(parse(INSERT_TEXT("'\\u0001\\u0011\\u0027\\u0030\x1F\\\\u0027'")),
                "insert s.t (a=\\x01\\x0b\\x1b\\x1e\\x1f\\u0027)");
    expect_text(parse(INSERT_TEXT("'\x1F'")), "insert s.t (a=\\x1f)");
}

Test(openlogreplicator, escapes_that_another_program_wrote_are_left_alone)
{
    expect_text(parse(INSERT_TEXT("'\\u0011\\u001b'")), "insert s.t (a=\\x11\\x1b)");
    expect_text(parse(INSERT_TEXT("'\\u0026\\u00e9'")), "insert s.t (a=&é)");
}

Test(openlogreplicator, its_bare_nan_and_inf_are_read_and_no_event_is_given_twice)
{
    expect_text(parse(INSERT_TEXT("1") INSERT_TEXT("nan,'B':inf,'C':-inf,'D':':inf'")),
                "insert s.t (a=1); insert s.t (a=NaN b=Infinity c=-Infinity d=:inf)");
    expect_part(parse(INSERT_TEXT("nano")), "not valid JSON");
}
