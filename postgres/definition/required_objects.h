/* Reads a definition's *needs*: the types, collations, extensions and routines that it uses and that are not built in.
 * Each comes after those that it needs itself. */
#pragma once

#include "postgres/definition/column_definitions.h"

/* Adds the needs of the table `label` to its definition, and to `requirements`. Ignores the columns and indexes in the
 * array parameters `skipped_columns` and `skipped_indexes`. */
MUST_CHECK bool required_objects_read(Database *database, const char *label, const char *skipped_columns,
                                      const char *skipped_indexes, Pb__TableDefinition *definition,
                                      Requirements *requirements, GError **error);
/* Sets each column's base type, which is its type with all domains replaced by their bases. No I/O. */
void required_objects_find_base_types(const Pb__TableDefinition *definition, Pb__ColumnDefinition **columns,
                                      size_t count);

/* These return a definition that has only needs, to compare with those of another database. */

/* The needs of the table `label`. */
Pb__TableDefinition *definition_read_needs(Database *database, const char *label, GError **error);
/* The types in the array parameter `oids`, and their own needs. */
Pb__TableDefinition *definition_read_types(Database *database, const char *oids, GError **error);
/* The objects that have the names of `wanted`'s needs, and their own needs. */
Pb__TableDefinition *definition_read_same_names(Database *database, const Pb__TableDefinition *wanted, GError **error);
