#include "hub/commands/named_tables.h"

bool named_tables_can_check(const HubState *hub)
{
    bool are_known = true;

    for (size_t i = 0; i < hub->source_count; i++) {
        are_known = are_known && hub->sources[i]->routing.cut != NULL;
    }
    return are_known;
}

static bool is_name_of(const Pb__TableName *name, const Pb__Table *table)
{
    return strcmp(table->schema, name->schema) == 0 && strcmp(table->name, name->name) == 0;
}

static bool is_replicated(const HubState *hub, const Pb__TableName *name)
{
    for (size_t i = 0; i < hub->source_count; i++) {
        const Pb__Plan *plan = hub->sources[i]->routing.cut->plan;

        for (size_t k = 0; k < plan->n_tables; k++) {
            if (is_name_of(name, plan->tables[k])) {
                return true;
            }
        }
    }
    return false;
}

bool named_tables_check(const HubState *hub, Pb__TableName *const *names, size_t count, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        if (!is_replicated(hub, names[i])) {
            error_set(error, ERROR_CONFIG, "the table %s.%s is not replicated", names[i]->schema, names[i]->name);
            return error_hint(error, "name tables as the configuration does, or name none for all tables");
        }
    }
    return true;
}

bool named_tables_include(Pb__TableName *const *names, size_t count, const Pb__Table *table)
{
    for (size_t i = 0; i < count; i++) {
        if (is_name_of(names[i], table)) {
            return true;
        }
    }
    return count == 0;
}

bool named_tables_include_any(Pb__TableName *const *names, size_t count, const Pb__Plan *plan, const GPtrArray *labels)
{
    bool includes = count == 0 && labels->len > 0;

    for (size_t i = 0; !includes && count > 0 && i < plan->n_tables; i++) {
        includes = named_tables_include(names, count, plan->tables[i]) &&
                   g_ptr_array_find_with_equal_func((GPtrArray *)labels, plan->tables[i]->label, g_str_equal, NULL);
    }
    return includes;
}
