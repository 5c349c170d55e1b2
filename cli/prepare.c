#include "capture/prepare.h"
#include "cli/command.h"
#include "cli/vetting.h"
#include "proto/message.h"
#include "proto/spec.h"

#include <stdio.h>

static Preparation *plan(const Config *config, const ConfigSource *source, GError **error)
{
    g_autoptr(Dsn) dsn = dsn_resolve(config, &source->dsn, error);
    g_autoptr(Pb__Spec) spec = spec_from_config(config, source);

    return dsn != NULL ? preparation_new(source->name, dsn, spec, error) : NULL;
}

static bool carry_out(const Invocation *invocation, const char *source, Preparation *preparation, GError **error)
{
    g_autofree char *script = preparation_script(preparation);
    const size_t tables = preparation_table_count(preparation);

    if (invocation->dry_run) {
        printf("-- source %s%s\n%s", source, script[0] == '\0' ? " is already prepared" : "", script);
        return true;
    }
    if (!preparation_run(preparation, error)) {
        return false;
    }
    printf("source %s is %sprepared: %zu table%s\n", source, script[0] == '\0' ? "already " : "", tables,
           tables == 1 ? "" : "s");
    return true;
}

bool command_prepare(const Invocation *invocation, GError **error)
{
    const Config *config = invocation->config;
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    g_autoptr(GPtrArray) preparations = g_ptr_array_new_with_free_func((GDestroyNotify)preparation_free);
    bool sound = vet_rules(config, error);

    for (size_t i = 0; sound && i < invocation->argument_count; i++) {
        sound = config_source(config, invocation->arguments[i], error) != NULL;
    }
    /* Every source is checked before any is changed. */
    for (guint i = 0; sound && i < config->sources->len; i++) {
        const ConfigSource *source = config->sources->pdata[i];
        if (invocation->argument_count > 0 &&
            !g_strv_contains((const char *const *)invocation->arguments, source->name)) {
            continue;
        }
        Preparation *preparation = plan(config, source, error);
        if (preparation == NULL) {
            return false;
        }
        g_ptr_array_add(sources, source->name);
        g_ptr_array_add(preparations, preparation);
    }
    for (guint i = 0; sound && i < preparations->len; i++) {
        sound = carry_out(invocation, sources->pdata[i], preparations->pdata[i], error);
    }
    return sound;
}
