/* A filter guard remembers which entry of the configuration has filtered a table or a partition. If DDL renames, moves
 * or detaches it, it may fall under another entry. The guard keeps it from losing its rule or its excluded columns that
 * way. */
#pragma once

#include "capture/plan/column_filter.h"
#include "postgres/catalog/catalog.h"

/* Whether the entry's tables need guards. */
bool filter_guard_entry_guards(const Pb__TableSpec *entry);
/* Whether any entry excludes columns or has a map. */
bool filter_guard_spec_has_columns(const Pb__Spec *spec);

/* From GUINT_TO_POINTER() of an OID to the plan's last Pb__FilterGuard for it. `plan` may be NULL. */
GHashTable *filter_guard_by_oid(const Pb__Plan *plan);

/* NULL if the configuration no longer has the guard's entry. */
const Pb__TableSpec *filter_guard_entry(const Pb__Spec *spec, const Pb__FilterGuard *guard);
/* Whether the table has come under a wildcard that may send more of it than the guard's entry did. */
bool filter_guard_forbids_wildcard(const Pb__FilterGuard *guard, const Pb__Spec *spec, const CatalogTable *table);
/* The columns that are remembered for the table and its leaves. `before` is the table in the last plan, or NULL. */
Pb__FilterGuard *filter_guard_recall(GHashTable *filter_guards, const Pb__Spec *spec, const CatalogTable *table,
                                     const Pb__Table *before);

/* Adds a guard without columns, for the entry of that schema and name. */
Pb__FilterGuard *filter_guard_add_bare(Pb__Plan *plan, uint32_t oid, const char *schema, const char *name);
/* Adds the guards of a table and its leaves, if it needs any. */
void filter_guard_add(Pb__Plan *plan, const CatalogTable *described);
/* Call it last. Keeps the guards of `previous` for relations that still exist, but are not in the plan. */
MUST_CHECK bool filter_guard_carry(Pb__Plan *plan, const Pb__Plan *previous, Database *database, GError **error);
