#include "hub/commands/verify_result.h"

Pb__Load *verify_result_load(const char *spoke, const Pb__Plan *plan, TableRange range)
{
    Pb__Load *load = MESSAGE_NEW(load);

    load->spoke = g_strdup(spoke);
    for (size_t i = range.first; i < range.end; i++) {
        if (plan->tables[i]->problem[0] == '\0') {
            MESSAGE_APPEND(load, tables, g_strdup(plan->tables[i]->label));
        }
    }
    if (load->n_tables == 0) {
        g_clear_pointer(&load, message_free);
    }
    return load;
}

static Pb__Spoke *describe_spoke(const char *name, const Pb__Plan *plan)
{
    for (size_t i = 0; plan != NULL && i < plan->n_spokes; i++) {
        if (strcmp(plan->spokes[i]->name, name) == 0) {
            return message_copy(plan->spokes[i]);
        }
    }
    Pb__Spoke *spoke = MESSAGE_NEW(spoke);
    spoke->name = g_strdup(name);
    return spoke;
}

void verify_result_complete(Pb__Comparison *comparison, const char *source, const char *spoke, const Pb__Plan *plan,
                            TableRange range)
{
    g_autoptr(GHashTable) answered = g_hash_table_new(g_str_hash, g_str_equal);

    message_take_text(&comparison->source, g_strdup(source));
    message_free(comparison->spoke);
    comparison->spoke = describe_spoke(spoke, plan);
    for (size_t i = 0; i < comparison->n_tables; i++) {
        g_hash_table_insert(answered, comparison->tables[i]->table, comparison->tables[i]);
    }
    for (size_t i = range.first; comparison->problem[0] == '\0' && i < range.end; i++) {
        const Pb__Table *table = plan->tables[i];
        Pb__TableComparison *found = g_hash_table_lookup(answered, table->label);
        if (found == NULL) {
            found = MESSAGE_NEW(table_comparison);
            found->table = g_strdup(table->label);
            found->problem = g_strdup(table->problem[0] != '\0' ? table->problem : "it has changed on the source");
            MESSAGE_APPEND(comparison, tables, found);
        }
        message_take_text(&found->rule, g_strdup(table->routing->where));
        message_take_text(&found->otherwise, g_strdup(table->routing->otherwise));
    }
}
