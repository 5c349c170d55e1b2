/* Compiles the rules of a plan. No I/O. */
#pragma once

#include "routing/compile/compiled_rule.h"

/* The key under which a constant is looked up. */
char *constant_key(const char *type, const char *spelling);
/* From constant_key() to the canonical text, which it borrows from the plan. `plan` may be NULL. */
GHashTable *plan_constants(const Pb__Plan *plan);

/* A table's rule under a plan, of which only the spokes and its givers count. All borrowed. */
typedef struct {
    const Pb__Plan *plan;
    GHashTable *constants; /* needed only to compile it */
    const Pb__Table *table;
} TableRule;

CompiledRule *table_rule_compile(const TableRule *table_rule, GError **error);
/* As rule_hashes(), for each spoke, with those of the table's givers. */
uint64_t *table_rule_hashes(const TableRule *table_rule);
