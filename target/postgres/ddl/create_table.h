/* Creates tables and indexes on the target, in the open transaction, and records them in the target state. The types
 * that they need must exist first: see type_sync.h. */
#pragma once

#include "proto/definition.pb-c.h"
#include "target/postgres/session/pg_target.h"

#define PLACEHOLDER_KIND "row type" /* in trailhub.created_objects */

/* With `ddl: stop`, fails with the statements as hints. */
MUST_CHECK bool create_table_check_allowed(Target *target, const Pb__Table *table,
                                           const Pb__TableDefinition *definition, GError **error);
/* Creates the table without defaults, keys and indexes. A column that the target cannot generate as the source does
 * becomes a plain one, in `definition` too. That fails if the source does not send its values. */
MUST_CHECK bool create_table_bare(Target *target, const Pb__Table *table, Pb__TableDefinition *definition,
                                  GError **error);
/* Builds the keys and indexes that are marked `is_due`. If the target cannot build one, or it could refuse the source's
 * rows there, it is logged, and is built without its constraint or skipped. */
MUST_CHECK bool create_table_indexes(Target *target, const Pb__Table *table, Pb__TableDefinition *definition,
                                     GError **error);

/* A *placeholder* is an empty table that exists only for its row type. A composite type would work too, but would be in
 * the way if that table were replicated later. */
MUST_CHECK bool placeholder_table_create(Target *target, Pb__Need *row_type, GError **error);
