#include "capture/prepare/unprepare.h"
#include "base/text.h"
#include "cli/common/command.h"
#include "cli/common/config_check.h"

#include <stdio.h>

static bool parse_tables(const Invocation *invocation, GArray *tables, GError **error)
{
    g_array_set_clear_func(tables, (GDestroyNotify)table_name_clear);
    for (size_t i = 0; i < invocation->argument_count; i++) {
        TableName name = {0};
        if (!table_name_parse(invocation->arguments[i], &name, error)) {
            return error_hint(error, "to choose a source, use --source");
        }
        g_array_append_val(tables, name);
    }
    return true;
}

static bool plan_sources(const Invocation *invocation, const GArray *tables, GPtrArray *plans, GError **error)
{
    const Config *config = invocation->config;

    for (guint i = 0; i < config->sources->len; i++) {
        const ConfigSource *source = config->sources->pdata[i];
        if (invocation->source_name != NULL && strcmp(invocation->source_name, source->name) != 0) {
            continue;
        }
        g_autoptr(Dsn) dsn = dsn_resolve(config, &source->dsn, error);
        if (dsn == NULL) {
            return false;
        }
        Unprepare *plan = unprepare_plan(source, dsn, tables->len > 0 ? tables : NULL, error);
        if (plan == NULL) {
            return error_prefix(error, "source %s: ", source->name);
        }
        g_ptr_array_add(plans, plan);
        if (!invocation->dry_run && !unprepare_check(plan, error)) {
            return error_prefix(error, "source %s: ", source->name);
        }
    }
    return true;
}

static bool check_known(const GPtrArray *plans, const TableName *table, const char *argument, GError **error)
{
    bool is_known = false;

    for (guint i = 0; !is_known && i < plans->len; i++) {
        if (!unprepare_knows(plans->pdata[i], table, &is_known, error)) {
            return false;
        }
    }
    if (!is_known) {
        error_set(error, ERROR_CONFIG, "there is no table %s to unprepare", argument);
        return error_hint(error, "write the name as in SQL; a dropped table does not need to be unprepared");
    }
    return true;
}

static void print_notes(const IdentityRestore *restore)
{
    for (guint i = 0; i < restore->notes->len; i++) {
        if (restore->notes->pdata[i] != NULL) {
            g_autofree char *note = text_printable(restore->notes->pdata[i], strlen(restore->notes->pdata[i]));
            (void)fprintf(stderr, "%s\n", note);
        }
    }
}

static bool print_plan(Unprepare *plan, GError **error)
{
    g_autofree char *script = unprepare_script(plan, error);
    const char *remark = plan->is_whole ? ": stop its capture first" : "";

    if (script != NULL) {
        printf("-- source %s%s\n%s", plan->restore.source,
               unprepare_has_work(plan) ? remark : " has nothing to unprepare", script);
    }
    return script != NULL;
}

/* A slot is left behind if its source was renamed in the configuration, or its dsn now names another database. */
static bool warn_of_unused_slots(const Unprepare *plan, GError **error)
{
    g_autoptr(GPtrArray) warnings = unprepare_find_strays(plan, error);
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; warnings != NULL && i < warnings->len; i++) {
        text_append_line(text, "warning: %s", (const char *)warnings->pdata[i]);
    }
    if (text->len > 0) {
        (void)fprintf(
            stderr,
            "%shint: if it is no longer needed, unprepare with a configuration that has that source's name and dsn\n",
            text->str);
    }
    return warnings != NULL;
}

static bool run_plan(Unprepare *plan, GError **error)
{
    const IdentityRestore *restore = &plan->restore;

    if (!unprepare_run(plan, error)) {
        return false;
    }
    if (!unprepare_has_work(plan)) {
        printf("source %s has nothing to unprepare\n", restore->source);
    } else if (plan->is_whole) {
        printf("source %s is unprepared; the spokes keep their rows\n", restore->source);
    } else {
        for (guint i = 0; i < restore->labels->len; i++) {
            g_autofree char *label = text_printable(restore->labels->pdata[i], strlen(restore->labels->pdata[i]));
            printf("%s of source %s is unprepared\n", label, restore->source);
        }
        puts("the spokes keep their rows; `status` and `wait` fail for a table that is still in the hub's "
             "configuration");
    }
    return true;
}

/* Checks every source before it changes any. */
bool command_unprepare(const Invocation *invocation, GError **error)
{
    g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(TableName));
    g_autoptr(GPtrArray) plans = g_ptr_array_new_with_free_func((GDestroyNotify)unprepare_free);
    const char *named = invocation->source_name;
    bool ok = config_check_has_sources(invocation->config, error) &&
              (named == NULL || config_source(invocation->config, named, error) != NULL) &&
              parse_tables(invocation, tables, error) && plan_sources(invocation, tables, plans, error);

    for (guint i = 0; ok && i < tables->len; i++) {
        ok = check_known(plans, &g_array_index(tables, TableName, i), invocation->arguments[i], error);
    }
    for (guint i = 0; ok && i < plans->len; i++) {
        Unprepare *plan = plans->pdata[i];
        ok = (invocation->dry_run ? print_plan : run_plan)(plan, error) ||
             error_prefix(error, "source %s: ", plan->restore.source);
        print_notes(&plan->restore);
    }
    for (guint i = 0; ok && tables->len == 0 && !invocation->dry_run && i < plans->len; i++) {
        ok = warn_of_unused_slots(plans->pdata[i], error);
    }
    return ok;
}
