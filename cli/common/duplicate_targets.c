#include "cli/common/duplicate_targets.h"

#include "base/clock.h"
#include "plan/capture_config.h"
#include "plan/table.h"
#include "postgres/catalog/catalog.h"
#include "proto/message.h"

enum {
    TIMEOUT_MS = 10000
};

GHashTable *duplicate_targets_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void add_target(GHashTable *targets, const char *source, const TableName *table, const char *place,
                       GPtrArray *findings)
{
    g_autofree char *key = g_strdup_printf("%zu:%s%s", strlen(table->schema), table->schema, table->name);
    const char *other_source = g_hash_table_lookup(targets, key);

    /* A duplicate within one source is reported when that source's tables are resolved. */
    if (other_source == NULL || strcmp(other_source, source) == 0) {
        g_hash_table_insert(targets, g_steal_pointer(&key), (void *)source);
        return;
    }
    finding_remedy(findings_add(findings, SEVERITY_MISTAKE, "two_sources", place,
                                "%s.%s is also a table of source %s, but a target table can have only one source",
                                table->schema, table->name, other_source),
                   "in one of the sources, remove the table, or give it `skip: true` or another `target:`");
}

void duplicate_targets_add(GHashTable *targets, const char *source, const GPtrArray *tables, GPtrArray *findings)
{
    for (guint i = 0; i < tables->len; i++) {
        const CatalogTable *table = tables->pdata[i];
        if (table->is_logged_table && !table->spec->skip) {
            const Pb__Alias target = table_target(table->table);
            add_target(targets, source, &(TableName){target.schema, target.name}, table->spec->place, findings);
        }
    }
}

static char *target_schema(const Pb__TableSpec *entry)
{
    return entry->target_schema[0] != '\0' ? entry->target_schema : entry->schema;
}

static bool uses_schema(const ConfigSource *source, const char *schema)
{
    for (guint i = 0; i < source->tables->len; i++) {
        const Pb__TableSpec *entry = &((const ConfigTable *)source->tables->pdata[i])->spec;
        if (!entry->skip && strcmp(target_schema(entry), schema) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_wildcard_on_shared_schema(const Config *config, const ConfigSource *source)
{
    for (guint i = 0; i < source->tables->len; i++) {
        const Pb__TableSpec *entry = &((const ConfigTable *)source->tables->pdata[i])->spec;
        for (guint k = 0; entry->name[0] == '\0' && !entry->skip && k < config->sources->len; k++) {
            if (config->sources->pdata[k] != source && uses_schema(config->sources->pdata[k], target_schema(entry))) {
                return true;
            }
        }
    }
    return false;
}

/* NULL if the source is unreachable. That must not prevent the other sources from starting. */
static GPtrArray *read_tables(const Config *config, const ConfigSource *source, const Pb__Spec *spec)
{
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(Dsn) dsn = dsn_resolve(config, &source->dsn, NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(Database) database = dsn != NULL ? database_connect(dsn, CONNECT_SQL, "check", latch, &failure) : NULL;

    if (database == NULL) {
        return NULL;
    }
    database->deadline_ms = clock_ms() + TIMEOUT_MS;
    return catalog_read(database, spec, "", CATALOG_FOR_CAPTURE, &failure);
}

void duplicate_targets_add_unchecked(GHashTable *targets, const Config *config, const ConfigSource *source,
                                     GPtrArray *findings)
{
    g_autoptr(Pb__Spec) spec = spec_from_config(config, source);
    g_autoptr(GPtrArray) tables =
        has_wildcard_on_shared_schema(config, source) ? read_tables(config, source, spec) : NULL;

    if (tables != NULL) {
        duplicate_targets_add(targets, source->name, tables, findings);
    }
    for (size_t i = 0; tables == NULL && i < spec->n_tables; i++) {
        const Pb__TableSpec *entry = spec->tables[i];
        if (entry->name[0] != '\0' && !entry->skip) {
            const TableName target = {target_schema(entry),
                                      entry->target_name[0] != '\0' ? entry->target_name : entry->name};
            add_target(targets, source->name, &target, entry->place, findings);
        }
    }
}

bool duplicate_targets_check(const Config *config, GError **error)
{
    g_autoptr(GHashTable) targets = duplicate_targets_new();
    g_autoptr(GPtrArray) findings = findings_new();

    for (guint i = 0; i < config->sources->len; i++) {
        if (!config_is_migration(config, config->sources->pdata[i])) {
            duplicate_targets_add_unchecked(targets, config, config->sources->pdata[i], findings);
        }
    }
    return findings->len == 0 || finding_to_error(findings->pdata[0], error);
}
