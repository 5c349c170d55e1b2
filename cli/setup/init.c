#include "base/files.h"
#include "base/text.h"
#include "cli/common/command.h"
#include "cli/setup/init_template.h"
#include "config/read/config_file.h"

#include <stdio.h>
#include <sys/stat.h>

#define DEFAULT_SOURCE "hq"

static bool check_usage(const Invocation *invocation, const char *name, GError **error)
{
    struct stat status;

    if (invocation->source == NULL || invocation->source[strspn(invocation->source, " \t\n")] == '\0') {
        error_set(error, ERROR_CONFIG, "init needs --source, the DSN of the source database");
        return error_hint(error, "add --source 'host=HOST dbname=NAME user=USER'");
    }
    if (lstat(invocation->config_path, &status) == 0) {
        error_set(error, ERROR_CONFIG, "%s already exists, and init does not overwrite it", invocation->config_path);
        return error_hint(error, "name another file with -c FILE");
    }
    g_autoptr(Config) config = config_without_file(NULL, error);
    return config != NULL && config_add_source(config, name, invocation->source, error);
}

/* The prefix of the variables that replace the source's passwords, such as HQ_. */
static char *variable_prefix(const char *name)
{
    g_autofree char *upper = g_ascii_strup(name, -1);

    return g_strconcat(g_ascii_isdigit(name[0]) ? "_" : "", g_strdelimit(upper, ".-", '_'), "_", NULL);
}

static void print_summary(const char *path, const TableList *list, const GPtrArray *variables)
{
    g_autoptr(GString) text = g_string_new(NULL);
    guint listed = 0;

    for (guint i = 0; i < list->resolved->tables->len; i++) {
        g_autofree char *problem = table_list_problem(list, i);
        listed += problem == NULL;
    }
    text_append_line(text, "wrote %s, with %u table%s", path, listed, listed == 1 ? "" : "s");
    if (listed < list->resolved->tables->len) {
        text_append_line(text, "left out %u more; comments in the configuration say why",
                         list->resolved->tables->len - listed);
    }
    for (guint i = 0; i < variables->len; i++) {
        const char *name = variables->pdata[i];
        text_append_line(text, "no password is stored: the configuration has ${%s} instead, so export %s", name, name);
    }
    if (variables->len == 0 && list->used_password) {
        text_append_line(text, "no password is stored: other commands must get it the same way as this one, "
                               "such as PGPASSWORD or ~/.pgpass");
    }
    printf("%snext: fill in the spokes and the rules, and run `trailhub check`\n", text->str);
}

bool command_init(const Invocation *invocation, GError **error)
{
    const char *name = invocation->argument_count > 0 ? invocation->arguments[0] : DEFAULT_SOURCE;

    if (!check_usage(invocation, name, error)) {
        return false;
    }
    g_autoptr(Dsn) dsn = dsn_from_text(invocation->source, "--source", error);
    if (dsn == NULL) {
        return false;
    }
    g_autoptr(TableList) list = table_list_read(dsn, error);
    if (list == NULL) {
        return !g_str_has_prefix((*error)->message, dsn->place) && error_prefix(error, "%s: ", dsn->place);
    }
    if (list->resolved->tables->len == 0) {
        error_set(error, ERROR_PROBLEM, "%s: the database has no tables", dsn->place);
        return error_hint(error, "name the application's database with dbname=NAME");
    }
    g_autofree char *prefix = variable_prefix(name);
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *safe_dsn = dsn_without_secrets(dsn, prefix, variables);
    g_autofree char *text = init_template_text(name, safe_dsn, list);

    if (!file_create(invocation->config_path, text, error)) {
        return false;
    }
    print_summary(invocation->config_path, list, variables);
    return true;
}
