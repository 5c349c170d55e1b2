/* Reads a definition's needs: the types, collations, extensions and routines that not every database has, each after
 * those that it needs itself. */
#pragma once

#include "postgres/definition/column_definitions.h"

/* Adds those of the table `label` to its definition, and to `dependence`. The names in the array parameters
 * `lost_columns` and `lost_indexes` do not count. */
MUST_CHECK bool required_objects_read(Database *database, const char *label, const char *lost_columns,
                                      const char *lost_indexes, Pb__TableDefinition *definition,
                                      Requirements *requirements, GError **error);
/* Sets each column's base type: its type, with the domains that the definition needs replaced by their bases. No I/O.
 */
void required_objects_find_base_types(const Pb__TableDefinition *definition, Pb__ColumnDefinition **columns,
                                      size_t count);

/* These give a definition that has only needs, to compare with another database's. */

/* The needs of the table `label`. */
Pb__TableDefinition *definition_read_needs(Database *database, const char *label, GError **error);
/* The types in the array parameter `oids`, and their own needs. */
Pb__TableDefinition *definition_read_types(Database *database, const char *oids, GError **error);
/* The objects that have the names of `wanted`'s needs, and their own needs. */
Pb__TableDefinition *definition_read_same_names(Database *database, const Pb__TableDefinition *wanted, GError **error);
