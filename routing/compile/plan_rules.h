/* Compiles the rules of a plan. No I/O. */
#pragma once

#include "routing/compile/compiled_rule.h"

/* The key of a constant in the table of plan_constants(). */
char *constant_key(const char *type, const char *spelling);
/* A table from constant_key() to the constant's canonical text, which is borrowed from the plan. `plan` may be NULL. */
GHashTable *plan_constants(const Pb__Plan *plan);

/* A table's rule. Of the plan, only the spokes and the table's anchors are used. Everything is borrowed. */
typedef struct {
    const Pb__Plan *plan;
    GHashTable *constants; /* needed only to compile it */
    const Pb__Table *table;
} TableRule;

CompiledRule *table_rule_compile(const TableRule *table_rule, GError **error);
/* An array with a hash for each spoke: that of rule_hashes(), combined with the hashes of the table's anchors. */
uint64_t *table_rule_hashes(const TableRule *table_rule);
