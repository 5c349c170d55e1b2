/* Errors are GErrors whose code names the reaction. A message is one line, and may be followed by "hint: " lines. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define TRAILHUB_ERROR (error_domain())

typedef enum {
    ERROR_RETRY,    /* passes by itself: a lost connection, a deadlock */
    ERROR_CONFIG,   /* the command line or the file is wrong: exit status 2 */
    ERROR_PROBLEM,  /* an operator must mend something outside the file */
    ERROR_CONFLICT, /* the target refused a change, or lacks its row */
    ERROR_CORRUPT,  /* stored or received bytes are not what was written */
    ERROR_FULL,     /* passes once there is room on a disk or in a trail: the role pauses */
} ErrorCode;

GQuark error_domain(void);

/* These format through text_printable(), so that users' text cannot add lines. `error` may be NULL.
 * All return false, for `return error_set(...)`. */
bool error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Appends ": " and the text of errno to the message; the code is ERROR_FULL for a full disk, else ERROR_PROBLEM. */
bool error_from_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Puts context before the message of an error that is set. */
bool error_prefix(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds a line that says how to mend an error that is set. */
bool error_hint(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Takes the message of an error that another process reported, through error_printable(). */
bool error_from_peer(GError **error, ErrorCode code, const char *message);
/* Moves `*failure` into `*error`. */
bool error_pass(GError **error, GError **failure);
bool error_copy(GError **error, const GError *failure);
/* Takes over `*failure`, a library's own error, under one of our codes. */
bool error_adopt(GError **error, ErrorCode code, GError **failure);

/* What stands before each hint in a message. */
#define HINT_LEAD "\nhint: "
/* What a message says, which is always there, and then each of its hints. */
GStrv error_split(const char *message);
/* A message from another process, hints included, through text_abridged() and text_printable(). */
char *error_printable(const char *message);

/* In a message's first line, values of rows may stand only after " (", or after this and a code. */
#define SQLSTATE_LEAD "SQLSTATE "
/* A message with its hints, for those who may see no row. */
char *error_without_values(const char *message);

/* False for NULL. */
bool error_is(const GError *error, ErrorCode code);
/* Whether they say the same. Either may be NULL. */
bool error_equal(const GError *left, const GError *right);
