/* An error is a GError whose code says how to react. Its message is one line, and lines that start with "hint: " may
 * come after it.
 *
 * An error also has a public message, for readers who may not see rows. It lacks what the two functions named
 * `_values` have added. So add a row's values only with those, and never format one error's `message` into another. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define TRAILHUB_ERROR trailhub_error_quark()

GQuark trailhub_error_quark(void);

typedef enum {
    ERROR_RETRY,    /* goes away by itself: a lost connection, a deadlock */
    ERROR_CONFIG,   /* the command line or the configuration is wrong: exit status 2 */
    ERROR_PROBLEM,  /* an operator must fix something outside the configuration */
    ERROR_CONFLICT, /* the target refused a change, or lacks its row */
    ERROR_CORRUPT,  /* stored or received bytes are not what was written */
    ERROR_FULL,     /* goes away once there is room on a disk or in a trail: the role pauses */
} ErrorCode;

/* These format through text_printable(), so that users' text cannot add lines. `error` may be NULL.
 * All return false, for `return error_set(...)`. */
bool error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Appends ": " and the text of errno to the message; the code is ERROR_FULL for a full disk, else ERROR_PROBLEM. */
bool error_from_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Puts context before the message of an error that is set. */
bool error_prefix(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* For text that may quote a row. Append it before the error gets a hint. */
bool error_prefix_values(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool error_append_values(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds a hint, which says how to fix the error that is set. */
bool error_hint(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Sets an error whose message comes from another process. The message passes through error_printable(). */
bool error_from_peer(GError **error, ErrorCode code, const char *message);
/* Moves `*failure` into `*error`. */
bool error_pass(GError **error, GError **failure);
bool error_copy(GError **error, const GError *failure);
/* Takes over `*failure`, which may be an error from a library, and gives it that code. */
bool error_adopt(GError **error, ErrorCode code, GError **failure);

/* What stands before each hint in a message. */
#define HINT_LEAD "\nhint: "
/* Splits a message into its first line, which is always there, and its hints. */
GStrv error_split(const char *message);
bool error_has_hint(const char *message);
/* A message from another process, hints included, through text_abridged() and text_printable(). */
char *error_printable(const char *message);

/* The message and its hints, without the values of any row. Borrowed. */
const char *error_public(const GError *error);

/* False for NULL. */
bool error_is(const GError *error, ErrorCode code);
/* Whether their messages are equal. Either may be NULL. */
bool error_equal(const GError *left, const GError *right);
