#include "tests/unit/ingest/format/parser_fixture.h"

#define CHANGE(op, list, images)                                                                                       \
    "{'c_scn':1,'c_idx':2,'xid':'x','payload':[{'op':'" op "','schema':{'owner':'S','table':'T'" list "}," images "}]" \
    "}"
#define LIST(columns) ",'columns':[" columns "]"
#define ID "{'name':'ID','type':'number','precision':9,'scale':0,'nullable':false}"
#define THREE LIST(ID ",{'name':'A','type':'varchar2','length':5},{'name':'L','type':'clob'}")
#define TIMESTAMP "'timestamp','length':11"
#define ZONED "'timestamp with time zone','length':13"

static void open_parser(void)
{
    parser_fixture_open(PB__FEED_FORMAT__OPENLOGREPLICATOR);
}

TestSuite(olr_columns, .init = open_parser, .fini = parser_fixture_close);

static const char *insert(const char *type, const char *value)
{
    return parse(CHANGE("c", LIST("{'name':'A','type':%s}"), "'after':{'A':%s}"), type, value);
}

Test(olr_columns, each_type_gives_a_column_and_exact_text)
{
    const char *const cases[][4] = {
        {"'number','precision':-1,'scale':-1", "-0.000001", "decimal", "-0.000001"},
        {"'number','precision':126,'scale':-1", "1.5", "decimal", "1.5"},
        {"'number','precision':-1,'scale':0", "7", "decimal(38,0)", "7"},
        {"'number','precision':18,'scale':0", "7", "integer(18)", "7"},
        {"'number','precision':19,'scale':0", "7", "decimal(19,0)", "7"},
        {"'number','precision':5,'scale':-2", "700", "integer(7)", "700"},
        {"'number','precision':12,'scale':2", "7.5", "decimal(12,2)", "7.5"},
        {"'varchar2','length':40", "'?'", "string(40)", "?"},
        {"'char','length':3", "'a  '", "char(3)", "a  "},
        {"'clob'", "''", "string", ""},
        {"'raw','length':4", "'00ff'", "binary", "\\x00ff"},
        {"'blob'", "''", "binary", "\\x"},
        {"'date'", "'1969-07-20T20:17:40Z'", "timestamp", "1969-07-20 20:17:40"},
        {"'timestamp','length':7", "'1969-07-20 20:17:40'", "timestamp", "1969-07-20 20:17:40"},
        {TIMESTAMP, "'2020-02-29 01:02:03.123456789'", "timestamp", "2020-02-29 01:02:03.123456789"},
        {ZONED, "'2020-02-29 01:02:03.500000000 Asia\\/Tokyo'", "timestamptz", "2020-02-29 01:02:03.5+00:00"},
        {ZONED, "'2020-02-29T01:02:03.000000000Z -05:00'", "timestamptz", "2020-02-29 01:02:03+00:00"},
        {"'timestamp with local time zone'", "'2020-02-29 01:02:03.000000000'", "timestamptz",
         "2020-02-29 01:02:03+00:00"},
        {"'interval day to second'", "'-1,00:00:02.500000000'", "interval", "P0Y0M-1DT0H0M-2.5S"},
        {"'interval year to month'", "'-1-2'", "interval", "P-1Y-2M0DT0H0M0S"},
        {"'interval year to month'", "14", "interval", "P1Y2M0DT0H0M0S"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *event = g_strdup_printf("insert s.t (a=%s)", cases[i][3]);
        expect_text(insert(cases[i][0], cases[i][1]), event);
        expect_text(parsed_columns() + strlen("a "), cases[i][2]);
    }
}

Test(olr_columns, a_value_that_is_not_exact_is_a_problem_that_names_the_setting)
{
    const char *const cases[][3] = {
        {"'date'", "1000000000000000000", "\"timestamp\": 12"},
        {"'date'", "'-1000000000'", "\"timestamp\": 12"},
        {TIMESTAMP, "'2020-02-29 01:02:03.123457'", "rounds its times to fewer than 9 decimal places"},
        {ZONED, "'1000,-05:00'", "\"timestamp-tz\": 8"},
        {ZONED, "'2020-02-29 01:02:03.123 +01:00'", "\"timestamp-tz\": 8"},
        {"'date'", "'2021-02-29 00:00:00'", "not a valid time"},
        {"'interval day to second'", "86400", "\"interval-dts\": 9"},
        {"'binary_double'", "2.71828", "only 6 digits"},
        {"'binary_float'", "nan", "only 6 digits"},
        {"'number'", "'80'", "raw column data"},
        {"'raw'", "'abc'", "not hexadecimal"},
        {"'urowid'", "'?'", "could not decode"},
        {"'date'", "'?'", "could not decode"},
        {"'long'", "'?'", "does not give the values"},
        {"'unknown'", "1", "does not give the values"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        expect_text(insert(cases[i][0], cases[i][1]), "insert s.t (a=!)");
        expect_part(parsed_problem("a"), cases[i][2]);
    }
}

Test(olr_columns, the_problem_of_a_value_lasts_until_a_good_one_and_versions_are_used_again)
{
    const char *const values[] = {"'2020-01-01 00:00:00'", "5", "null", "6", "'2020-01-02 00:00:00'", "7"};
    const uint32_t versions[] = {0, 1, 1, 1, 0, 1};

    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        insert("'date'", values[i]);
        cr_expect_eq(parsed_table()->id, versions[i]);
        cr_expect_eq(parsed_table()->columns[0].problem != NULL, versions[i] == 1);
    }
}

Test(olr_columns, a_problem_leaves_the_other_values_whole)
{
    expect_text(parse(CHANGE("u", LIST("{'name':'A','type':'raw'},{'name':'B','type':'raw'}"),
                             "'before':{'A':'0a','B':'0b'},'after':{'A':'?','B':'0c'}")),
                "update s.t (a=! b=\\x0b) (a=! b=\\x0c)");
}

Test(olr_columns, with_a_list_an_insert_or_delete_has_null_for_what_it_lacks_but_no_old_lob)
{
    expect_text(parse(CHANGE("c", THREE, "'after':{'ID':1}")), "insert s.t (id=1 a=NULL l=NULL)");
    expect_text(parse(CHANGE("d", THREE, "'before':{'ID':1}")), "delete s.t (id=1 a=NULL)");
    expect_text(parse(CHANGE("u", THREE, "'before':{'ID':1,'L':null},'after':{'ID':1,'L':'x'}")),
                "update s.t (id=1) (id=1 l=x)");
    expect_text(parsed_columns(), "id integer(9) not null, a string(5), l string");
    cr_expect(parsed_table()->has_schema);
}

Test(olr_columns, without_a_list_what_a_change_lacks_stays_absent)
{
    parse(CHANGE("c", "", "'after':{'ID':1,'A':'2020-01-01 00:00:00.000000000'}"));
    expect_text(parse(CHANGE("c", "", "'after':{'ID':2}")), "insert s.t (id=2)");
    expect_text(parsed_columns(), "id untyped, a untyped");
}

Test(olr_columns, an_insert_that_writes_its_nulls_but_lacks_a_lob_has_lost_it)
{
    expect_text(parse(CHANGE("c", THREE, "'after':{'ID':1,'A':null}")), "insert s.t (id=1 a=NULL)");
    expect_part(parsed_problem("l"), "left this LOB out");
}

Test(olr_columns, a_zoned_time_that_only_the_old_image_has_is_a_hidden_null)
{
    parse(CHANGE("u", "", "'before':{'A':'2020-01-01 00:00:00.000000000 +01:00','B':'x'},'after':{}"));
    expect_part(parsed_problem("a"), "\"unknown-type\": 1");
    expect_text(parsed_problem("b"), "");
    parse(CHANGE("u", LIST("{'name':'A','type':" ZONED "}"),
                 "'before':{'A':'2020-01-01 00:00:00.000000000 +01:00'},'after':{}"));
    expect_part(parsed_problem("a"), "\"unknown-type\": 1");
}

Test(olr_columns, a_list_that_came_once_holds_until_it_is_out_of_date)
{
    parse(CHANGE("c", THREE, "'after':{'ID':1}"));
    expect_text(parse(CHANGE("c", "", "'after':{'ID':2}")), "insert s.t (id=2 a=NULL l=NULL)");
    expect_text(parse(CHANGE("c", "", "'after':{'ID':3,'NEW':4}")), "insert s.t (id=3 new=4)");
    cr_expect_not(parsed_table()->has_schema);
    parse(CHANGE("c", THREE, "'after':{'ID':1}") CHANGE("ddl", "", "'sql':'alter table t drop (a)'"));
    expect_text(parse(CHANGE("c", "", "'after':{'ID':5}")), "insert s.t (id=5)");
}

Test(olr_columns, a_change_must_agree_with_its_own_list)
{
    expect_part(parse(CHANGE("c", THREE, "'after':{'COMPRESSED':'00'}")), "a value for COMPRESSED, which its schema");
    expect_part(parse(CHANGE("c", LIST(ID "," ID), "'after':{}")), "has the column ID twice");
}

Test(olr_columns, the_columns_that_oracle_keeps_for_itself_are_left_out)
{
    expect_text(parse(CHANGE("c",
                             LIST(ID ",{'name':'SYS_NC00002$','type':'raw'},{'name':'SYS_C00003_26010109:30:00$',"
                                     "'type':'long'},{'name':'SYS_CODE','type':'clob'}"),
                             "'after':{'ID':1,'SYS_NC00002$':null}")),
                "insert s.t (id=1 sys_code=NULL)");
}
