/* Holds the file's tables and rules against the source: what they come to, and what is wrong with each. Read-only. */
#pragma once

#include "base/findings.h"
#include "postgres/catalog/catalog.h"
#include "postgres/catalog/foreign_keys.h"
#include "routing/compile/plan_rules.h"

typedef struct {
    GPtrArray *tables;     /* of CatalogTable: those to replicate, and entries that name nothing */
    GPtrArray *faults;     /* for each, the findings that say why `prepare` cannot make it fit */
    Pb__Plan *plan;        /* with the spokes and the constants, and no tables yet */
    GHashTable *constants; /* the plan's, as plan_constants() has them */
    Pb__Plan whole;        /* its spokes and all the tables, borrowed */
    GArray *foreign_keys;  /* as from foreign_keys_read(); for capture, NULL unless a table needs them */
    GPtrArray *held_back;  /* a warning for each table that its wildcard must not take */
} ResolvedTables;

typedef struct {
    Database *catalog;
    Database *constants; /* may be the same, but must not be in a transaction: a bad constant would end it */
    const Pb__Spec *spec;
    const char *publication;
    const Pb__Plan *previous; /* whose constants need not be read again; may be NULL */
    CatalogUse use;
} ResolverInput;

ResolvedTables *tables_resolve(const ResolverInput *input, GError **error);
void resolved_tables_free(ResolvedTables *resolved);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResolvedTables, resolved_tables_free)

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

/* Compiles the rule of one of its tables that has no fault, without asking the source again. */
CompiledRule *resolved_compile(const ResolvedTables *resolved, const Pb__Table *table, GError **error);

/* The text that the source logs for `spelling` read as `type`. Fails with ERROR_CONFIG if it refuses that. */
char *resolver_canonical(Database *database, const char *type, const char *spelling, GError **error);

/* What needs no source: adds a finding for each rule that does not parse, or lacks a var. */
void resolver_check_rules(const Pb__Spec *spec, GPtrArray *findings);
