/* Reads what a spoke needs to create a table: its columns, keys and indexes, and the types, collations and extensions
 * that those need. */
#pragma once

#include "postgres/catalog/description.h"
#include "proto/definition.pb-c.h"
#include "proto/plan.pb-c.h"

/* Leaves out the withheld columns, their indexes and their needs. Waits for a lock that keeps the table from being
 * read. */
Pb__TableDefinition *definition_read(Database *database, const Pb__Table *table, GError **error);
/* The same without the sequences and the row security, for a target's table. */
Pb__TableDefinition *definition_read_own(Database *database, const Pb__Table *table, GError **error);
/* And without the indexes too. */
Pb__TableDefinition *definition_read_columns(Database *database, const Pb__Table *table, GError **error);

/* It has no needs, no locale and no values of sequences. No I/O. */
Pb__TableDefinition *definition_from(const Pb__Table *table, const Description *description);
