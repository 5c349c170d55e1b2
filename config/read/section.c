#include "config/read/section.h"

#include "config/errors.h"

static bool check_is_map(const YamlEntry *section, const char *example, GError **error)
{
    const YamlKind kind = section->value->kind;

    if (kind == NODE_MAP || kind == NODE_NULL) {
        return true;
    }
    config_error_at(error, section->line, "%s must contain keys, not %s", section->label,
                    kind == NODE_LIST ? "a list" : "text");
    return error_hint(error, "expected lines like \"%s: ...\"; check the indentation, and %s", example,
                      kind == NODE_LIST ? "use no dashes or [...]" : "the space after each colon");
}

const SectionKey *section_key(const SectionKey *keys, const char *name)
{
    for (const SectionKey *key = keys; key->name != NULL; key++) {
        if (key->read != NULL ? g_str_equal(name, key->name) : g_str_has_prefix(name, key->name)) {
            return key;
        }
    }
    return NULL;
}

static bool report_unknown_key(const YamlEntry *section, const YamlEntry *entry, const SectionKey *keys, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const SectionKey *key = keys; key->name != NULL; key++) {
        if (key->read != NULL) {
            g_ptr_array_add(names, (void *)key->name);
        }
    }
    config_error_at(error, entry->line, "unknown key %s in %s", entry->label, section->label);
    if (!g_str_equal(entry->label, entry->key)) {
        return error_hint(error, "write key: value, with a space after the colon; put a DSN after dsn:, in quotes");
    }
    return config_suggest(error, entry->key, names, "keys at this indentation");
}

bool section_read_keys(const YamlEntry *section, const SectionKey *keys, void *target, GError **error)
{
    if (!check_is_map(section, keys[0].name, error)) {
        return false;
    }
    for (unsigned i = 0; section->value->kind == NODE_MAP && i < section->value->entries->len; i++) {
        YamlEntry entry = g_array_index(section->value->entries, YamlEntry, i);
        const SectionKey *key = section_key(keys, entry.key);

        if (key == NULL) {
            return report_unknown_key(section, &entry, keys, error);
        }
        entry.label = key->name;
        if (key->read != NULL && !key->read(&entry, (char *)target + key->offset, error)) {
            return false;
        }
    }
    return true;
}

bool section_read_names(const YamlEntry *section, const NameKind *kind, void *target, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    if (!check_is_map(section, kind->example, error)) {
        return false;
    }
    for (unsigned i = 0; section->value->kind == NODE_MAP && i < section->value->entries->len; i++) {
        const YamlEntry *entry = &g_array_index(section->value->entries, YamlEntry, i);
        if (!kind->read(entry, target, error)) {
            return false;
        }
        char *canonical = kind->canonical(entry->key);
        const YamlEntry *first = g_hash_table_lookup(seen, canonical);

        g_hash_table_insert(seen, canonical, (void *)entry);
        if (first != NULL) {
            config_error_at(error, entry->line, "%s is another spelling of %s on line %u", entry->label, first->label,
                            first->line);
            return error_hint(error, "%s", kind->duplicate_hint);
        }
    }
    return true;
}
