#include "cli/common/config_check.h"

#include "capture/plan/table_resolver.h"
#include "plan/capture_config.h"
#include "plan/feed_config.h"
#include "postgres/client/dsn.h"
#include "proto/message.h"
#include "target/dsn/target_dsn.h"

bool config_check_has_sources(const Config *config, GError **error)
{
    if (config->sources->len == 0) {
        error_set(error, ERROR_CONFIG, "%s:1: the configuration has no sources", config->path);
        return error_hint(error, "this command needs the hub's configuration, with `sources:` and `spokes:`");
    }
    return true;
}

void config_check_tables(const Config *config, const ConfigSource *source, GPtrArray *findings)
{
    g_autofree char *place = g_strdup_printf("%s:%u", config->path, source->line);

    if (source->tables->len == 0 && !config_is_migration(config, source)) {
        finding_remedy(
            findings_add(findings, SEVERITY_MISTAKE, "table", place, "source %s lists no tables", source->name),
            "add `tables:`, with an entry such as `public.*: {}`");
    }
    feed_config_check_migration(config, source, findings);
}

bool config_check_rules(const Config *config, GError **error)
{
    g_autoptr(GPtrArray) findings = findings_new();

    for (guint i = 0; i < config->sources->len; i++) {
        g_autoptr(Pb__Spec) spec = spec_from_config(config, config->sources->pdata[i]);
        config_check_tables(config, config->sources->pdata[i], findings);
        resolver_check_rules(spec, findings);
    }
    return config_check_has_sources(config, error) &&
           (findings->len == 0 || finding_to_error(findings->pdata[0], error));
}

static bool check_dsn(const Config *config, const ConfigDsn *configured, GError **error)
{
    g_autoptr(Dsn) dsn = dsn_resolve(config, configured, error);
    return dsn != NULL;
}

static bool check_spoke_dsn(const Config *config, const ConfigSpoke *spoke, GError **error)
{
    g_autoptr(TargetDsn) dsn = target_dsn_resolve(config, &spoke->dsn, error);

    return dsn != NULL && (target_dsn_check_workers(dsn, spoke->workers, error) ||
                           error_prefix(error, "%s:%u: ", config->path, spoke->line));
}

bool config_check_dsns(const Config *config, GError **error)
{
    bool ok = true;

    for (guint i = 0; ok && i < config->sources->len; i++) {
        ok = check_dsn(config, &((const ConfigSource *)config->sources->pdata[i])->dsn, error);
    }
    for (guint i = 0; ok && i < config->spokes->len; i++) {
        ok = check_spoke_dsn(config, config->spokes->pdata[i], error);
    }
    return ok;
}
