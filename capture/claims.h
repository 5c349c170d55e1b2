/* Remembers which entry of the file has guarded each relation, so that one which is renamed, moved or detached does not
 * shed its rule or its withheld columns by falling under a wildcard. */
#pragma once

#include "postgres/catalog.h"

bool claims_entry_guards(const Pb__TableSpec *entry);

/* From GUINT_TO_POINTER() of an OID to the plan's Pb__Claim. `plan` may be NULL. */
GHashTable *claims_by_oid(const Pb__Plan *plan);
/* Borrows the claims of both. Where they have one for the same relation, that of `plan`, which may be NULL, counts. */
GPtrArray *claims_unite(const Pb__Plan *stored, const Pb__Plan *plan);

/* The entry that has guarded the table, if that is now under a wildcard which must not take it; else NULL. */
const Pb__TableSpec *claims_find_escape(GHashTable *claims, const Pb__Spec *spec, const CatalogTable *table);

/* Adds those of a table and its partitions, if its entry guards anything. */
void claims_add(Pb__Plan *plan, const CatalogTable *table);
/* Last: adds those of `previous` that the plan lacks, while their relations exist and no table of the plan is one. */
MUST_CHECK bool claims_carry(Pb__Plan *plan, const Pb__Plan *previous, Database *database, GError **error);
