#include "config/read/feed.h"

#include "config/errors.h"
#include "config/read/on_error.h"
#include "config/read/tables.h"
#include "config/read/values.h"
#include "proto/message.h"

#define NO_FORMAT ((Pb__FeedFormat)INT_MAX)
#define ITEM_SEPARATORS ", \t\r\n"

static void property_free(void *data)
{
    ConfigKafkaProperty *property = data;

    g_free(property->name);
    g_free(property->value);
    g_free(property);
}

void config_feed_free(ConfigFeed *feed)
{
    if (feed == NULL) {
        return;
    }
    if (feed->kafka != NULL) {
        g_free(feed->kafka->brokers);
        g_ptr_array_unref(feed->kafka->topics);
        g_ptr_array_unref(feed->kafka->properties);
        g_free(feed->kafka);
    }
    g_free(feed->directory);
    g_free(feed->address.host);
    g_free(feed->database);
    g_ptr_array_unref(feed->tables);
    g_ptr_array_unref(feed->on_error);
    g_free(feed);
}

static bool read_text(const YamlEntry *entry, void *target, GError **error)
{
    char **text = target;

    *text = g_strdup(setting_text(entry, error));
    return *text != NULL;
}

/* Reads a list, or one text with commas. A regular expression is not split, because it may have commas of its own. */
static bool read_items(const YamlEntry *entry, void *target, GError **error)
{
    GPtrArray *items = *(GPtrArray **)target;

    for (guint i = 0; i < node_item_count(entry->value); i++) {
        const YamlNode *item = node_item(entry->value, i);
        const char *text = setting_text(&(YamlEntry){entry->key, entry->label, item->line, item}, error);
        if (text == NULL) {
            return false;
        }
        g_auto(GStrv) parts = g_strsplit_set(text, ITEM_SEPARATORS, text[0] == '^' ? 1 : -1);
        for (char **part = parts; *part != NULL; part++) {
            if (**part != '\0' && !g_ptr_array_find_with_equal_func(items, *part, g_str_equal, NULL)) {
                g_ptr_array_add(items, g_strchomp(g_strdup(*part)));
            }
        }
    }
    return items->len > 0 || config_error_at(error, entry->line, "%s is empty", entry->label);
}

static bool read_brokers(const YamlEntry *entry, void *target, GError **error)
{
    g_autoptr(GPtrArray) brokers = g_ptr_array_new_null_terminated(0, g_free, true);

    if (!read_items(entry, &brokers, error)) {
        return false;
    }
    *(char **)target = g_strjoinv(",", (char **)brokers->pdata);
    return true;
}

static bool read_property(const YamlEntry *entry, void *properties, GError **error)
{
    ConfigKafkaProperty *property = g_new(ConfigKafkaProperty, 1);

    *property = (ConfigKafkaProperty){.name = g_strdup(entry->key), .line = entry->line};
    g_ptr_array_add(properties, property);
    if (entry->key[strspn(entry->key, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-")] != '\0') {
        config_error_at(error, entry->line, "%s is not the name of a Kafka property", entry->label);
        return error_hint(error, "write name: value, with a space after the colon, as in security.protocol: ssl");
    }
    return read_text(entry, &property->value, error);
}

static char *canonical_property(const char *name)
{
    return g_ascii_strdown(name, -1);
}

static bool read_properties(const YamlEntry *entry, void *target, GError **error)
{
    static const NameKind kind = {"security.protocol", read_property, canonical_property, "keep one of them"};

    return section_read_names(entry, &kind, *(GPtrArray **)target, error);
}

static bool read_kafka(const YamlEntry *entry, void *target, GError **error)
{
    static const SectionKey keys[] = {
        {"brokers", read_brokers, offsetof(ConfigKafka, brokers)},
        {"topics", read_items, offsetof(ConfigKafka, topics)},
        {"properties", read_properties, offsetof(ConfigKafka, properties)},
        {0},
    };
    ConfigKafka *kafka = *(ConfigKafka **)target = g_new(ConfigKafka, 1);

    *kafka = (ConfigKafka){
        .topics = g_ptr_array_new_with_free_func(g_free),
        .properties = g_ptr_array_new_with_free_func(property_free),
    };
    if (!section_read_keys(entry, keys, kafka, error)) {
        return false;
    }
    if (kafka->brokers == NULL || kafka->topics->len == 0) {
        config_error_at(error, entry->line, "kafka has no %s", kafka->brokers == NULL ? "brokers" : "topics");
        return error_hint(error, "write kafka: {brokers: \"HOST:9092\", topics: [NAME]}");
    }
    return true;
}

static bool check_feed(const ConfigFeed *feed, GError **error)
{
    const int transports = (feed->directory != NULL) + (feed->address.host != NULL) + (feed->kafka != NULL);

    if (feed->format == NO_FORMAT) {
        config_error_at(error, feed->line, "feed has no format");
        return error_hint(error, "add format, which is " FEED_FORMAT_NAMES);
    }
    if (transports != 1) {
        config_error_at(error, feed->line, "feed has %s of directory, kafka and address",
                        transports == 0 ? "none" : "more than one");
        return error_hint(error, "give exactly one: it says where the feed's records come from");
    }
    if (feed->format != PB__FEED_FORMAT__OPENLOGREPLICATOR && feed->address.host != NULL) {
        config_error_at(error, feed->address.line, "address can be used only with format: openlogreplicator");
        return error_hint(error, "read this format with kafka: {brokers: ..., topics: ...} or directory: PATH");
    }
    if (feed->format != PB__FEED_FORMAT__OPENLOGREPLICATOR && feed->database != NULL) {
        config_error_at(error, feed->line, "database can be used only with format: openlogreplicator");
        return error_hint(error, "remove it; it is the name of the source in OpenLogReplicator's configuration");
    }
    return true;
}

bool feed_section_read(const YamlEntry *entry, void *target, GError **error)
{
    static const SectionKey keys[] = {
        {"format", setting_read_feed_format, offsetof(ConfigFeed, format)},
        {"directory", setting_read_directory, offsetof(ConfigFeed, directory)},
        {"kafka", read_kafka, offsetof(ConfigFeed, kafka)},
        {"address", setting_read_address, offsetof(ConfigFeed, address)},
        {"database", read_text, offsetof(ConfigFeed, database)},
        {"after_scn", setting_read_scn, offsetof(ConfigFeed, after_scn)},
        {"on_error", on_error_read, offsetof(ConfigFeed, on_error)},
        {"tables", feed_tables_read, 0},
        {0},
    };
    ConfigSource *source = target;
    ConfigFeed *feed = source->feed = g_new(ConfigFeed, 1);

    *feed = (ConfigFeed){
        .format = NO_FORMAT,
        .tables = g_ptr_array_new_with_free_func(config_table_free),
        .on_error = g_ptr_array_new_with_free_func(message_free),
        .path = source->path,
        .line = entry->line,
    };
    if (!section_read_keys(entry, keys, feed, error) || !check_feed(feed, error)) {
        return false;
    }
    if (feed->database == NULL) {
        feed->database = g_strdup(source->name);
    }
    return true;
}
