#include "plan/capture_config.h"

#include "proto/message.h"

#include <xxhash.h>

static Pb__Spoke *describe_spoke(const ConfigSpoke *config)
{
    Pb__Spoke *spoke = MESSAGE_NEW(spoke);

    spoke->name = g_strdup(config->name);
    for (guint i = 0; i < config->vars->len; i++) {
        MESSAGE_APPEND(spoke, vars, (Pb__Var *)message_copy(config->vars->pdata[i]));
    }
    return spoke;
}

Pb__Spec *spec_from_config(const Config *config, const ConfigSource *source)
{
    Pb__Spec *spec = MESSAGE_NEW(spec);

    for (guint i = 0; i < source->tables->len; i++) {
        const ConfigTable *table = source->tables->pdata[i];
        MESSAGE_APPEND(spec, tables, (Pb__TableSpec *)message_copy(&table->spec));
    }
    for (guint i = 0; i < config->spokes->len; i++) {
        MESSAGE_APPEND(spec, spokes, describe_spoke(config->spokes->pdata[i]));
        spec->adopts_tables |= ((const ConfigSpoke *)config->spokes->pdata[i])->load == PB__LOAD_POLICY__NONE;
    }
    for (guint i = 0; i < source->sequences->len; i++) {
        MESSAGE_APPEND(spec, sequences, (Pb__TableSpec *)message_copy(source->sequences->pdata[i]));
    }
    spec->is_copy = source->feed != NULL;
    spec->allows_missing_skips = source->allows_missing_skips;
    spec->polls = !source->event_trigger;
    return spec;
}

static void remove_places(Pb__TableSpec *const *entries, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Pb__TableSpec *entry = entries[i];
        char **const places[] = {&entry->place,         &entry->where_place,  &entry->key_place,
                                 &entry->columns_place, &entry->follow_place, &entry->referenced_place};

        for (size_t k = 0; k < G_N_ELEMENTS(places); k++) {
            message_take_text(places[k], g_strdup(""));
        }
        for (size_t k = 0; k < entry->n_map; k++) {
            message_take_text(&entry->map[k]->place, g_strdup(""));
        }
    }
}

uint64_t spec_digest(const Pb__Spec *spec)
{
    g_autoptr(Pb__Spec) copy = message_copy(spec);

    remove_places(copy->tables, copy->n_tables);
    remove_places(copy->sequences, copy->n_sequences);
    g_autoptr(GBytes) packed = message_pack(copy);
    return XXH3_64bits(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed)) | 1;
}

const Pb__TableSpec *spec_entry(const Pb__Spec *spec, const char *schema, const char *name)
{
    const Pb__TableSpec *found = NULL;

    for (size_t i = 0; i < spec->n_tables; i++) {
        const Pb__TableSpec *entry = spec->tables[i];
        if (strcmp(entry->schema, schema) == 0 &&
            (strcmp(entry->name, name) == 0 || (entry->name[0] == '\0' && found == NULL))) {
            found = entry;
        }
    }
    return found;
}

GHashTable *tables_by_oid(const Pb__Plan *plan)
{
    GHashTable *tables = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; plan != NULL && i < plan->n_tables; i++) {
        if (plan->tables[i]->oid != 0) {
            g_hash_table_insert(tables, GUINT_TO_POINTER(plan->tables[i]->oid), plan->tables[i]);
        }
    }
    return tables;
}

GHashTable *spokes_by_name(Pb__Spoke *const *spokes, size_t count)
{
    GHashTable *indexes = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < count; i++) {
        g_hash_table_insert(indexes, spokes[i]->name, GSIZE_TO_POINTER(i + 1));
    }
    return indexes;
}

GHashTable *tables_by_label(const Pb__Plan *plan)
{
    GHashTable *indexes = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < plan->n_tables; i++) {
        g_hash_table_insert(indexes, plan->tables[i]->label, GSIZE_TO_POINTER(i + 1));
    }
    return indexes;
}
