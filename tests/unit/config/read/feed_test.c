#include "tests/unit/config/support.h"

#define FEED "sources:\n  erp:\n    feed:\n      "
#define FILES FEED "format: goldengate\n      directory: in\n      "
#define KAFKA FEED "format: debezium\n      kafka:\n        "

static const ConfigFeed *feed_of(const Config *config)
{
    return config_source(config, "erp", NULL)->feed;
}

Test(feed_section, starts_a_relative_directory_where_data_dir_starts)
{
    g_autoptr(Config) config = load("data_dir: in\n" FILES);

    cr_assert_eq(feed_of(config)->format, PB__FEED_FORMAT__GOLDENGATE);
    cr_assert_str_eq(feed_of(config)->directory, config->data_dir);
}

Test(feed_section, names_the_database_after_the_source_by_default)
{
    g_autoptr(Config) plain = load(FEED "{format: OpenLogReplicator, address: 'olr:5000'}");
    g_autoptr(Config) named = load(FEED "{format: openlogreplicator, address: 'olr:5000', database: ORCL}");

    cr_assert_eq(feed_of(plain)->address.port, 5000);
    cr_assert_str_eq(feed_of(plain)->database, "erp");
    cr_assert_str_eq(feed_of(named)->database, "ORCL");
}

Test(feed_section, needs_a_format_and_exactly_one_transport)
{
    assert_refused(FEED, 3, "feed has no format");
    assert_refused(FEED "format: ogg", 4, "openlogreplicator, debezium or goldengate");
    assert_refused(FEED "format: debezium", 3, "none of directory, kafka and address");
    assert_refused(FILES "kafka: {brokers: a, topics: b}", 3, "more than one");
    assert_refused(FEED "format: debezium\n      address: k:9092", 5, "only with format: openlogreplicator");
    assert_refused(FILES "database: ORCL", 3, "only with format: openlogreplicator");
    assert_refused(FILES "afterscn: 4", 6, "did you mean after_scn?");
}

Test(feed_section, reads_an_scn_of_64_bits)
{
    g_autoptr(Config) config = load(FILES "after_scn: 18446744073709551615\n      tables: {A.B: {after_scn: 7}}");

    cr_assert_eq(feed_of(config)->after_scn, UINT64_MAX);
    cr_assert_eq(((const ConfigTable *)feed_of(config)->tables->pdata[0])->spec.after_scn, 7);
    assert_refused(FILES "after_scn: 18446744073709551616", 6, "whole number");
    assert_refused(FILES "after_scn: 8.8120E+12", 6, "write every digit");
    assert_refused(FILES "after_scn: -1", 6, "whole number");
}

Test(feed_section, reads_brokers_and_topics_as_a_list_or_one_text)
{
    g_autoptr(Config) texts = load(KAFKA "brokers: a:1, b:2\n        topics: one,two");
    g_autoptr(Config) lists = load(KAFKA "brokers: ['a:1', 'b:2']\n        topics: [one, '^t{1,2}', one]");

    cr_assert_str_eq(feed_of(texts)->kafka->brokers, "a:1,b:2");
    cr_assert_str_eq(feed_of(lists)->kafka->brokers, "a:1,b:2");
    cr_assert_str_eq(feed_of(texts)->kafka->topics->pdata[1], "two");
    cr_assert_eq(feed_of(lists)->kafka->topics->len, 2);
    cr_assert_str_eq(feed_of(lists)->kafka->topics->pdata[1], "^t{1,2}");
    assert_refused(KAFKA "brokers: a", 5, "kafka has no topics");
    assert_refused(KAFKA "topics: a", 5, "kafka has no brokers");
    assert_refused(KAFKA "topics: []", 6, "topics is empty");
}

Test(feed_section, keeps_kafka_properties_as_text_and_out_of_errors)
{
    g_autoptr(Config) config = load(KAFKA "{brokers: a, topics: b, properties: {sasl.password: '${PW}'}}");
    const ConfigKafkaProperty *property = feed_of(config)->kafka->properties->pdata[0];

    cr_assert_str_eq(property->name, "sasl.password");
    cr_assert_str_eq(property->value, "${PW}");
    assert_refused(KAFKA "properties: {sasl.password=sekret}", 6, "not the name of a Kafka property");
    assert_refused(KAFKA "properties: sasl.password=sekret", 6, "must contain keys");
}

Test(feed_section, says_in_which_tables_section_a_key_belongs)
{
    assert_refused(FILES "tables: {a.b: {where: c = 1}}", 6, "where cannot be used in feed.tables");
    assert_refused(FILES "tables: {a.b: {follow: a.c}}", 6, "move it to the source's own tables");
    assert_refused("sources:\n  erp:\n    tables: {a.b: {after_scn: 1}}", 3, "under feed.tables");
}
