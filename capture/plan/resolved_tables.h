/* The tables that the configuration names on a source, and what is wrong with each. table_resolver.h finds them. */
#pragma once

#include "base/findings.h"
#include "postgres/catalog/catalog.h"
#include "postgres/catalog/foreign_keys.h"
#include "routing/compile/plan_rules.h"

typedef struct {
    Database *catalog;
    Database *constants; /* may be `catalog`, but must not be in a transaction, which a bad constant would end */
    const Pb__Spec *spec;
    const char *publication;
    const Pb__Plan *previous; /* the last plan, or NULL */
    CatalogUse use;
} ResolverInput;

typedef struct {
    GPtrArray *tables;     /* of CatalogTable: those to replicate, and entries that name nothing */
    GPtrArray *faults;     /* for each table, the findings that `prepare` cannot fix */
    Pb__Plan *plan;        /* with the spokes and the constants, but no tables yet */
    GHashTable *constants; /* the plan's, as plan_constants() has them */
    Pb__Plan whole;        /* borrows the spokes and all the tables */
    GArray *foreign_keys;  /* as from foreign_keys_read(); for capture, NULL unless a table needs them */
    GPtrArray *warnings;   /* of tables that their wildcards must not take, and of those that are awaited */
} ResolvedTables;

static inline CatalogTable *resolved_table(const ResolvedTables *resolved, guint index)
{
    return resolved->tables->pdata[index];
}

static inline GPtrArray *resolved_faults(const ResolvedTables *resolved, guint index)
{
    return resolved->faults->pdata[index];
}

static inline TableRule resolved_ruling(const ResolvedTables *resolved, const Pb__Table *table)
{
    return (TableRule){&resolved->whole, resolved->constants, table};
}

/* Compiles the rule of a table that has no fault. No I/O. */
static inline CompiledRule *resolved_compile(const ResolvedTables *resolved, const Pb__Table *table, GError **error)
{
    return table_rule_compile(&(TableRule){&resolved->whole, resolved->constants, table}, error);
}
