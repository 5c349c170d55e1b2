#include "cli/common/duplicate_targets.h"

#include "base/clock.h"
#include "plan/spec.h"
#include "plan/spoke_view.h"
#include "postgres/catalog/catalog.h"
#include "proto/message.h"

enum {
    ANSWER_MS = 10000
};

struct DuplicateTargets {
    const Config *config;
    GHashTable *sources; /* from a table's schema and name to its source's name */
};

DuplicateTargets *duplicate_targets_new(const Config *config)
{
    DuplicateTargets *feeders = g_new(DuplicateTargets, 1);

    *feeders = (DuplicateTargets){config, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return feeders;
}

void duplicate_targets_free(DuplicateTargets *feeders)
{
    g_hash_table_unref(feeders->sources);
    g_free(feeders);
}

static void claim(DuplicateTargets *feeders, const char *source, const TableName *table, const char *place,
                  GPtrArray *findings)
{
    g_autofree char *key = g_strdup_printf("%zu:%s%s", strlen(table->schema), table->schema, table->name);
    const char *rival = g_hash_table_lookup(feeders->sources, key);

    /* Two of one source's tables are for its survey to report. */
    if (rival == NULL || strcmp(rival, source) == 0) {
        g_hash_table_insert(feeders->sources, g_steal_pointer(&key), (void *)source);
        return;
    }
    finding_remedy(findings_add(findings, SEVERITY_MISTAKE, "two_sources", place,
                                "%s.%s is also a table of source %s, and a target table has one source", table->schema,
                                table->name, rival),
                   "take it out of one source's tables, or give it `skip: true` or another `target:` there");
}

void duplicate_targets_add(DuplicateTargets *feeders, const char *source, const GPtrArray *tables, GPtrArray *findings)
{
    for (guint i = 0; i < tables->len; i++) {
        const CatalogTable *table = tables->pdata[i];
        if (table->is_logged_table && !table->spec->skip) {
            const Pb__Alias target = table_target(table->table);
            claim(feeders, source, &(TableName){target.schema, target.name}, table->spec->place, findings);
        }
    }
}

static const char *target_schema(const ConfigTable *table)
{
    return table->target.schema != NULL ? table->target.schema : table->name.schema;
}

static bool uses_schema(const ConfigSource *source, const char *schema)
{
    for (guint i = 0; i < source->tables->len; i++) {
        const ConfigTable *table = source->tables->pdata[i];
        if (!table->skip && strcmp(target_schema(table), schema) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_contested_wildcard(const Config *config, const ConfigSource *source)
{
    for (guint i = 0; i < source->tables->len; i++) {
        const ConfigTable *table = source->tables->pdata[i];
        for (guint k = 0; table->name.name == NULL && !table->skip && k < config->sources->len; k++) {
            if (config->sources->pdata[k] != source && uses_schema(config->sources->pdata[k], target_schema(table))) {
                return true;
            }
        }
    }
    return false;
}

/* NULL if the source cannot be asked, which must not keep the others from starting. */
static GPtrArray *read_tables(const Config *config, const ConfigSource *source, const Pb__Spec *spec)
{
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(Dsn) dsn = dsn_resolve(config, &source->dsn, NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(Database) database = dsn != NULL ? database_connect(dsn, CONNECT_SQL, "check", latch, &failure) : NULL;

    if (database == NULL) {
        return NULL;
    }
    database->deadline_ms = clock_ms() + ANSWER_MS;
    return catalog_read(database, spec, "", CATALOG_FOR_CAPTURE, &failure);
}

void duplicate_targets_add_unseen(DuplicateTargets *feeders, const ConfigSource *source, GPtrArray *findings)
{
    g_autoptr(Pb__Spec) spec = spec_from_config(feeders->config, source);
    g_autoptr(GPtrArray) tables =
        has_contested_wildcard(feeders->config, source) ? read_tables(feeders->config, source, spec) : NULL;

    if (tables != NULL) {
        duplicate_targets_add(feeders, source->name, tables, findings);
    }
    for (size_t i = 0; tables == NULL && i < spec->n_tables; i++) {
        const Pb__TableSpec *entry = spec->tables[i];
        if (entry->name[0] != '\0' && !entry->skip) {
            const TableName target = {entry->target_schema[0] != '\0' ? entry->target_schema : entry->schema,
                                      entry->target_name[0] != '\0' ? entry->target_name : entry->name};
            claim(feeders, source->name, &target, entry->place, findings);
        }
    }
}

bool duplicate_targets_check(const Config *config, GError **error)
{
    g_autoptr(DuplicateTargets) feeders = duplicate_targets_new(config);
    g_autoptr(GPtrArray) findings = findings_new();

    for (guint i = 0; i < config->sources->len; i++) {
        duplicate_targets_add_unseen(feeders, config->sources->pdata[i], findings);
    }
    return findings->len == 0 || finding_to_error(findings->pdata[0], error);
}
