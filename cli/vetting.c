#include "cli/vetting.h"

#include "postgres/dsn.h"
#include "proto/message.h"
#include "proto/spec.h"
#include "routing/routes.h"

static bool vet_source(const Config *config, const ConfigSource *source, GError **error)
{
    g_autoptr(Pb__Spec) spec = spec_from_config(config, source);

    if (spec->n_tables == 0) {
        error_set(error, ERROR_CONFIG, "%s:%u: source %s lists no tables", config->path, source->line, source->name);
        return error_hint(error, "add `tables:`, with an entry such as `public.*: {}`");
    }
    for (size_t i = 0; i < spec->n_tables; i++) {
        const Pb__TableSpec *table = spec->tables[i];
        if (table->where[0] != '\0' && !rule_check(table->where, spec->spokes, spec->n_spokes, error)) {
            return error_prefix(error, "%s: rule of %s.%s: ", table->where_place, table->schema,
                                table->name[0] != '\0' ? table->name : "*");
        }
    }
    return true;
}

bool vet_rules(const Config *config, GError **error)
{
    if (config->sources->len == 0) {
        error_set(error, ERROR_CONFIG, "%s:1: the file has no sources", config->path);
        return error_hint(error, "this command needs the hub's file, with `sources:` and `spokes:`");
    }
    for (guint i = 0; i < config->sources->len; i++) {
        if (!vet_source(config, config->sources->pdata[i], error)) {
            return false;
        }
    }
    return true;
}

static bool vet_dsn(const Config *config, const ConfigDsn *configured, GError **error)
{
    g_autoptr(Dsn) dsn = dsn_resolve(config, configured, error);
    return dsn != NULL;
}

bool vet_dsns(const Config *config, GError **error)
{
    bool sound = true;

    for (guint i = 0; sound && i < config->sources->len; i++) {
        sound = vet_dsn(config, &((const ConfigSource *)config->sources->pdata[i])->dsn, error);
    }
    for (guint i = 0; sound && i < config->spokes->len; i++) {
        sound = vet_dsn(config, &((const ConfigSpoke *)config->spokes->pdata[i])->dsn, error);
    }
    return sound;
}
