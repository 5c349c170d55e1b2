/* Checks that the leaves of a table can be replicated. No I/O. */
#pragma once

#include "base/findings.h"
#include "postgres/catalog/catalog.h"

/* Fails with ERROR_CONFIG. `owners` maps the OID of each partition that has been checked to its Pb__Table. */
MUST_CHECK bool leaf_check_kinds(const CatalogTable *table, GHashTable *owners, GError **error);
/* Adds a fault if a leaf needs REPLICA IDENTITY FULL, and PostgreSQL would then refuse its updates. */
void leaf_check_identities(const CatalogTable *table, GPtrArray *faults);
