/* The table trailhub_tables of a SQL target. Changes stay in memory until sql_table_states_flush(), and all reads see
 * them. Each change marks the Target as being in a transaction. */
#pragma once

#include "target/sql/state/sql_stored_table.h"

/* Reads the states of all sources' tables, and writes nothing. There are none if trailhub_tables is missing. All other
 * functions that take a label need it. */
MUST_CHECK bool sql_table_states_load(SqlTarget *target, GError **error);
/* Other sources and the operator change the rows too. For this and the next, `labels` may be NULL for all. */
MUST_CHECK bool sql_table_states_read_again(SqlTarget *target, const char *const *labels, GError **error);
/* Returns the SqlStoredTable of each label that has one. */
GPtrArray *sql_table_states_choose(const SqlTarget *target, const char *const *labels);
/* These return NULL if there is none. The results last until the table's state or layout changes, or is read again. */
const StoredTableState *sql_table_states_find(const SqlTarget *target, const char *label);
const Pb__SqlLayout *sql_table_states_layout(const SqlTarget *target, const char *label);
/* The label of the table whose layout has that `name`. */
const char *sql_table_states_owner(const SqlTarget *target, const char *name);

/* Returns the table for the caller to change. */
SqlStoredTable *sql_table_states_edit(SqlTarget *target, const char *label);
/* Takes over `layout`. It may come before set_table(), and is stored only if that follows before the commit. */
void sql_table_states_set_layout(SqlTarget *target, const char *label, Pb__SqlLayout *layout);
/* The layout and the discards move too. The layout's names are left as they are. */
void sql_table_states_rename(SqlTarget *target, const char *label, const Pb__Alias *to, const char *source_label);
void sql_table_states_settle_discards(SqlTarget *target, const char *label);
/* Also settles its discards. */
void sql_table_states_forget(SqlTarget *target, const char *label);

/* Writes what the changes so far mean for trailhub_discards. Call it before any other use of that table. */
MUST_CHECK bool sql_table_states_update_discards(SqlTarget *target, GError **error);
/* Writes the changes, and clears each layout's current names. The commit must follow. If that fails, close the target.
 */
MUST_CHECK bool sql_table_states_flush(SqlTarget *target, GError **error);
/* For a rollback: forgets the changes. */
void sql_table_states_undo(SqlTarget *target);
/* NULL is allowed. */
void sql_table_states_free(SqlTableStates *states);
