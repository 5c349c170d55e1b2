#include "plan/capture_config.h"

#include "proto/message.h"

static void describe_mapping(const Config *config, const ConfigTable *table, Pb__TableSpec *spec)
{
    const GPtrArray *listed = table->columns->len > 0 ? table->columns : table->exclude;

    message_take_text(&spec->target_schema, g_strdup(table->target.schema));
    message_take_text(&spec->target_name, g_strdup(table->target.name));
    spec->lists_sent = listed == table->columns;
    for (guint i = 0; i < listed->len; i++) {
        MESSAGE_APPEND(spec, columns, g_strdup(listed->pdata[i]));
    }
    if (listed->len > 0) {
        spec->columns_place = g_strdup_printf("%s:%u", config->path, table->columns_line);
    }
    for (guint i = 0; i < table->map->len; i++) {
        const ConfigMapColumn *written = &g_array_index(table->map, ConfigMapColumn, i);
        Pb__MappedColumn *mapped = MESSAGE_NEW(mapped_column);
        mapped->column = g_strdup(written->column);
        mapped->expression = g_strdup(written->expression);
        mapped->place = g_strdup_printf("%s:%u", config->path, written->line);
        MESSAGE_APPEND(spec, map, mapped);
    }
}

static Pb__TableName *describe_name(const TableName *name)
{
    Pb__TableName *described = MESSAGE_NEW(table_name);

    described->schema = g_strdup(name->schema);
    described->name = g_strdup(name->name);
    return described;
}

static void describe_links(const Config *config, const ConfigTable *table, Pb__TableSpec *spec)
{
    if (table->follow.name != NULL) {
        spec->follow = describe_name(&table->follow);
        spec->follow_place =
            g_strdup_printf("%s:%u", config->path, table->by->len > 0 ? table->by_line : table->follow_line);
    }
    for (guint i = 0; i < table->by->len; i++) {
        MESSAGE_APPEND(spec, by, g_strdup(table->by->pdata[i]));
    }
    for (guint i = 0; i < table->referenced_by->len; i++) {
        const ListedName *listed = &g_array_index(table->referenced_by, ListedName, i);

        MESSAGE_APPEND(spec, referenced_by, describe_name(&listed->name));
        if (i == 0) {
            spec->referenced_place = g_strdup_printf("%s:%u", config->path, listed->line);
        }
    }
    spec->old_rows_on_hub = table->old_rows_on_hub;
}

static Pb__TableSpec *describe_table(const Config *config, const ConfigTable *table)
{
    Pb__TableSpec *spec = MESSAGE_NEW(table_spec);

    message_take_text(&spec->schema, g_strdup(table->name.schema));
    message_take_text(&spec->name, g_strdup(table->name.name));
    message_take_text(&spec->where, g_strdup(table->where));
    message_take_text(&spec->otherwise, g_strdup(table->otherwise));
    spec->skip = table->skip;
    spec->ignores_large_objects = table->ignores_large_objects;
    describe_mapping(config, table, spec);
    describe_links(config, table, spec);
    for (guint i = 0; i < table->key->len; i++) {
        MESSAGE_APPEND(spec, key, g_strdup(table->key->pdata[i]));
    }
    spec->key_place = g_strdup_printf("%s:%u", config->path, table->key_line);
    spec->place = g_strdup_printf("%s:%u", config->path, table->line);
    spec->where_place = g_strdup_printf("%s:%u", config->path, table->where_line);
    return spec;
}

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
        MESSAGE_APPEND(spec, tables, describe_table(config, source->tables->pdata[i]));
    }
    for (guint i = 0; i < config->spokes->len; i++) {
        MESSAGE_APPEND(spec, spokes, describe_spoke(config->spokes->pdata[i]));
    }
    for (guint i = 0; i < source->sequences->len; i++) {
        const ListedName *sequence = &g_array_index(source->sequences, ListedName, i);
        Pb__TableSpec *entry = MESSAGE_NEW(table_spec);
        entry->schema = g_strdup(sequence->name.schema);
        message_take_text(&entry->name, g_strdup(sequence->name.name));
        entry->place = g_strdup_printf("%s:%u", config->path, sequence->line);
        MESSAGE_APPEND(spec, sequences, entry);
    }
    spec->polls = !source->event_trigger;
    return spec;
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
