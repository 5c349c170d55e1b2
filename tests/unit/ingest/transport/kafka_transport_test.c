#include "base/findings.h"
#include "base/thread.h"
#include "tests/unit/ingest/transport/transport_fixture.h"

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

enum {
    FETCH_REQUEST = 1,
    MOCK_RETENTION_BYTES = 5 << 20
};

static rd_kafka_t *producer;
static rd_kafka_mock_cluster_t *cluster;
static ConfigKafka kafka;

static void start_cluster(void)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();

    rd_kafka_conf_set(conf, "test.mock.num.brokers", "2", NULL, 0);
    rd_kafka_conf_set_log_cb(conf, NULL);
    producer = rd_kafka_new(RD_KAFKA_PRODUCER, conf, NULL, 0);
    cluster = rd_kafka_handle_mock_cluster(producer);
    kafka.brokers = (char *)rd_kafka_mock_cluster_bootstraps(cluster);
}

static void stop_cluster(void)
{
    fixture_close();
    rd_kafka_destroy(producer);
}

static void set_up(void)
{
    fixture_set_up();
    kafka = (ConfigKafka){.topics = g_ptr_array_new(), .properties = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(kafka.topics, "a");
    fixture.feed.kafka = &kafka;
    fixture.feed.format = PB__FEED_FORMAT__DEBEZIUM;
    start_cluster();
}

static void tear_down(void)
{
    stop_cluster();
    fixture_tear_down();
    g_ptr_array_unref(kafka.topics);
    g_ptr_array_unref(kafka.properties);
}

TestSuite(kafka_transport, .init = set_up, .fini = tear_down);

static void set_property(const char *name, const char *value)
{
    const ConfigKafkaProperty property = {(char *)name, (char *)value, 7};

    g_ptr_array_add(kafka.properties, g_memdup2(&property, sizeof property));
}

/* A topic that does not exist is created with four partitions. */
static void produce(const char *topic, int32_t partition, const char *value)
{
    const size_t length = value != NULL ? strlen(value) : 0;

    cr_assert_eq(rd_kafka_producev(producer, RD_KAFKA_V_TOPIC(topic), RD_KAFKA_V_PARTITION(partition),
                                   RD_KAFKA_V_KEY("key", 3), RD_KAFKA_V_VALUE((char *)value, length), RD_KAFKA_V_END),
                 RD_KAFKA_RESP_ERR_NO_ERROR);
    cr_assert_eq(rd_kafka_flush(producer, -1), RD_KAFKA_RESP_ERR_NO_ERROR);
}

/* Makes the mock broker delete the older records of a partition, and leaves some large ones. */
static void overflow(const char *topic)
{
    g_autofree char *filler = g_strnfill(MOCK_RETENTION_BYTES / 8, 'x');

    for (int i = 0; i < 9; i++) {
        produce(topic, 0, filler);
    }
}

static void read_two_records(void)
{
    produce("a", 0, "one");
    produce("a", 0, "two");
    fixture_open();
    assert_reads("a [0]:0=one a [0]:1=two ");
    fixture_commit();
}

Test(kafka_transport, goes_on_from_the_offsets_in_a_position_and_skips_tombstones)
{
    read_two_records();
    produce("a", 2, "three");
    produce("a", 2, NULL);
    assert_reads("a [2]:0=three ");
    fixture_open();
    assert_reads("a [2]:0=three ");
    fixture_commit();
    produce("a", 0, "four");
    fixture_open();
    assert_reads("a [0]:2=four ");
}

Test(kafka_transport, gives_the_key)
{
    const FeedRecord *record = NULL;

    produce("a", 0, "one");
    fixture_open();
    while (record == NULL) {
        cr_assert(fixture.transport->next(fixture.transport, WAIT_FOREVER, &record, NULL));
    }
    cr_assert_eq(cursor_left(&record->key), 3);
    cr_assert_arr_eq(record->key.at, "key", 3);
}

Test(kafka_transport, marks_the_records_that_were_read_before_but_not_one_that_was_taken_back)
{
    read_two_records();
    produce("a", 0, "three");
    produce("a", 0, "four");
    produce("a", 0, "five");
    assert_takes(3, "a [0]:2=three a [0]:3=four a [0]:4=five ");
    fixture.transport->unread(fixture.transport);
    fixture_commit_read_to();
    fixture_open();
    assert_takes(1, "*a [0]:2=three ");
    fixture_commit_read_to();
    fixture_open();
    assert_reads("*a [0]:2=three *a [0]:3=four a [0]:4=five ");
}

Test(kafka_transport, picks_up_topics_that_appear_later_by_name_or_regular_expression)
{
    g_ptr_array_add(kafka.topics, "^hq\\.");
    fixture_open();
    assert_reads("");
    produce("hqx", 0, "no");
    produce("hq.t", 1, "one");
    assert_reads("hq.t [1]:0=one ");
    produce("a", 3, "two");
    assert_takes(1, "a [3]:0=two ");
}

Test(kafka_transport, records_that_retention_has_deleted_stop_it_until_skipped)
{
    read_two_records();
    fixture_close();
    overflow("a");
    fixture_assert_stops(ERROR_PROBLEM, "Kafka has deleted offsets 2 to 3 of a [0]");
    fixture_skip_gap();
    cr_assert(g_str_has_prefix(fixture_take(1), "a [0]:4=x"));
}

Test(kafka_transport, a_new_topic_that_has_lost_records_is_a_gap_except_at_the_first_start)
{
    g_ptr_array_add(kafka.topics, "b");
    overflow("a");
    fixture_open();
    cr_assert(g_str_has_prefix(fixture_take(1), "a [0]:2=x"));
    fixture_commit();
    fixture_close();
    overflow("b");
    fixture_assert_stops(ERROR_PROBLEM, "Kafka has deleted offsets 0 to 1 of b [0]");
}

Test(kafka_transport, a_topic_that_was_created_again_stops_it_until_skipped)
{
    read_two_records();
    stop_cluster();
    start_cluster();
    produce("a", 0, "new");
    fixture_assert_stops(ERROR_PROBLEM, "a [0] no longer has the records that were read from it up to offset 2");
    fixture_skip_gap();
    assert_reads("a [0]:0=new ");

    fixture_close();
    produce("a", 0, "newer");
    produce("a", 0, "newest");
    fixture_assert_stops(ERROR_PROBLEM, "trailhub skip erp");
    fixture_skip_gap();
    assert_reads("a [0]:0=new a [0]:1=newer a [0]:2=newest ");
}

Test(kafka_transport, only_debezium_may_have_records_in_two_partitions)
{
    g_autoptr(GError) error = NULL;

    fixture.feed.format = PB__FEED_FORMAT__GOLDENGATE;
    read_two_records();
    cr_assert(transport_check(&fixture.feed, fixture.latch, NULL, NULL));
    produce("a", 1, "three");
    fixture_assert_stops(ERROR_PROBLEM, "both a [0] and a [1] have records");
    cr_assert_not(fixture_try_open(NULL));
    cr_assert_not(transport_check(&fixture.feed, fixture.latch, NULL, &error));
    cr_assert(strstr(error->message, "topicMappingTemplate") != NULL);
}

Test(kafka_transport, the_check_warns_of_topics_that_do_not_exist)
{
    g_autoptr(GPtrArray) warnings = findings_new();

    produce("a", 0, "one");
    g_ptr_array_add(kafka.topics, "b");
    cr_assert(transport_check(&fixture.feed, fixture.latch, warnings, NULL));
    cr_assert_eq(warnings->len, 1);
    cr_assert(strstr(((Finding *)warnings->pdata[0])->message, "no topic b yet") != NULL);
}

Test(kafka_transport, a_position_in_a_directory_is_not_used)
{
    fixture.feed.kafka = NULL;
    fixture.feed.directory = g_build_filename(fixture.root, NULL);
    fixture_open();
    fixture_commit();
    fixture_close();
    g_clear_pointer(&fixture.feed.directory, g_free);
    fixture.feed.kafka = &kafka;
    read_two_records();
}

Test(kafka_transport, a_leader_that_is_down_is_tried_again_even_if_other_brokers_answer)
{
    rd_kafka_mock_topic_create(cluster, "a", 1, 1);
    rd_kafka_mock_partition_set_leader(cluster, "a", 0, 1);
    read_two_records();
    rd_kafka_mock_broker_set_down(cluster, 1);
    fixture_assert_stops(ERROR_RETRY, "cannot read from Kafka at 127.0.0.1:");
    rd_kafka_mock_broker_set_up(cluster, 1);
    fixture_open();
    assert_reads("");
}

static bool cancel_fixture(void *context G_GNUC_UNUSED, Latch *latch G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    latch_cancel(fixture.latch);
    return true;
}

Test(kafka_transport, the_latch_cancels_the_wait_for_brokers)
{
    g_autoptr(Latch) latch = latch_new();

    rd_kafka_mock_broker_set_down(cluster, 1);
    rd_kafka_mock_broker_set_down(cluster, 2);
    g_autoptr(Thread) thread = thread_start("cancel", cancel_fixture, NULL, latch, NULL);
    fixture_assert_stops(ERROR_RETRY, "cancelled");
}

Test(kafka_transport, a_topic_that_may_not_be_read_names_the_rights)
{
    /* No empty partition, whose fetch could use up the error. */
    rd_kafka_mock_topic_create(cluster, "a", 1, 1);
    produce("a", 0, "one");
    rd_kafka_mock_push_request_errors(cluster, FETCH_REQUEST, 1, RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED);
    fixture_assert_stops(ERROR_PROBLEM, "Describe and Read");
}

Test(kafka_transport, a_failed_authentication_says_so_without_secrets)
{
    /* The mock broker has no SASL, and librdkafka's text for that has this word. */
    g_setenv("KAFKA_PASSWORD", "Handshake", TRUE);
    set_property("security.protocol", "SASL_PLAINTEXT");
    set_property("sasl.mechanism", "PLAIN");
    set_property("sasl.username", "hub");
    set_property("sasl.password", "${KAFKA_PASSWORD}");
    const char *message = fixture_assert_stops(ERROR_PROBLEM, "authentication failed");
    cr_assert(strstr(message, "SASL ***") != NULL, "%s", message);
}

Test(kafka_transport, refuses_properties_and_topics_by_name_and_line)
{
    static const char *const cases[][3] = {
        {"auto.offset.reset", "latest", "trailhub.yaml:7: the Kafka property auto.offset.reset cannot be changed"},
        {"Isolation.Level", "read_uncommitted", "isolation.level cannot be changed"},
        {"bootstrap.servers", "sekret", "bootstrap.servers cannot be set"},
        {"sasl.pasword", "sekret", "librdkafka has no property sasl.pasword"},
        {"security.protocol", "sekret", "does not accept the Kafka property security.protocol"},
        {"sasl.password", "sekret${NO_SUCH}", "sasl.password needs the environment variable NO_SUCH"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        set_property(cases[i][0], cases[i][1]);
        cr_assert_null(strstr(fixture_assert_stops(ERROR_CONFIG, cases[i][2]), "sekret"));
        g_ptr_array_set_size(kafka.properties, 0);
    }
    kafka.topics->pdata[0] = "hq.*";
    fixture_assert_stops(ERROR_CONFIG, "a regular expression that starts with ^");
    kafka.topics->pdata[0] = "^(";
    fixture_assert_stops(ERROR_CONFIG, "in feed.kafka.topics");
}

Test(kafka_transport, accepts_a_group_and_the_values_that_it_sets_itself)
{
    set_property("message.max.bytes", "10000000");
    set_property("group.id", "trailhub");
    set_property("enable.auto.commit", "False");
    read_two_records();
}
