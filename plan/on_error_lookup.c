#include "plan/on_error_lookup.h"

#include "base/sqlstate.h"
#include "plan/table.h"
#include "proto/message.h"

Pb__Policies *policies_new(const GPtrArray *own)
{
    Pb__Policies *policies = MESSAGE_NEW(policies);

    for (guint i = 0; i < own->len; i++) {
        MESSAGE_APPEND(policies, own, (Pb__Policy *)message_copy(own->pdata[i]));
    }
    return policies;
}

void policies_add_table(Pb__Policies *policies, const char *source, const ConfigTable *table)
{
    Pb__TablePolicies *entry = MESSAGE_NEW(table_policies);

    entry->source = g_strdup(source);
    entry->schema = g_strdup(table->spec.schema);
    entry->name = g_strdup(table->spec.name);
    for (guint i = 0; i < table->on_error->len; i++) {
        MESSAGE_APPEND(entry, policies, (Pb__Policy *)message_copy(table->on_error->pdata[i]));
    }
    MESSAGE_APPEND(policies, tables, entry);
}

static void describe_tables(const ConfigSource *source, Pb__Policies *policies)
{
    g_autoptr(GHashTable) wildcards = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < source->tables->len; i++) {
        const ConfigTable *table = source->tables->pdata[i];
        if (table->spec.name[0] == '\0' && table->on_error->len > 0) {
            g_hash_table_add(wildcards, table->spec.schema);
        }
    }
    for (guint i = 0; i < source->tables->len; i++) {
        const ConfigTable *table = source->tables->pdata[i];
        if (!table->spec.skip && (table->on_error->len > 0 || g_hash_table_contains(wildcards, table->spec.schema))) {
            policies_add_table(policies, source->name, table);
        }
    }
}

Pb__Policies *policies_from_config(const Config *config, const ConfigSpoke *spoke)
{
    Pb__Policies *policies = policies_new(spoke->on_error);

    for (guint i = 0; i < config->sources->len; i++) {
        describe_tables(config->sources->pdata[i], policies);
    }
    return policies;
}

static const Pb__TablePolicies *find_entry(const Pb__Policies *policies, const char *source, const Pb__Table *table)
{
    const Pb__Alias name = table_source(table);
    const Pb__TablePolicies *found = NULL;

    for (size_t i = 0; i < policies->n_tables; i++) {
        const Pb__TablePolicies *entry = policies->tables[i];
        if (strcmp(entry->source, source) == 0 && strcmp(entry->schema, name.schema) == 0 &&
            (strcmp(entry->name, name.name) == 0 || (entry->name[0] == '\0' && found == NULL))) {
            found = entry;
        }
    }
    return found;
}

static const Pb__Policy *find_policy(Pb__Policy *const *policies, size_t count, const char *sqlstate)
{
    const bool is_in_data = sqlstate_classify(sqlstate) == ERROR_CONFLICT;
    const Pb__Policy *found = NULL;

    for (size_t i = 0; i < count; i++) {
        const char *prefix = policies[i]->sqlstate;
        if (g_str_has_prefix(sqlstate, prefix) && (prefix[0] != '\0' || is_in_data) &&
            (found == NULL || strlen(prefix) > strlen(found->sqlstate))) {
            found = policies[i];
        }
    }
    return found;
}

Pb__ErrorAction policies_action(const Pb__Policies *policies, const char *source, const Pb__Table *table,
                                const char *sqlstate)
{
    const Pb__TablePolicies *entry = find_entry(policies, source, table);
    const Pb__Policy *found = entry != NULL ? find_policy(entry->policies, entry->n_policies, sqlstate) : NULL;

    found = found != NULL ? found : find_policy(policies->own, policies->n_own, sqlstate);
    return found != NULL ? found->action : PB__ERROR_ACTION__STOP;
}

bool policies_exist_for(const Pb__Policies *policies, const char *source, const Pb__Table *table)
{
    const Pb__TablePolicies *entry = find_entry(policies, source, table);

    return policies->n_own > 0 || (entry != NULL && entry->n_policies > 0);
}
