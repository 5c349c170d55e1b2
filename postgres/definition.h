/* Reads what a spoke needs to create a table: its columns, keys and indexes, and the types, collations and extensions
 * that those need. */
#pragma once

#include "postgres/database.h"
#include "proto/definition.pb-c.h"
#include "proto/plan.pb-c.h"

/* Leaves out the withheld columns, their indexes and their needs. Waits for a lock that keeps the table from being
 * read. */
Pb__TableDefinition *definition_read(Database *database, const Pb__Table *table, GError **error);
/* The same without the sequences, for a target's table. */
Pb__TableDefinition *definition_read_own(Database *database, const Pb__Table *table, GError **error);
/* And without the indexes too. */
Pb__TableDefinition *definition_read_columns(Database *database, const Pb__Table *table, GError **error);

/* These give a definition that has only needs, to compare with another database's. */

/* The needs of the table `label`. */
Pb__TableDefinition *definition_read_needs(Database *database, const char *label, GError **error);
/* The types in the array parameter `oids`, and their own needs. */
Pb__TableDefinition *definition_read_types(Database *database, const char *oids, GError **error);
/* The objects that have the names of `wanted`'s needs, and their own needs. */
Pb__TableDefinition *definition_read_namesakes(Database *database, const Pb__TableDefinition *wanted, GError **error);

/* These do no I/O. */

/* What column_definitions.sql, index_definitions.sql and sequences.sql give for one table. */
typedef struct {
    const PGresult *columns;
    const PGresult *indexes;
    const PGresult *sequences;
} DefinitionAnswers;

/* It has no needs, no locale and no values of sequences. */
Pb__TableDefinition *definition_from(const Pb__Table *table, const DefinitionAnswers *answers);

/* The definition's need that has the name of another database's `wanted`, or NULL. */
const Pb__Need *definition_find_namesake(const Pb__TableDefinition *definition, const Pb__Need *wanted);
/* Has `definition` name the members of extensions in the schemas where `own` has those. */
void definition_follow_extensions(Pb__TableDefinition *definition, const Pb__TableDefinition *own);

static inline bool need_is_type(const Pb__Need *need)
{
    return need->kind != PB__NEED__KIND__COLLATION && need->kind != PB__NEED__KIND__EXTENSION &&
           need->kind != PB__NEED__KIND__ROUTINE;
}
