#include "cli/common/command.h"
#include "cli/common/config_check.h"
#include "cli/inspect/explain_report.h"
#include "config/identifier.h"
#include "plan/spec.h"
#include "proto/message.h"

static void given_clear(void *data)
{
    g_free(((GivenValue *)data)->column);
}

/* The values are borrowed from the invocation. */
static GArray *read_values(const Invocation *invocation, GError **error)
{
    const char *null = invocation->null != NULL ? invocation->null : "NULL";
    g_autoptr(GArray) given = g_array_new(FALSE, FALSE, sizeof(GivenValue));

    g_array_set_clear_func(given, given_clear);
    for (char **word = invocation->arguments + 1; *word != NULL; word++) {
        const char *at = *word;
        g_autofree char *column = identifier_take(&at);
        if (column == NULL || *at != '=') {
            error_set(error, ERROR_CONFIG, "%s is not COLUMN=VALUE", *word);
            error_hint(error,
                       "write the column as in SQL and the value without quotes, as in country=France or country=%s",
                       null);
            return NULL;
        }
        const GivenValue value = {g_steal_pointer(&column), strcmp(at + 1, null) != 0 ? (char *)at + 1 : NULL};
        g_array_append_val(given, value);
    }
    return g_steal_pointer(&given);
}

/* Uses only the configuration, so a wildcard counts even if the source has no such table. */
static bool may_list(const ConfigSource *source, const TableName *name)
{
    for (guint i = 0; i < source->tables->len; i++) {
        const TableName *entry = &((const ConfigTable *)source->tables->pdata[i])->name;
        if (strcmp(entry->schema, name->schema) == 0 && (entry->name == NULL || strcmp(entry->name, name->name) == 0)) {
            return true;
        }
    }
    return false;
}

static const ConfigSource *choose_source(const Invocation *invocation, const TableName *name, GError **error)
{
    const Config *config = invocation->config;
    const ConfigSource *chosen = config->sources->pdata[0];
    unsigned count = 0;

    if (invocation->source_name != NULL) {
        return config_source(config, invocation->source_name, error);
    }
    for (guint i = 0; i < config->sources->len; i++) {
        if (may_list(config->sources->pdata[i], name)) {
            chosen = config->sources->pdata[i];
            count++;
        }
    }
    if (count == 1 || config->sources->len == 1) {
        return chosen;
    }
    error_set(error, ERROR_CONFIG, "%s an entry for %s", count == 0 ? "no source has" : "several sources have",
              invocation->arguments[0]);
    error_hint(error, "choose a source with --source");
    return NULL;
}

bool command_explain(const Invocation *invocation, GError **error)
{
    const Config *config = invocation->config;
    g_auto(TableName) name = {0};

    if (!config_check_has_sources(config, error) || !table_name_parse(invocation->arguments[0], &name, error)) {
        return false;
    }
    if (name.name == NULL) {
        return error_set(error, ERROR_CONFIG, "explain needs one table, not the wildcard %s", invocation->arguments[0]);
    }
    g_autoptr(GArray) given = read_values(invocation, error);
    const ConfigSource *source = given != NULL ? choose_source(invocation, &name, error) : NULL;
    g_autoptr(Dsn) dsn = source != NULL ? dsn_resolve(config, &source->dsn, error) : NULL;
    if (dsn == NULL) {
        return false;
    }
    g_autoptr(Pb__Spec) spec = spec_from_config(config, source);
    g_autoptr(Explanation) explanation = explanation_make(dsn, spec, &name, given, error);
    if (explanation == NULL) {
        return false;
    }
    g_autoptr(json_t) report = explain_json(explanation, source->name);
    report_print(report, invocation->json, explain_append_text);
    return true;
}
