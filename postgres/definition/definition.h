/* Reads what a spoke needs to create a table: its columns, keys and indexes, and the types, collations and extensions
 * that those need. */
#pragma once

#include "postgres/catalog/description.h"
#include "proto/definition.pb-c.h"
#include "proto/plan.pb-c.h"

/* For a source's table. Leaves out the excluded columns, their indexes and their needs. Waits if the table is locked
 * against reading. */
Pb__TableDefinition *definition_read(Database *database, const Pb__Table *table, GError **error);
/* For a target's table: the same without sequences and row security. */
Pb__TableDefinition *definition_read_own(Database *database, const Pb__Table *table, GError **error);
/* The same, and also without indexes. */
Pb__TableDefinition *definition_read_columns(Database *database, const Pb__Table *table, GError **error);

/* Reads the parts of a description that definition_from() needs. Waits if the table is locked against reading. */
MUST_CHECK bool definition_read_description(Database *database, uint32_t oid, Description *description, GError **error);
/* Builds a definition without needs, locale and values of sequences. No I/O. */
Pb__TableDefinition *definition_from(const Pb__Table *table, const Description *description);
