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

static bool plan_sources(const Invocation *invocation, const GArray *tables, Latch *latch, GPtrArray *plans,
                         GError **error)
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
        Unprepare *plan = unprepare_plan(source, dsn, tables->len > 0 ? tables : NULL, latch, error);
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

static void print_notes(const GPtrArray *notes)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < notes->len; i++) {
        if (notes->pdata[i] != NULL) {
            text_append_line(text, "%s", (const char *)notes->pdata[i]);
        }
    }
    (void)fputs(text->str, stderr);
}

/* A slot is left behind if its source was renamed in the configuration, or its dsn now names another database. */
static bool warn_of_unused_slots(const Unprepare *plan, GError **error)
{
    g_autoptr(PGresult) warnings = unprepare_find_strays(plan, error);
    g_autoptr(GString) text = g_string_new(NULL);

    for (int row = 0; row < PQntuples(warnings); row++) {
        text_append_line(text, "warning: %s", PQgetvalue(warnings, row, 0));
    }
    if (text->len > 0) {
        (void)fprintf(
            stderr,
            "%shint: if it is no longer needed, unprepare with a configuration that has that source's name and dsn\n",
            text->str);
    }
    return warnings != NULL;
}

static bool run_plan(Unprepare *plan, bool is_dry_run, GError **error)
{
    g_autoptr(GString) script = is_dry_run ? g_string_new(NULL) : NULL;

    if (!unprepare_run(plan, script, error)) {
        return false;
    }
    if (is_dry_run) {
        const char *remark = plan->is_whole ? ": stop its capture first" : "";
        printf("-- source %s%s\n%s", plan->source, unprepare_has_work(plan) ? remark : " has nothing to unprepare",
               script->str);
    } else if (!unprepare_has_work(plan)) {
        printf("source %s has nothing to unprepare\n", plan->source);
    } else if (plan->is_whole) {
        printf("source %s is unprepared; the spokes keep their rows\n", plan->source);
    } else {
        for (guint i = 0; i < plan->labels->len; i++) {
            g_autofree char *label = text_printable(plan->labels->pdata[i], strlen(plan->labels->pdata[i]));
            printf("%s of source %s is unprepared\n", label, plan->source);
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
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(GPtrArray) plans = g_ptr_array_new_with_free_func((GDestroyNotify)unprepare_free);
    const char *named = invocation->source_name;
    bool ok = config_check_has_sources(invocation->config, error) &&
              (named == NULL || config_source(invocation->config, named, error) != NULL) &&
              parse_tables(invocation, tables, error) && plan_sources(invocation, tables, latch, plans, error);

    for (guint i = 0; ok && i < tables->len; i++) {
        ok = check_known(plans, &g_array_index(tables, TableName, i), invocation->arguments[i], error);
    }
    for (guint i = 0; ok && i < plans->len; i++) {
        Unprepare *plan = plans->pdata[i];
        ok = run_plan(plan, invocation->dry_run, error) || error_prefix(error, "source %s: ", plan->source);
        print_notes(plan->notes);
    }
    for (guint i = 0; ok && tables->len == 0 && !invocation->dry_run && i < plans->len; i++) {
        ok = warn_of_unused_slots(plans->pdata[i], error);
    }
    return ok;
}
