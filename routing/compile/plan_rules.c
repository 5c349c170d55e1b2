#include "routing/compile/plan_rules.h"

#include "plan/table_links.h"

#include <xxhash.h>

char *constant_key(const char *type, const char *spelling)
{
    return g_strdup_printf("%zu:%s%s", strlen(type), type, spelling);
}

GHashTable *plan_constants(const Pb__Plan *plan)
{
    GHashTable *constants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t i = 0; plan != NULL && i < plan->n_constants; i++) {
        const Pb__Constant *constant = plan->constants[i];
        g_hash_table_insert(constants, constant_key(constant->type, constant->spelling), constant->canonical);
    }
    return constants;
}

static const char *look_up_constant(void *constants, const char *type, const char *spelling, GError **error)
{
    g_autofree char *key = constant_key(type, spelling);
    const char *canonical = g_hash_table_lookup(constants, key);

    if (canonical == NULL) {
        error_set(error, ERROR_CORRUPT, "the cut lacks a constant of type %s", type);
    }
    return canonical;
}

CompiledRule *table_rule_compile(const TableRule *table_rule, GError **error)
{
    CompiledRule *rule = rule_compile(table_rule->table, table_rule->plan->spokes, table_rule->plan->n_spokes,
                                      &(ConstantReader){look_up_constant, table_rule->constants}, error);

    if (rule == NULL) {
        error_prefix(error, "rule of %s: ", table_rule->table->label);
    }
    return rule;
}

uint64_t *table_rule_hashes(const TableRule *table_rule)
{
    uint64_t *hashes = g_new(uint64_t, table_rule->plan->n_spokes + 1);

    rule_hashes(table_rule->table->routing->where, table_rule->table->routing->otherwise, table_rule->plan->spokes,
                table_rule->plan->n_spokes, hashes);
    for (size_t i = 0; i < table_rule->table->routing->n_links; i++) {
        const int64_t anchor =
            plan_find_anchor(table_rule->plan, table_rule->table, table_rule->table->routing->links[i]);
        g_autofree uint64_t *given =
            anchor >= 0 ? table_rule_hashes(&(TableRule){table_rule->plan, NULL, table_rule->plan->tables[anchor]})
                        : NULL;

        for (size_t spoke = 0; given != NULL && spoke < table_rule->plan->n_spokes; spoke++) {
            hashes[spoke] = XXH64(&(uint64_t){GUINT64_TO_BE(given[spoke])}, sizeof(uint64_t), hashes[spoke]);
        }
    }
    return hashes;
}
