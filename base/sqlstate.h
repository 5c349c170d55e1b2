/* PostgreSQL's error codes, and how to react to them. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* The first two also stand for a statement that finds no row, or too many rows. */
#define MISSING_ROW "02000"
#define TOO_MANY_ROWS "21000"

#define CONNECTION_FAILURE "08006"
#define VALUE_TOO_LONG "22001"
#define INVALID_TEXT "22P02"
#define UNIQUE_VIOLATION "23505"
#define IN_FAILED_TRANSACTION "25P02"
#define UNDEFINED_SCHEMA "3F000"
#define DEADLOCK_DETECTED "40P01"
#define INSUFFICIENT_PRIVILEGE "42501"
#define DUPLICATE_COLUMN "42701"
#define UNDEFINED_COLUMN "42703"
#define UNDEFINED_OBJECT "42704"
#define UNDEFINED_FUNCTION "42883"
#define UNDEFINED_TABLE "42P01"
#define DUPLICATE_TABLE "42P07"
#define PROGRAM_LIMIT_EXCEEDED "54000"
#define NOT_IN_PREREQUISITE_STATE "55000"
#define OBJECT_IN_USE "55006"
#define LOCK_NOT_AVAILABLE "55P03"
#define UNSAFE_NEW_LABEL "55P04"
#define QUERY_CANCELED "57014"
#define INTERNAL_ERROR "XX000"

/* For every client library that reaches a server. */
#define CONNECT_HINT "check that dsn, and that the server is running and accepts this user from this host"
#define NO_ANSWER_MESSAGE "the server did not answer in time"

/* The reaction to a code, or to a class of them. */
ErrorCode sqlstate_classify(const char *sqlstate);
/* Whether the code means that a row is refused because of its own values, whatever other rows there are. INVALID_TEXT
 * does not count: a new label of an enum causes it, and a load adds that label. */
bool sqlstate_refuses_values(const char *sqlstate);

/* Sets an ERROR_CONFLICT, "<subject> matched no row<detail>" or the like, and returns its code. `detail` may be NULL.
 */
const char *sqlstate_fail_row_count(int64_t found, int64_t expected, const char *subject, const char *detail,
                                    GError **error);
/* Puts "<subject> failed<detail>: " before an error that is set. `detail` has the row's key, or is NULL. Returns false.
 */
bool sqlstate_label_failure(const char *subject, const char *detail, GError **error);
/* Sets "SQLSTATE <sqlstate>: <message>", for a server's message that may quote a row. Returns false. */
bool sqlstate_fail_quoting(const char *sqlstate, ErrorCode code, const char *message, GError **error);
/* Adds `hint` to the error of a write, or `value_hint` if the row's values are refused. Each may be NULL, or have two
 * hints on separate lines. Returns false. */
bool sqlstate_add_hints(const char *sqlstate, const char *hint, const char *value_hint, GError **error);
