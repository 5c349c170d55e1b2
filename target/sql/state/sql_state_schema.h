/* The tables trailhub_*, which hold the target state of a SQL target. Statements write their names, and those of their
 * columns, without quotes. */
#pragma once

#include "target/sql/session/sql_target.h"

/* Conditions and changes for trailhub_discards. Only open discards keep their keys. So a row that is refused again and
 * again does not slow the search by key. */
#define IS_UNSETTLED "state IN ('open', 'retried', 'overtaken')"
#define CLOSE_AS(state) "UPDATE trailhub_discards SET old_key = NULL, new_key = NULL, state = " state

/* Creates those that are missing, each with one statement that commits by itself. So this can be interrupted, and
 * several agents can run it at once. Fails with ERROR_PROBLEM if they have another format. */
MUST_CHECK bool sql_state_schema_create(SqlTarget *target, GError **error);
/* The same check of the format, which writes nothing. Sets `*exists` to whether the target has the table `name`. */
MUST_CHECK bool sql_state_schema_find(SqlTarget *target, const char *name, bool *exists, GError **error);

/* For a failed statement on these tables. If one is gone, the error becomes ERROR_RETRY, because the next connection
 * creates it. Returns false. */
bool sql_state_explain(const SqlTarget *target, GError **error);
/* These are sql_target_write() and sql_query(), with sql_state_explain(). */
MUST_CHECK bool sql_state_write(SqlTarget *target, const SqlStatement *statement, int64_t *found, GError **error);
MUST_CHECK bool sql_state_query(SqlTarget *target, const SqlStatement *statement, const SqlReader *reader,
                                GError **error);
/* For a row that another agent may have inserted just now. It commits by itself. */
MUST_CHECK bool sql_state_insert_once(SqlTarget *target, const SqlStatement *insert, GError **error);

/* Names are in the source's encoding, and the columns take only UTF-8. So a name is stored with C's escapes for each
 * backslash, and if it is not UTF-8, for each byte outside ASCII. */
char *sql_state_escape_name(const char *name);
char *sql_state_unescape_name(const SqlValue *stored);

/* 0 for NULL. A hash is stored as the signed number with the same bits. */
static inline int64_t sql_state_integer(const SqlValue *value)
{
    return value->kind == SQL_VALUE_INTEGER ? value->integer : 0;
}

static inline SqlValue sql_state_unsigned(uint64_t number)
{
    return sql_integer((int64_t)number);
}
