#include "capture/prepare/unprepare.h"
#include "base/text.h"
#include "cli/common/command.h"
#include "cli/common/config_check.h"

#include <stdio.h>

static void clear_name(void *name)
{
    table_name_clear(name);
}

static bool parse_tables(const Invocation *invocation, GArray *tables, GError **error)
{
    g_array_set_clear_func(tables, clear_name);
    for (size_t i = 0; i < invocation->argument_count; i++) {
        TableName name = {0};
        if (!table_name_parse(invocation->arguments[i], &name, error)) {
            return error_hint(error, "a source is named by --source");
        }
        g_array_append_val(tables, name);
    }
    return true;
}

static bool name_source(const char *source, GError **error)
{
    return error_prefix(error, "source %s: ", source);
}

static bool plan_sources(const Invocation *invocation, const GArray *tables, GPtrArray *withdrawals, GError **error)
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
        Unprepare *withdrawal = unprepare_plan(source, dsn, tables->len > 0 ? tables : NULL, error);
        if (withdrawal == NULL) {
            return name_source(source->name, error);
        }
        g_ptr_array_add(withdrawals, withdrawal);
        if (!invocation->dry_run && !unprepare_check(withdrawal, error)) {
            return name_source(source->name, error);
        }
    }
    return true;
}

static bool check_known(const GPtrArray *withdrawals, const TableName *table, const char *spelling, GError **error)
{
    bool is_known = false;

    for (guint i = 0; !is_known && i < withdrawals->len; i++) {
        if (!unprepare_knows(withdrawals->pdata[i], table, &is_known, error)) {
            return false;
        }
    }
    if (!is_known) {
        error_set(error, ERROR_CONFIG, "there is no table %s to unprepare", spelling);
        return error_hint(error, "names are spelled as in SQL; a table that was dropped needs nothing more");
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

static bool show(Unprepare *withdrawal, GError **error)
{
    g_autofree char *script = unprepare_script(withdrawal, error);
    const char *remark = withdrawal->is_whole ? ": stop its capture first" : "";

    if (script != NULL) {
        printf("-- source %s%s\n%s", withdrawal->restore.source,
               unprepare_has_work(withdrawal) ? remark : " has nothing to unprepare", script);
    }
    return script != NULL;
}

/* The source may have been renamed in the file, or its dsn may name another database. */
static bool warn_of_strays(const Unprepare *withdrawal, GError **error)
{
    g_autoptr(GPtrArray) skipped_tables = unprepare_find_strays(withdrawal, error);
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; skipped_tables != NULL && i < skipped_tables->len; i++) {
        text_append_line(text, "warning: %s", (const char *)skipped_tables->pdata[i]);
    }
    if (text->len > 0) {
        (void)fprintf(
            stderr, "%shint: if nobody is to read it, unprepare with a file that has that source's name and database\n",
            text->str);
    }
    return skipped_tables != NULL;
}

static bool carry_out(Unprepare *withdrawal, GError **error)
{
    const IdentityRestore *restore = &withdrawal->restore;

    if (!unprepare_run(withdrawal, error)) {
        return false;
    }
    if (!unprepare_has_work(withdrawal)) {
        printf("source %s has nothing to unprepare\n", restore->source);
    } else if (withdrawal->is_whole) {
        printf("source %s is unprepared; the spokes keep their rows\n", restore->source);
    } else {
        for (guint i = 0; i < restore->labels->len; i++) {
            g_autofree char *label = text_printable(restore->labels->pdata[i], strlen(restore->labels->pdata[i]));
            printf("%s of source %s is unprepared\n", label, restore->source);
        }
        puts("the spokes keep their rows; `status` and `wait` fail for a table that is still in the hub's file");
    }
    return true;
}

/* All is checked before anything is changed. */
bool command_unprepare(const Invocation *invocation, GError **error)
{
    g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(TableName));
    g_autoptr(GPtrArray) withdrawals = g_ptr_array_new_with_free_func((GDestroyNotify)unprepare_free);
    const char *named = invocation->source_name;
    bool sound = config_check_has_sources(invocation->config, error) &&
                 (named == NULL || config_source(invocation->config, named, error) != NULL) &&
                 parse_tables(invocation, tables, error) && plan_sources(invocation, tables, withdrawals, error);

    for (guint i = 0; sound && i < tables->len; i++) {
        sound = check_known(withdrawals, &g_array_index(tables, TableName, i), invocation->arguments[i], error);
    }
    for (guint i = 0; sound && i < withdrawals->len; i++) {
        Unprepare *withdrawal = withdrawals->pdata[i];
        sound = (invocation->dry_run ? show : carry_out)(withdrawal, error) ||
                name_source(withdrawal->restore.source, error);
        print_notes(&withdrawal->restore);
    }
    for (guint i = 0; sound && tables->len == 0 && !invocation->dry_run && i < withdrawals->len; i++) {
        sound = warn_of_strays(withdrawals->pdata[i], error);
    }
    return sound;
}
