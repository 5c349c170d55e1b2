#include "config/read/sources_and_spokes.h"

#include "config/agent_name.h"
#include "config/errors.h"
#include "config/identifier.h"
#include "config/read/feed.h"
#include "config/read/on_error.h"
#include "config/read/tables.h"
#include "config/read/values.h"
#include "proto/message.h"

#define HINT_CASE "names must differ in more than case"

void config_source_free(void *data)
{
    ConfigSource *source = data;

    g_free(source->name);
    g_free(source->dsn.text);
    config_feed_free(source->feed);
    g_ptr_array_unref(source->tables);
    g_ptr_array_unref(source->sequences);
    g_free(source);
}

void config_spoke_free(void *data)
{
    ConfigSpoke *spoke = data;

    g_free(spoke->name);
    g_free(spoke->dsn.text);
    g_ptr_array_unref(spoke->vars);
    g_ptr_array_unref(spoke->on_error);
    g_free(spoke);
}

static char *fold_case(const char *name)
{
    return g_utf8_casefold(name, -1);
}

static bool check_name(const YamlEntry *entry, const char *kind, size_t max_bytes, GError **error)
{
    if (agent_name_is_valid(entry->key, max_bytes)) {
        return true;
    }
    config_error_at(error, entry->line, "%s is not a valid name for a %s", entry->label, kind);
    return error_hint(error, "use up to %zu of A-Z a-z 0-9 _ . - and do not start with . or -", max_bytes);
}

static bool read_sequences(const YamlEntry *entry, void *target, GError **error)
{
    const ConfigSource *source = target;

    return setting_read_names(entry, source->path, source->sequences, error);
}

bool source_read(const YamlEntry *entry, void *target, GError **error)
{
    static const SectionKey keys[] = {
        {"dsn", setting_read_dsn, offsetof(ConfigSource, dsn)},
        {"tables", tables_read, 0},
        {"sequences", read_sequences, 0},
        {"event_trigger", setting_read_boolean, offsetof(ConfigSource, event_trigger)},
        {"allow_missing_skips", setting_read_boolean, offsetof(ConfigSource, allows_missing_skips)},
        {"feed", feed_section_read, 0},
        {0},
    };
    const Config *config = target;

    if (!check_name(entry, "source", SOURCE_NAME_MAX_BYTES, error)) {
        return false;
    }
    ConfigSource *source = g_new(ConfigSource, 1);
    *source = (ConfigSource){
        .name = g_strdup(entry->key),
        .dsn.line = entry->line,
        .tables = g_ptr_array_new_with_free_func(config_table_free),
        .sequences = g_ptr_array_new_with_free_func(message_free),
        .event_trigger = true,
        .path = config->path,
        .line = entry->line,
    };
    g_ptr_array_add(config->sources, source);
    return section_read_keys(entry, keys, source, error);
}

static bool check_var_name(const YamlEntry *entry, GError **error)
{
    const size_t length = identifier_span(entry->key);

    if (length == 0 || length > IDENTIFIER_MAX_BYTES || entry->key[length] != '\0') {
        config_error_at(error, entry->line, "%s is not a valid name for a var", entry->label);
        return error_hint(error, "use up to %d letters, digits and underscores, and do not start with a digit",
                          IDENTIFIER_MAX_BYTES);
    }
    if (g_ascii_strcasecmp(entry->key, "name") == 0) {
        config_error_at(error, entry->line, "a var cannot be called name");
        return error_hint(error, "spoke.name is always the spoke's own name; call the var something else");
    }
    return true;
}

static bool read_var(const YamlEntry *entry, void *vars, GError **error)
{
    const YamlNode *value = entry->value;
    Pb__Var *var = MESSAGE_NEW(var);

    var->name = g_strdup(entry->key);
    var->is_list = value->kind == NODE_LIST;
    g_ptr_array_add(vars, var);
    if (!check_var_name(entry, error)) {
        return false;
    }
    for (guint i = 0; i < node_item_count(value); i++) {
        const YamlNode *item = node_item(value, i);
        if (item->text == NULL) {
            config_error_at(error, item->line, "the var %s must be one value or a flat list of values", entry->label);
            return error_hint(error, "write [a, b], with quotes around a value that has brackets or \": \"");
        }
        Pb__Scalar *scalar = MESSAGE_NEW(scalar);
        scalar->is_null = item->kind == NODE_NULL;
        scalar->text = g_strdup(scalar->is_null ? "" : item->text);
        MESSAGE_APPEND(var, values, scalar);
    }
    return true;
}

static bool read_vars(const YamlEntry *entry, void *target, GError **error)
{
    static const NameKind kind = {"country", read_var, fold_case, HINT_CASE};
    return section_read_names(entry, &kind, *(GPtrArray **)target, error);
}

bool spoke_read(const YamlEntry *entry, void *target, GError **error)
{
    static const SectionKey keys[] = {
        {"dsn", setting_read_dsn, offsetof(ConfigSpoke, dsn)},
        {"vars", read_vars, offsetof(ConfigSpoke, vars)},
        {"load", setting_read_load, offsetof(ConfigSpoke, load)},
        {"ddl", setting_read_ddl, offsetof(ConfigSpoke, halts_on_ddl)},
        {"on_error", on_error_read, offsetof(ConfigSpoke, on_error)},
        {"workers", setting_read_workers, offsetof(ConfigSpoke, workers)},
        {"empty_as_null", setting_read_boolean, offsetof(ConfigSpoke, stores_empty_as_null)},
        {0},
    };

    if (!check_name(entry, "spoke", SPOKE_NAME_MAX_BYTES, error)) {
        return false;
    }
    ConfigSpoke *spoke = g_new(ConfigSpoke, 1);
    *spoke = (ConfigSpoke){
        .name = g_strdup(entry->key),
        .dsn.line = entry->line,
        .vars = g_ptr_array_new_with_free_func(message_free),
        .load = PB__LOAD_POLICY__REFUSE,
        .workers = 1,
        .on_error = g_ptr_array_new_with_free_func(message_free),
        .line = entry->line,
    };
    g_ptr_array_add(((Config *)target)->spokes, spoke);
    return section_read_keys(entry, keys, spoke, error);
}

bool sources_read(const YamlEntry *entry, void *target, GError **error)
{
    static const NameKind kind = {"hq", source_read, fold_case, HINT_CASE};
    return section_read_names(entry, &kind, target, error);
}

bool spokes_read(const YamlEntry *entry, void *target, GError **error)
{
    static const NameKind kind = {"eu", spoke_read, fold_case, HINT_CASE};
    return section_read_names(entry, &kind, target, error);
}
