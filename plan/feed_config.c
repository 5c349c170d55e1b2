#include "plan/feed_config.h"

#include "plan/capture_config.h"
#include "plan/on_error_lookup.h"
#include "proto/message.h"

/* The keys of a source's entry that apply to the copy. */
static Pb__TableSpec *describe_shared(const Pb__TableSpec *entry, bool is_migration)
{
    Pb__TableSpec shared = PB__TABLE_SPEC__INIT;

    shared.schema = entry->schema;
    shared.name = entry->name;
    shared.place = entry->place;
    shared.skip = entry->skip;
    shared.key = entry->key;
    shared.n_key = entry->n_key;
    shared.key_place = entry->key_place;
    if (is_migration) {
        shared.target_schema = entry->target_schema;
        shared.target_name = entry->target_name;
        shared.columns = entry->columns;
        shared.n_columns = entry->n_columns;
        shared.lists_sent = entry->lists_sent;
        shared.columns_place = entry->columns_place;
        shared.map = entry->map;
        shared.n_map = entry->n_map;
    }
    return message_copy(&shared);
}

Pb__FeedSettings *feed_settings_from_config(const Config *config, const ConfigSource *source)
{
    Pb__FeedSettings *settings = MESSAGE_NEW(feed_settings);

    settings->after_scn = source->feed->after_scn;
    settings->own = MESSAGE_NEW(spec);
    settings->shared = MESSAGE_NEW(spec);
    for (guint i = 0; i < source->feed->tables->len; i++) {
        const ConfigTable *table = source->feed->tables->pdata[i];
        MESSAGE_APPEND(settings->own, tables, (Pb__TableSpec *)message_copy(&table->spec));
    }
    for (guint i = 0; i < source->tables->len; i++) {
        const ConfigTable *table = source->tables->pdata[i];
        MESSAGE_APPEND(settings->shared, tables, describe_shared(&table->spec, config_is_migration(config, source)));
    }
    return settings;
}

Pb__Policies *feed_policies_from_config(const ConfigSource *source)
{
    const ConfigFeed *feed = source->feed;
    Pb__Policies *policies = policies_new(feed->on_error);

    for (guint i = 0; i < feed->tables->len; i++) {
        policies_add_table(policies, source->name, feed->tables->pdata[i]);
    }
    for (guint i = 0; i < source->tables->len; i++) {
        const ConfigTable *table = source->tables->pdata[i];
        if (config_feed_entry(feed, table) == NULL) {
            policies_add_table(policies, source->name, table);
        }
    }
    return policies;
}

Pb__Welcome *feed_welcome_from_config(const Config *config, const ConfigSource *source)
{
    Pb__Welcome *welcome = MESSAGE_NEW(welcome);

    welcome->feed = feed_settings_from_config(config, source);
    welcome->policies = feed_policies_from_config(source);
    return welcome;
}

static void add_named_tables(GPtrArray *names, const Pb__Spec *spec, const Pb__Spec *own)
{
    for (size_t i = 0; i < spec->n_tables; i++) {
        const Pb__TableSpec *entry = spec->tables[i];
        const Pb__TableSpec *replacement = spec_entry(own, entry->schema, entry->name);
        const Pb__TableSpec *used = replacement != NULL ? replacement : entry;

        if (entry->name[0] != '\0' && !entry->skip && !used->skip) {
            Pb__TableName *name = MESSAGE_NEW(table_name);

            name->schema = g_strdup(used->target_schema[0] != '\0' ? used->target_schema : entry->schema);
            name->name = g_strdup(used->target_name[0] != '\0' ? used->target_name : entry->name);
            g_ptr_array_add(names, name);
        }
    }
}

GPtrArray *feed_settings_named_tables(const Pb__FeedSettings *settings)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(message_free);

    add_named_tables(names, settings->own, settings->own);
    add_named_tables(names, settings->shared, settings->own);
    return names;
}

static bool has_mapping(const Pb__TableSpec *entry)
{
    return entry->n_map > 0 || entry->n_columns > 0 || entry->target_schema[0] != '\0';
}

void feed_config_check_migration(const Config *config, const ConfigSource *source, GPtrArray *findings)
{
    for (guint i = 0; config_is_migration(config, source) && i < source->tables->len; i++) {
        const ConfigTable *table = source->tables->pdata[i];
        const Pb__TableSpec *entry = &table->spec;
        const ConfigTable *own = config_feed_entry(source->feed, table);

        if (entry->where[0] != '\0' && !g_regex_match_simple("\\bspoke\\b", entry->where, G_REGEX_CASELESS, 0)) {
            finding_remedy(findings_add(findings, SEVERITY_MISTAKE, "rule", entry->where_place,
                                        "where chooses rows for spokes, and there are none; the copy gets every row"),
                           "remove it, or add a spoke, which then gets only those rows");
        }
        if (own != NULL && has_mapping(entry)) {
            finding_remedy(
                findings_add(findings, SEVERITY_MISTAKE, "table", entry->place,
                             "this entry has no effect: there are no spokes, and the copy uses the one on line %u",
                             own->line),
                "move its map, target, exclude or columns to feed.tables");
        }
    }
}
