#include "ingest/transport/kafka_client.h"

#include "base/clock.h"
#include "ingest/transport/kafka_settings.h"

enum {
    PATIENCE_MS = 8000,
    FIRST_TRY_MS = 400,
    RETRY_DELAY_MS = 100,
    LISTING_INTERVAL_MS = 2000
};

typedef struct {
    const char *text;
    GRegex *regex; /* NULL for a name */
    bool is_found;
} TopicEntry;

struct KafkaClient {
    const ConfigFeed *feed;
    Latch *latch;
    rd_kafka_t *handle;
    GPtrArray *secrets;
    TopicEntry *topics;
    KafkaPartitions *one_for_each_leader;
    int64_t cluster_partition_count;
    /* The last failure of a connection. It explains a request's failure, which is usually only a timeout. */
    rd_kafka_resp_err_t failure;
    char *failure_text;
    bool has_lost_broker; /* since the last listing */
};

/* One try of a request, with a result that depends on the request. */
typedef rd_kafka_resp_err_t (*Request)(KafkaClient *client, void *result, int timeout_ms);

static char *without_secrets(const KafkaClient *client, const char *text)
{
    GString *clean = g_string_new(text);

    for (guint i = 0; i < client->secrets->len; i++) {
        g_string_replace(clean, client->secrets->pdata[i], "***", 0);
    }
    return g_string_free(clean, FALSE);
}

bool kafka_client_fail(const KafkaClient *client, rd_kafka_resp_err_t code, const char *what, const char *detail,
                       GError **error)
{
    g_autofree char *reason = without_secrets(client, detail != NULL ? detail : rd_kafka_err2str(code));

    switch (code) {
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
        error_set(error, ERROR_PROBLEM, "%s: authentication failed: %s", what, reason);
        return error_hint(error, "check sasl.mechanism, sasl.username and sasl.password in feed.kafka.properties");
    case RD_KAFKA_RESP_ERR__SSL:
        error_set(error, ERROR_PROBLEM, "%s: TLS failed: %s", what, reason);
        return error_hint(error, "check security.protocol, ssl.ca.location and the other ssl. properties in "
                                 "feed.kafka.properties");
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
        error_set(error, ERROR_PROBLEM, "%s: %s", what, reason);
        return error_hint(error, "give trailhub's Kafka user the rights Describe and Read on the feed's topics");
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
        error_set(error, ERROR_PROBLEM, "%s: %s", what, reason);
        return error_hint(error, "the broker sends records that librdkafka cannot decode; look at the broker's log");
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__RESOLVE:
        error_set(error, ERROR_RETRY, "%s: %s", what, reason);
        return error_hint(error, "if the brokers are running, check feed.kafka.brokers, their advertised.listeners, "
                                 "and security.protocol in feed.kafka.properties");
    default:
        return error_set(error, ERROR_RETRY, "%s: %s", what, reason);
    }
}

static void note_failure(rd_kafka_t *handle G_GNUC_UNUSED, int code, const char *reason, void *context)
{
    KafkaClient *client = context;

    /* The first only sums up the failures before it. */
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && client->failure != RD_KAFKA_RESP_ERR__AUTHENTICATION) {
        client->failure = code;
        g_free(client->failure_text);
        /* Without the times at its end, so that the same failure is logged once. */
        const char *times = strstr(reason, " (after ");
        client->failure_text = g_strndup(reason, times != NULL ? (size_t)(times - reason) : strlen(reason));
        client->has_lost_broker = true;
    }
}

/* librdkafka's requests cannot be cancelled, so each try is short. Tries get longer only if a broker is slow. */
static bool perform(KafkaClient *client, Request request, void *result, GError **error)
{
    const int64_t deadline_ms = clock_ms() + PATIENCE_MS;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    int timeout_ms = FIRST_TRY_MS;

    do {
        if (!latch_check(client->latch, error)) {
            return false;
        }
        code = request(client, result, timeout_ms);
        rd_kafka_poll(client->handle, 0);
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
            client->failure = code;
            return true;
        }
        if (code == RD_KAFKA_RESP_ERR__TIMED_OUT) {
            timeout_ms += FIRST_TRY_MS;
        } else {
            /* Not on the latch, whose wake-up belongs to the caller. */
            rd_kafka_poll(client->handle, RETRY_DELAY_MS);
        }
    } while (clock_ms() < deadline_ms && client->failure != RD_KAFKA_RESP_ERR__AUTHENTICATION &&
             code != RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED);

    g_autofree char *what = g_strconcat("cannot read from Kafka at ", client->feed->kafka->brokers, NULL);
    /* A code above zero is a broker's answer. */
    if (code < RD_KAFKA_RESP_ERR_NO_ERROR && client->failure != RD_KAFKA_RESP_ERR_NO_ERROR) {
        return kafka_client_fail(client, client->failure, what, client->failure_text, error);
    }
    return kafka_client_fail(client, code, what, NULL, error);
}

static bool read_topic_entries(KafkaClient *client, GError **error)
{
    const ConfigFeed *feed = client->feed;

    for (guint i = 0; i < feed->kafka->topics->len; i++) {
        TopicEntry *entry = &client->topics[i];
        GError *failure = NULL;
        entry->text = feed->kafka->topics->pdata[i];
        entry->regex = entry->text[0] == '^' ? g_regex_new(entry->text, 0, 0, &failure) : NULL;
        if (failure != NULL) {
            error_adopt(error, ERROR_CONFIG, &failure);
            return error_prefix(error, "%s:%u: in feed.kafka.topics: ", feed->path, feed->line);
        }
        if (entry->regex == NULL &&
            entry->text[strspn(entry->text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-")] != '\0') {
            error_set(error, ERROR_CONFIG, "%s:%u: %s cannot be the name of a Kafka topic", feed->path, feed->line,
                      entry->text);
            return error_hint(error,
                              "for several topics, write a regular expression that starts with ^, as in '^hq\\.'");
        }
    }
    return true;
}

static bool create_handle(KafkaClient *client, GError **error)
{
    rd_kafka_conf_t *conf = kafka_settings_build(client->feed, client->secrets, error);
    char reason[512] = "";

    if (conf == NULL) {
        return false;
    }
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_error_cb(conf, note_failure);
    client->handle = rd_kafka_new(RD_KAFKA_CONSUMER, conf, reason, sizeof reason);
    if (client->handle == NULL) {
        g_autofree char *clean = without_secrets(client, reason);
        rd_kafka_conf_destroy(conf);
        return error_set(error, ERROR_CONFIG, "%s:%u: librdkafka cannot use feed.kafka.properties: %s",
                         client->feed->path, client->feed->line, clean);
    }
    return true;
}

KafkaClient *kafka_client_new(const ConfigFeed *feed, Latch *latch, GError **error)
{
    g_autoptr(KafkaClient) client = g_new(KafkaClient, 1);

    *client = (KafkaClient){.feed = feed,
                            .latch = latch,
                            .secrets = g_ptr_array_new_with_free_func(g_free),
                            .topics = g_new0(TopicEntry, feed->kafka->topics->len),
                            .one_for_each_leader = rd_kafka_topic_partition_list_new(0)};
    return read_topic_entries(client, error) && create_handle(client, error) ? g_steal_pointer(&client) : NULL;
}

void kafka_client_free(KafkaClient *client)
{
    rd_kafka_topic_partition_list_destroy(client->one_for_each_leader);
    if (client->handle != NULL) {
        rd_kafka_destroy_flags(client->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    }
    for (guint i = 0; i < client->feed->kafka->topics->len; i++) {
        g_clear_pointer(&client->topics[i].regex, g_regex_unref);
    }
    g_free(client->topics);
    g_ptr_array_unref(client->secrets);
    g_free(client->failure_text);
    g_free(client);
}

rd_kafka_t *kafka_client_handle(const KafkaClient *client)
{
    return client->handle;
}

static bool match_topic(KafkaClient *client, const char *name)
{
    const bool is_internal = g_str_has_prefix(name, "__");
    bool is_wanted = false;

    for (TopicEntry *entry = client->topics; entry < client->topics + client->feed->kafka->topics->len; entry++) {
        if (entry->regex != NULL ? !is_internal && g_regex_match(entry->regex, name, 0, NULL)
                                 : g_str_equal(entry->text, name)) {
            is_wanted = entry->is_found = true;
        }
    }
    return is_wanted;
}

static rd_kafka_resp_err_t add_partitions(KafkaClient *client, const rd_kafka_metadata_topic_t *topic,
                                          KafkaPartitions *partitions, GHashTable *leaders)
{
    for (int i = 0; i < topic->partition_cnt; i++) {
        const rd_kafka_metadata_partition_t *partition = &topic->partitions[i];
        rd_kafka_topic_partition_list_add(partitions, topic->topic, partition->id);
        if (partition->leader < 0) {
            return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
        }
        if (g_hash_table_add(leaders, (void *)&partition->leader)) {
            rd_kafka_topic_partition_list_add(client->one_for_each_leader, topic->topic, partition->id);
        }
    }
    return topic->err;
}

/* It asks for all topics, because a broker may create one that is asked for by name. */
static rd_kafka_resp_err_t request_partitions(KafkaClient *client, void *result, int timeout_ms)
{
    const rd_kafka_metadata_t *metadata = NULL;
    rd_kafka_resp_err_t code = rd_kafka_metadata(client->handle, 1, NULL, &metadata, timeout_ms);

    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
        return code;
    }
    g_autoptr(KafkaPartitions) partitions = rd_kafka_topic_partition_list_new(0);
    g_autoptr(GHashTable) leaders = g_hash_table_new(g_int_hash, g_int_equal);
    rd_kafka_topic_partition_list_destroy(client->one_for_each_leader);
    client->one_for_each_leader = rd_kafka_topic_partition_list_new(0);
    client->cluster_partition_count = 0;
    for (guint i = 0; i < client->feed->kafka->topics->len; i++) {
        client->topics[i].is_found = false;
    }
    for (int i = 0; i < metadata->topic_cnt && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
        const rd_kafka_metadata_topic_t *topic = &metadata->topics[i];
        client->cluster_partition_count += topic->partition_cnt;
        if (topic->err != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && match_topic(client, topic->topic)) {
            code = add_partitions(client, topic, partitions, leaders);
        }
    }
    rd_kafka_metadata_destroy(metadata);
    *(KafkaPartitions **)result = code == RD_KAFKA_RESP_ERR_NO_ERROR ? g_steal_pointer(&partitions) : NULL;
    return code;
}

int64_t kafka_client_listing_interval_ms(const KafkaClient *client)
{
    return LISTING_INTERVAL_MS + client->cluster_partition_count;
}

GPtrArray *kafka_client_missing_topics(const KafkaClient *client)
{
    GPtrArray *missing = g_ptr_array_new();

    for (guint i = 0; i < client->feed->kafka->topics->len; i++) {
        if (!client->topics[i].is_found) {
            g_ptr_array_add(missing, (char *)client->topics[i].text);
        }
    }
    return missing;
}

typedef struct {
    KafkaPartitions *partitions;
    int64_t which;
} OffsetQuery;

static rd_kafka_resp_err_t request_offsets(KafkaClient *client, void *result, int timeout_ms)
{
    const OffsetQuery *query = result;
    rd_kafka_topic_partition_t *each = query->partitions->elems;

    for (int i = 0; i < query->partitions->cnt; i++) {
        each[i].offset = query->which;
        each[i].err = RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(client->handle, query->partitions, timeout_ms);
    for (int i = 0; i < query->partitions->cnt && code == RD_KAFKA_RESP_ERR_NO_ERROR; i++) {
        code = each[i].err == RD_KAFKA_RESP_ERR_NO_ERROR && each[i].offset < 0 ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE
                                                                               : each[i].err;
    }
    return code;
}

KafkaPartitions *kafka_client_list(KafkaClient *client, GError **error)
{
    g_autoptr(KafkaPartitions) partitions = NULL;

    if (!perform(client, request_partitions, (void *)&partitions, error)) {
        return NULL;
    }
    /* Any broker can answer that. One that cannot be reached would hold up its partitions without an error. */
    if (client->has_lost_broker && partitions->cnt > 0 &&
        !perform(client, request_offsets, &(OffsetQuery){client->one_for_each_leader, RD_KAFKA_OFFSET_END}, error)) {
        return NULL;
    }
    client->has_lost_broker = false;
    return g_steal_pointer(&partitions);
}

KafkaRange *kafka_client_ranges(KafkaClient *client, const KafkaPartitions *partitions, GError **error)
{
    g_autoptr(KafkaPartitions) firsts = rd_kafka_topic_partition_list_copy(partitions);
    g_autoptr(KafkaPartitions) ends = rd_kafka_topic_partition_list_copy(partitions);

    if (partitions->cnt > 0 &&
        !(perform(client, request_offsets, &(OffsetQuery){firsts, RD_KAFKA_OFFSET_BEGINNING}, error) &&
          perform(client, request_offsets, &(OffsetQuery){ends, RD_KAFKA_OFFSET_END}, error))) {
        return NULL;
    }
    KafkaRange *ranges = g_new(KafkaRange, (size_t)partitions->cnt + 1);
    for (int i = 0; i < partitions->cnt; i++) {
        ranges[i] = (KafkaRange){firsts->elems[i].offset, ends->elems[i].offset};
    }
    return ranges;
}

/* Any request wakes the thread that fetches from a broker. The answer is not awaited. */
void kafka_client_resume_fetching(KafkaClient *client)
{
    request_offsets(client, &(OffsetQuery){client->one_for_each_leader, RD_KAFKA_OFFSET_END}, 0);
}
