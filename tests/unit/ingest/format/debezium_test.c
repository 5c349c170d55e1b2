#include "tests/unit/ingest/format/parser_fixture.h"

#define SOURCE(more) "'source':{'db':'D','schema':'S','table':'T','scn':'90','ts_ms':5" more "}"
#define IN_TRANSACTION "'transaction':{'id':'0a00','total_order':1}"
#define CHANGE(op, images) "{'op':'" op "'," images "," SOURCE("") "," IN_TRANSACTION "}"
#define SCHEMA(fields) "{'type':'struct','fields':[{'field':'after','type':'struct','fields':[" fields "]}]}"
#define WRAPPED(schema, payload) "{'schema':" schema ",'payload':" payload "}"
#define ID "{'field':'ID','type':'int32','optional':false}"
#define TWO SCHEMA(ID ",{'field':'A','type':'string','optional':true}")

static void open_parser(void)
{
    parser_fixture_open(PB__FEED_FORMAT__DEBEZIUM);
}

TestSuite(debezium, .init = open_parser, .fini = parser_fixture_close);

Test(debezium, each_operation_has_its_images)
{
    expect_text(parse(CHANGE("c", "'before':null,'after':{'ID':1,'A':null}")), "insert s.t (id=1 a=NULL)");
    expect_text(parse(CHANGE("u", "'before':{'ID':1},'after':{'ID':1,'A':'x'}")), "update s.t (id=1) (id=1 a=x)");
    expect_text(parse(CHANGE("d", "'before':{'ID':1},'after':null")), "delete s.t (id=1)");
    expect_text(parse(CHANGE("t", "'before':null,'after':null")), "truncate s.t");
    expect_part(parse(CHANGE("m", "'after':null")), "unknown \"op\" \"m\"");
}

Test(debezium, a_change_has_the_scn_and_time_of_its_commit)
{
    parse("{'op':'t'," SOURCE(",'commit_scn':'95','commit_ts_ms':'7','row_id':'AAAB'") ",'transaction':{'id':'0a00',"
                                                                                       "'total_order':'12'}}");
    const FeedEvent *event = parsed_event(0);
    cr_expect(event->scn == 95 && event->commit_scn == 95 && event->order == 12 && event->time_us == 7000);
    expect_text(event->row_id.text, "AAAB");

    parse(CHANGE("t", "'after':null"));
    cr_expect(parsed_event(0)->scn == 0 && parsed_event(0)->time_us == 5000);
}

Test(debezium, a_transaction_has_one_id_whatever_its_case_or_suffix)
{
    expect_text(parse("{'status':'BEGIN','id':'0A00:90','event_count':null}" CHANGE("t", "'after':null")
                          WRAPPED("{'type':'struct'}", "{'status':'END','id':'0a00:95','event_count':'3','ts_ms':8}")),
                "begin; truncate s.t; end");
    for (guint i = 0; i < 3; i++) {
        expect_text(parsed_event(i)->transaction.text, "0a00");
    }
    cr_expect(parsed_event(2)->change_count == 3 && parsed_event(2)->time_us == 8000);
    expect_part(parse("{'status':'END','id':'0a00'}"), "lacks \"id\" or \"event_count\"");
}

Test(debezium, a_change_outside_a_transaction_is_refused_with_the_setting)
{
    expect_part(parse("{'op':'c','after':{},'transaction':null," SOURCE("") "}"), "provide.transaction.metadata=true");
    expect_part(parse("{'op':'t'," SOURCE("") "}"), "provide.transaction.metadata=true");
}

Test(debezium, snapshot_rows_have_their_scn_unless_the_snapshot_is_incremental)
{
    expect_text(parse("{'op':'r','after':{'ID':1}," SOURCE(",'snapshot':true") "}"), "snapshot s.t (id=1)");
    cr_expect_eq(parsed_event(0)->scn, 90);
    expect_part(parse("{'op':'r','after':{'ID':1}," SOURCE(",'snapshot':'incremental'") "}"),
                "an incremental snapshot");
}

Test(debezium, tombstones_heartbeats_the_schema_history_and_the_ddl_of_a_snapshot_give_no_event)
{
    expect_text(parse("null {'schema':null,'payload':null} {'ts_ms':1}" WRAPPED("{'type':'struct'}", "{'ts_ms':1}")),
                "");
    expect_text(parse("{'source':{'server':'erp'},'position':{'scn':'90'},'ddl':'DROP TABLE t'}"), "");
    expect_text(parse("{'ddl':'CREATE TABLE t (a DATE)'," SOURCE(",'snapshot':'last'") "}"), "");
}

Test(debezium, a_schema_change_is_ddl)
{
    expect_text(parse("{'ddl':'RENAME t TO u','source':{'schema':'S','table':'T,U','scn':'90','snapshot':'false'}}"),
                "ddl s.t");
    expect_text(parsed_event(0)->statement.text, "RENAME t TO u");
    cr_expect_eq(parsed_event(0)->scn, 90);
    expect_text(parse("{'ddl':'DROP USER s','source':{'snapshot':null}}"), "ddl");
    expect_text(parse("{'ddl':'DROP USER s','databaseName':'D','tableChanges':[]}"), "ddl");
}

Test(debezium, flattened_and_avro_records_are_refused_by_name)
{
    expect_part(parse("{'ID':1,'STATUS':'END','__op':'c','ts_ms':1}"), "ExtractNewRecordState");
    expect_part(parse(WRAPPED("{'fields':[" ID "]}", "{'ID':1}")), "ExtractNewRecordState");
    expect_part(parse("\x01\x02\xC3\x28"), "value.converter=org.apache.kafka.connect.json.JsonConverter");
}

Test(debezium, a_placeholder_is_absent_in_each_encoding)
{
    expect_text(
        parse(WRAPPED(SCHEMA("{'field':'A','type':'string'},{'field':'B','type':'bytes'},{'field':'C','type':"
                             "'string'},{'field':'D','type':'string'}"),
                      CHANGE("c", "'after':{'A':'__debezium_unavailable_value','B':'X19kZWJleml1bV91bmF2YWlsYWJsZV"
                                  "92YWx1ZQ==','C':'5f5f646562657a69756d5f756e617661696c61626c655f76616c7565',"
                                  "'D':'__debezium_unavailable_values'}"))),
        "insert s.t (d=__debezium_unavailable_values)");
}

Test(debezium, the_kafka_key_gives_the_key)
{
    const char *const keys[] = {"{'ID':1}", WRAPPED("{'fields':[" ID "]}", "{'ID':1}"),
                                WRAPPED("{'fields':[" ID "]}", "{'ID':1,'__dbz__physicalTableIdentifier':'x'}")};

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        parse_with_key(keys[i], WRAPPED(TWO, CHANGE("c", "'after':{'ID':1}")));
        expect_text(parsed_columns(), "id integer(9) not null key, a string");
    }
    parse(WRAPPED(TWO, CHANGE("t", "'after':null")));
    cr_expect_eq(parsed_table()->id, 0);
}

Test(debezium, a_kafka_key_that_does_not_name_columns_gives_no_key)
{
    const char *const keys[] = {"", "null", "Struct{ID=1}", "'1'", "{'ID':1,'OTHER':2}", "{'ID':1,'ID':1}"};

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        expect_text(parse_with_key(keys[i], WRAPPED(TWO, CHANGE("c", "'after':{'ID':1}"))), "insert s.t (id=1)");
        cr_expect_eq(parsed_table()->key_count, 0);
    }
}

Test(debezium, schemas_that_start_alike_are_told_apart_wherever_they_stand)
{
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 20; i++) {
            g_autofree char *event = g_strdup_printf("insert s.t (c%d=7)", i);
            g_autofree char *schema = g_strdup_printf(SCHEMA(ID ",{'field':'C%d','type':'int8'}"), i);
            g_autofree char *payload = g_strdup_printf(CHANGE("c", "'after':{'C%d':7}"), i);
            expect_text(parse("{ 'schema' : %s , 'payload':%s}", schema, payload), event);
            expect_text(parse("{'payload':%s,%*s'schema':%s}", payload, round * 2000, "", schema), event);
            cr_expect_eq(parsed_table()->id, (uint32_t)i);
        }
    }
}

Test(debezium, a_known_schema_does_not_hide_a_mistake_around_it)
{
    parse(WRAPPED(TWO, CHANGE("c", "'after':{'ID':1}")));
    expect_part(parse("{'schema'" TWO "}"), "not valid JSON");
    expect_part(parse("{'schema':" TWO TWO "}"), "not valid JSON");
    expect_part(parse("{'schema':" TWO ",'schema':" TWO "}"), "twice");
    expect_part(parse(WRAPPED(TWO, CHANGE("c", "'after':{'B':1}"))), "a value for B, which its schema of s.t does not");
}

Test(debezium, a_bare_envelope_has_untyped_values_but_for_those_that_describe_themselves)
{
    expect_text(parse(CHANGE("c", "'after':{'A':'4.50','B':{'scale':2,'value':'/j4='},'C':1000,'D':{'x':1}}")),
                "insert s.t (a=4.50 b=-4.50 c=1000 d=!)");
    expect_text(parsed_columns(), "a untyped, b untyped, c untyped, d untyped");
}

Test(debezium, an_untyped_column_may_be_base64_until_a_value_is_not)
{
    const char *const values[] = {"'1234'", "null", "'EJo='", "1234", "'1234'"};

    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        parse(CHANGE("c", "'after':{'A':%s,'B':'a b'}"), values[i]);
        cr_expect_eq(parsed_table()->columns[0].may_be_base64, i < 3);
        cr_expect_not(parsed_table()->columns[1].may_be_base64);
    }
}

Test(debezium, digits_are_no_base64_once_any_column_has_had_a_number_as_a_string)
{
    parse(CHANGE("c", "'after':{'A':'1234','B':7,'C':'EJo=','D':''}"));
    cr_expect(parsed_table()->columns[0].may_be_base64);
    parse(CHANGE("c", "'after':{'A':'1234','B':7,'C':'EJo=','D':'-12.5'}"));
    cr_expect_not(parsed_table()->columns[0].may_be_base64);
    cr_expect(parsed_table()->columns[2].may_be_base64);
}

static const char *insert_with_defaults(const char *snapshot, const char *value)
{
    return parse(WRAPPED("{'fields':[{'field':'after','fields':[{'field':'A','type':'string','optional':true,'default':"
                         "'N'},{'field':'B','type':'int8','optional':false,'default':0}]},{'field':'source','fields':"
                         "[{'field':'snapshot','type':'string','optional':true,'default':'false'}]}]}",
                         "{'op':'c','after':{'A':%s,'B':0}," SOURCE(",'snapshot':%s") "," IN_TRANSACTION "}"),
                 value, snapshot);
}

Test(debezium, a_default_is_a_problem_only_where_the_converter_writes_it_for_null)
{
    expect_text(insert_with_defaults("null", "'N'"), "insert s.t (a=N b=0)");
    expect_text(parsed_columns(), "a string default, b integer(2) not null default");
    expect_text(insert_with_defaults("'false'", "'Y'"), "insert s.t (a=Y b=0)");
    expect_text(insert_with_defaults("'false'", "'N'"), "insert s.t (a=! b=0)");
    expect_part(parsed_problem("a"), "replace.null.with.default=false");
}
