/* Remembers which entry of the file has guarded each relation, so that one which is renamed, moved or detached does not
 * shed its rule or its withheld columns by falling under another entry. */
#pragma once

#include "postgres/catalog/catalog.h"

bool filter_guard_entry_guards(const Pb__TableSpec *entry);
/* Whether any entry withholds columns or has a map. */
bool filter_guard_guard_columns(const Pb__Spec *spec);

/* From GUINT_TO_POINTER() of an OID to the plan's Pb__FilterGuard. `plan` may be NULL. */
GHashTable *filter_guard_by_oid(const Pb__Plan *plan);
/* Borrows the claims of both. Where they have one for the same relation, that of `plan`, which may be NULL, counts. */
GPtrArray *filter_guard_unite(const Pb__Plan *stored, const Pb__Plan *plan);

/* NULL if the file no longer has it. */
const Pb__TableSpec *filter_guard_entry(const Pb__Spec *spec, const Pb__FilterGuard *claim);
/* Whether the claim's table has come under a wildcard that may send more of it than the claim's entry did. */
bool filter_guard_forbid_wildcard(const Pb__FilterGuard *claim, const Pb__Spec *spec, const CatalogTable *table);
/* A memory for column_filter_decide(), of the table and its leaves. `before` is the table in the last plan, or NULL. */
Pb__Table *filter_guard_recall(GHashTable *filter_guards, const Pb__Spec *spec, const CatalogTable *table,
                               const Pb__Table *before);

/* Adds one without columns, under the entry of that schema and name, and returns it. */
Pb__FilterGuard *filter_guard_add_bare(Pb__Plan *plan, uint32_t oid, const char *schema, const char *name);
/* Adds those of a table and its partitions, if anything of it is guarded. */
void filter_guard_add(Pb__Plan *plan, const CatalogTable *described);
/* Last: adds those of `previous` that the plan lacks, while their relations exist and the plan has no such table or
 * leaf. */
MUST_CHECK bool filter_guard_carry(Pb__Plan *plan, const Pb__Plan *previous, Database *database, GError **error);
