/* The rows of trailhub.tables and trailhub.created_objects. A function that writes begins a transaction if none is
 * open. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* These are described in target/state.h. */
GHashTable *stored_tables_read(Target *target, const char *const *labels, GError **error);
MUST_CHECK bool stored_table_set(Target *target, const Pb__Table *table, TableState state, GError **error);
MUST_CHECK bool stored_table_request_load(Target *target, const char *label, GError **error);
MUST_CHECK bool stored_table_request_whole_load(Target *target, const char *label, GError **error);
MUST_CHECK bool stored_table_retire(Target *target, const char *label, GError **error);
MUST_CHECK bool stored_table_add_discards(Target *target, const char *label, uint64_t discards, GError **error);
MUST_CHECK bool stored_table_mark_equal(Target *target, const char *label, GError **error);

/* Renames the table in all of the target state. */
MUST_CHECK bool stored_table_rename(Target *target, uint32_t relation_oid, const Pb__Alias *to,
                                    const char *source_label, GError **error);
MUST_CHECK bool stored_table_forget(Target *target, const StoredTableState *table, GError **error);

/* The source's definition, as last applied to the table. Reading leaves `*definition` NULL if none is stored. */
MUST_CHECK bool stored_definition_read(Target *target, const char *label, Pb__TableDefinition **definition,
                                       GError **error);
MUST_CHECK bool stored_definition_query(Database *database, const char *label, Pb__TableDefinition **definition,
                                        GError **error);
MUST_CHECK bool stored_definition_set(Target *target, const char *label, const Pb__TableDefinition *definition,
                                      GError **error);

/* The objects that a spoke has created, for any source. `kind` is such as "schema", "type", "table" or "index". */
MUST_CHECK bool created_object_add(Target *target, const char *kind, const char *schema, const char *name,
                                   GError **error);
MUST_CHECK bool created_object_forget(Target *target, const char *kind, const char *schema, const char *name,
                                      GError **error);
MUST_CHECK bool created_object_exists(Target *target, const char *kind, const char *schema, const char *name,
                                      bool *has_created, GError **error);
