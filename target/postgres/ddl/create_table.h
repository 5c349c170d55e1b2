/* Creates tables on the target, in the ledger's transaction, and records each object there. What they need must be
 * there first: see type_sync.h. */
#pragma once

#include "proto/definition.pb-c.h"
#include "target/postgres/session/pg_target.h"

#define PLACEHOLDER_KIND "row type" /* its kind among the created objects */

/* Fails with the statements, if the spoke halts on DDL. */
MUST_CHECK bool create_table_check_allowed(Target *target, const Pb__Table *table,
                                           const Pb__TableDefinition *definition, GError **error);
/* The table, without defaults, keys and indexes. A column that the target cannot generate as the source does is made a
 * plain one, in `definition` too; that fails if the source does not send its values. */
MUST_CHECK bool create_table_bare(Target *target, const Pb__Table *table, Pb__TableDefinition *definition,
                                  GError **error);
/* Those of its keys and indexes that are due, which are faster to build once the rows are in. One that the target
 * cannot build, or that might refuse the source's rows there, is logged, and either enforces nothing or is left out. */
MUST_CHECK bool create_table_indexes(Target *target, const Pb__Table *table, Pb__TableDefinition *definition,
                                     GError **error);

/* A stand-in is an empty table that is there for its row type. A composite type would do as well, but would be in the
 * way if that table came to be replicated. */
MUST_CHECK bool placeholder_table_create(Target *target, Pb__Need *row_type, GError **error);
