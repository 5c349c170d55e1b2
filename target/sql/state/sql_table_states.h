/* The table trailhub_tables of a SQL target. Changes stay in memory until sql_table_states_flush(), and all reads see
 * them. Each change marks the Target as being in a transaction.
 *
 * These databases have no lasting ID for a table. So read_tables() notices a table that the site has dropped, but not
 * one that it has emptied, or replaced by another of that name. */
#pragma once

#include "proto/sql_layout.pb-c.h"
#include "target/sql/session/sql_target.h"

extern const TableStateDriver SQL_TABLE_STATES;

/* Reads the states of all sources' tables, and writes nothing. There are none if trailhub_tables is missing. All other
 * functions that take a label need it. */
MUST_CHECK bool sql_table_states_load(SqlTarget *target, GError **error);
/* These return NULL if there is none. The results last until the table's state or layout changes, or is read again. */
const StoredTableState *sql_table_states_find(const SqlTarget *target, const char *label);
const Pb__SqlLayout *sql_table_states_layout(const SqlTarget *target, const char *label);
/* The label of the table whose layout has that `name`. */
const char *sql_table_states_owner(const SqlTarget *target, const char *name);

/* Takes over `layout`. It may come before set_table(), and is stored only if that follows before the commit. */
void sql_table_states_set_layout(SqlTarget *target, const char *label, Pb__SqlLayout *layout);
/* The layout and the discards move too. The layout's names are left as they are. */
void sql_table_states_rename(SqlTarget *target, const char *label, const Pb__Alias *to, const char *source_label);
/* Also closes its discards. */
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
