#include "ingest/transport/kafka_settings.h"

#include "ingest/format/feed_parser.h"

enum {
    SMALLEST_MESSAGE_LIMIT = 1000
};

typedef struct {
    const char *name;
    const char *value;  /* NULL if it may not be set at all */
    const char *reason; /* why it may have no other value; NULL for a default that may be changed */
} Setting;

static const Setting SETTINGS[] = {
    {"client.id", "trailhub", NULL},
    {"check.crcs", "true", NULL},
    {"socket.keepalive.enable", "true", NULL},
    /* Compressed records grow many times when they are queued. A record that is larger than this still arrives. */
    {"fetch.max.bytes", "262144", NULL},
    /* Any other request to a broker waits behind the fetch. */
    {"fetch.wait.max.ms", "100", NULL},
    {"isolation.level", "read_committed", "records of aborted Kafka transactions would be applied"},
    {"auto.offset.reset", "error", "records that Kafka has deleted would be skipped without an error"},
    {"enable.auto.commit", "false", "the offsets are stored in the copy, with the rows"},
    {"auto.commit.enable", "false", "the offsets are stored in the copy, with the rows"},
    {"enable.partition.eof", "true", "trailhub could not tell when it has read everything"},
    {"allow.auto.create.topics", "false", "a topic would be created with the broker's default settings"},
    {"topic.blacklist", NULL, "feed.kafka.topics says which topics are read"},
    {"bootstrap.servers", NULL, "feed.kafka.brokers gives the brokers"},
    {"metadata.broker.list", NULL, "feed.kafka.brokers gives the brokers"},
    {"enabled_events", NULL, "trailhub would not see librdkafka's errors"},
    {"debug", NULL, "librdkafka's own log is turned off, because it could show secrets"},
};

static bool check_allowed(const char *name, const char *value, GError **error)
{
    for (const Setting *setting = SETTINGS; setting < SETTINGS + G_N_ELEMENTS(SETTINGS); setting++) {
        if (setting->reason != NULL && g_str_equal(name, setting->name) &&
            (setting->value == NULL || g_ascii_strcasecmp(value, setting->value) != 0)) {
            error_set(error, ERROR_CONFIG, "the Kafka property %s cannot be %s: %s", name,
                      setting->value != NULL ? "changed" : "set", setting->reason);
            return error_hint(error, "remove it");
        }
    }
    return true;
}

static bool is_secret(const char *name, const char *written)
{
    return strstr(name, "password") != NULL || strstr(name, "secret") != NULL || g_str_has_suffix(name, ".pem") ||
           g_str_has_suffix(name, ".config") || strstr(written, "${") != NULL;
}

static bool set_property(rd_kafka_conf_t *conf, const ConfigKafkaProperty *property, GPtrArray *secrets, GError **error)
{
    g_autofree char *name = g_ascii_strdown(property->name, -1);
    g_autofree char *subject = g_strconcat("the Kafka property ", name, NULL);
    g_autofree char *value = config_expand_variables(property->value, subject, error);
    char reason[512] = "";

    if (value == NULL || !check_allowed(name, value, error)) {
        return false;
    }
    if (is_secret(name, property->value) && value[0] != '\0') {
        g_ptr_array_add(secrets, g_strdup(value));
    }
    /* librdkafka's own reason may quote the value. */
    switch (rd_kafka_conf_set(conf, name, value, reason, sizeof reason)) {
    case RD_KAFKA_CONF_OK:
        return true;
    case RD_KAFKA_CONF_UNKNOWN:
        error_set(error, ERROR_CONFIG, "librdkafka has no property %s", name);
        break;
    default:
        error_set(error, ERROR_CONFIG, "librdkafka does not accept %s, or its value", subject);
    }
    return error_hint(error, "kcat -X list shows the properties and their values; some differ from Java's, such as "
                             "sasl.username, sasl.password and ssl.ca.location");
}

static void set_number(rd_kafka_conf_t *conf, const char *name, int number)
{
    g_autofree char *value = g_strdup_printf("%d", number);

    rd_kafka_conf_set(conf, name, value, NULL, 0);
}

rd_kafka_conf_t *kafka_settings_build(const ConfigFeed *feed, GPtrArray *secrets, GError **error)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();

    for (size_t i = 0; i < G_N_ELEMENTS(SETTINGS); i++) {
        if (SETTINGS[i].value != NULL) {
            rd_kafka_conf_set(conf, SETTINGS[i].name, SETTINGS[i].value, NULL, 0);
        }
    }
    rd_kafka_conf_set(conf, "bootstrap.servers", feed->kafka->brokers, NULL, 0);
    set_number(conf, "queued.max.messages.kbytes", KAFKA_QUEUE_BYTES >> 10);
    set_number(conf, "queued.min.messages", KAFKA_QUEUE_RECORDS);
    set_number(conf, "receive.message.max.bytes", FEED_MAX_RECORD_BYTES);
    rd_kafka_conf_set_log_cb(conf, NULL);
    for (guint i = 0; i < feed->kafka->properties->len; i++) {
        const ConfigKafkaProperty *property = feed->kafka->properties->pdata[i];
        if (!set_property(conf, property, secrets, error)) {
            error_prefix(error, "%s:%u: ", feed->path, property->line);
            rd_kafka_conf_destroy(conf);
            return NULL;
        }
    }
    /* It limits only what a producer sends, but librdkafka refuses a smaller fetch.max.bytes. */
    set_number(conf, "message.max.bytes", SMALLEST_MESSAGE_LIMIT);
    return conf;
}
