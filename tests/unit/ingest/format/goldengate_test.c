#include "tests/unit/ingest/format/parser_fixture.h"

#define RECORD(op, rest) "{'table':'S.T','op_type':'" op "','pos':'00000000120000003456'," rest "}"
#define CHANGE(op, images) RECORD(op, "'tokens':{'txind':'MIDDLE'}," images)
#define WITH_FIELDS(fields, payload) \
    "{'schema':{'fields':[{'field':'after','fields':[" fields "]}]},'payload':" payload "}"
#define WRAPPED(fields, image) WITH_FIELDS(fields, CHANGE("I", "'after':" image))

static void open_parser(void)
{
    parser_fixture_open(PB__FEED_FORMAT__GOLDENGATE);
}

TestSuite(goldengate, .init = open_parser, .fini = parser_fixture_close);

Test(goldengate, the_token_txind_gives_begin_and_end)
{
    const char *const cases[][3] = {{"'BEGIN'", "0", "begin; truncate s.t"},
                                    {"'middle'", "'1'", "truncate s.t"},
                                    {"'END'", "2", "truncate s.t; end"},
                                    {"'Whole'", "'3'", "begin; truncate s.t; end"}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        expect_text(parse(RECORD("T", "'tokens':{'TXIND':%s}"), cases[i][0]), cases[i][2]);
        expect_text(parse(RECORD("T", "'txind':%s"), cases[i][1]), cases[i][2]);
    }
}

Test(goldengate, a_change_and_its_marks_have_the_same_place)
{
    parse(RECORD("T", "'op_ts':'2001-09-09 01:46:40.250000','tokens':{'txid':'4.5.6','Csn':'777','txind':'WHOLE'}"));
    for (guint i = 0; i < 3; i++) {
        const FeedEvent *event = parsed_event(i);
        expect_text(event->transaction.text, "4.5.6");
        cr_expect(event->scn == 777 && event->commit_scn == 777);
        cr_expect(event->order_high == 12 && event->order == 3456);
        cr_expect_eq(event->time_us, 1000000000250000);
    }
}

Test(goldengate, a_feed_without_marks_is_refused_with_the_settings)
{
    const char *message = parse(RECORD("T", "'tokens':{'txid':'4.5.6','txind':''}"));

    expect_part(message, "txind=@GETENV('GGHEADER','TRANSACTIONINDICATOR'))");
    expect_part(message, "includeTokens=true");
    expect_part(parse(RECORD("T", "'txind':'LAST'")), "is not BEGIN, MIDDLE, END or WHOLE");
}

Test(goldengate, a_record_needs_its_place_in_the_trail)
{
    expect_part(parse("{'table':'S.T','op_type':'T','txind':3}"),
                "lacks \"pos\"\nhint: set gg.handler.NAME.format.meta");
    expect_part(parse("{'table':'S.T','op_type':'T','txind':3,'pos':'-0000000000000000001'}"), "no place in a trail");
    expect_part(parse(RECORD("T", "'txind':3,'csn':'12x'")), "\"csn\" is not a whole number");
    parse("{'table':'S.T','op_type':'T','txind':1,'pos':'99999999999999999999'}");
    cr_expect(parsed_event(0)->order_high == 9999999999 && parsed_event(0)->order == 9999999999);
}

Test(goldengate, a_missing_member_is_absent_and_not_null)
{
    expect_text(parse(CHANGE("I", "'before':null,'after':{'ID':1,'A':null,'B':'x'}")), "insert s.t (id=1 a=NULL b=x)");
    expect_text(parse(CHANGE("U", "'before':{'ID':1},'after':{'ID':2,'B':null}")), "update s.t (id=1) (id=2 b=NULL)");
    expect_text(parse(CHANGE("D", "'before':{'ID':2},'after':null")), "delete s.t (id=2)");
    expect_text(parse(CHANGE("I", "'after':{'ID':3}")), "insert s.t (id=3)");
}

Test(goldengate, an_update_needs_no_old_image)
{
    expect_text(parse(CHANGE("U", "'before':{},'after':{'ID':1}")), "update s.t () (id=1)");
    expect_text(parse(CHANGE("U", "'before':null,'after':{'ID':1}")), "update s.t () (id=1)");
    expect_text(parse(CHANGE("U", "'after':{'ID':1}")), "update s.t () (id=1)");
}

Test(goldengate, a_change_without_its_image_is_refused)
{
    expect_part(parse(CHANGE("D", "'after':{'ID':1}")), "lacks the object \"before\"");
    expect_part(parse(CHANGE("U", "'before':{'ID':1},'after':null")), "lacks the object \"after\"");
    expect_part(parse(CHANGE("I", "'ID':1")), "messageFormatting=op");
}

Test(goldengate, other_operations_are_refused)
{
    expect_part(parse(CHANGE("K", "'after':{}")), "\"op_type\" is \"K\", not I, U, D or T\nhint: remove insertOpKey");
}

Test(goldengate, primary_keys_gives_the_key_in_its_order)
{
    parse(CHANGE("I", "'primary_keys':['C','A'],'after':{'A':1,'B':2}"));
    expect_text(parsed_columns(), "a untyped key, b untyped, c untyped key");
    cr_expect(parsed_table()->key[0] == 2 && parsed_table()->key[1] == 0);
    parse(CHANGE("I", "'after':{'A':1}"));
    cr_expect_eq(parsed_table()->id, 0);
}

Test(goldengate, a_table_has_two_or_three_parts)
{
    const char *const bad[] = {"T", "A.B.C.D", "S.T.", "\\\"S.T", "\\\"S\\\"x.T"};

    expect_text(parse("{'table':'PDB.\\'Shop\\'.\\'a.b\\'','op_type':'T','txind':1,'pos':1}"), "truncate Shop.a.b");
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        expect_part(parse("{'table':'%s','op_type':'T','txind':1,'pos':1}", bad[i]), "not SCHEMA.TABLE");
    }
}

Test(goldengate, the_kafka_connect_wrapper_gives_only_the_types_that_change_a_spelling)
{
    expect_text(parse(WRAPPED("{'field':'A','type':'string'},{'field':'B','type':'bytes','name':"
                              "'org.apache.kafka.connect.data.Decimal','parameters':{'scale':'1'}}",
                              "{'A':'x','B':'ew=='}")),
                "insert s.t (a=x b=12.3)");
    expect_text(parsed_columns(), "a untyped, b decimal");
    cr_expect_not(parsed_table()->has_schema);
    expect_text(parse("{'schema':null,'payload':null}"), "");
}

Test(goldengate, a_number_that_the_wrapper_may_have_rounded_is_a_problem)
{
    expect_text(parse(WRAPPED("{'field':'A','type':'double'}", "{'A':1.23456789012345E-7}")),
                "insert s.t (a=1.23456789012345E-7)");
    expect_text(parse(WRAPPED("{'field':'A','type':'double'}", "{'A':1.2345678901234568E22}")), "insert s.t (a=!)");
    expect_part(parsed_problem("a"), "treatAllColumnsAsStrings=true");
}

Test(goldengate, a_null_in_the_wrapper_is_absent_if_its_flag_says_so)
{
    expect_text(parse(WITH_FIELDS("{'field':'A','type':'string'},{'field':'A_isMissing','type':'boolean'},"
                                  "{'field':'B','type':'string'},{'field':'B_isMissing','type':'boolean'}",
                                  CHANGE("U", "'before':{'A':null,'A_isMissing':true,'B':'x','B_isMissing':false},"
                                              "'after':{'A':null,'A_isMissing':true,'B':null,'B_isMissing':false}"))),
                "update s.t (b=x) (b=NULL)");
    expect_text(parsed_columns(), "a untyped, b untyped");
}

Test(goldengate, a_null_in_the_wrapper_without_a_flag_or_an_old_image_is_a_problem)
{
    parse(WITH_FIELDS("{'field':'A','type':'string'}", CHANGE("U", "'before':null,'after':{'A':null}")));
    expect_part(parsed_problem("a"), "includeIsMissingFields=true");
}
