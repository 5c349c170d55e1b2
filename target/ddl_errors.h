/* What every driver says when it cannot apply a schema change. `subject` is the changed object. All return false. */
#pragma once

#include "base/error.h"

#define NAME_TAKEN_HINT "rename or drop what has that name on the target, and the spoke goes on"
#define COPY_AGAIN_HINT "the spoke creates and copies the table again, if you run on the target: DROP TABLE %s"

/* For `ddl: stop`. Add each statement as a hint. */
static inline bool ddl_error_stopped(GError **error, const char *subject)
{
    error_set(error, ERROR_PROBLEM, "the source has changed the schema of %s, and this spoke has `ddl: stop`", subject);
    return error_hint(error, "make this change on the target, and the spoke goes on:");
}

/* `object` is such as "column note". */
static inline bool ddl_error_in_the_way(GError **error, const char *subject, const char *object)
{
    error_set(error, ERROR_PROBLEM, "cannot apply a change to the schema of %s: the target's own %s is in the way",
              subject, object);
    return error_hint(
        error, "rename or drop it there, and the spoke goes on; or set `ddl: stop`, and make the change by hand");
}

/* Adds no hint of its own. */
static inline bool ddl_error_refused(GError **error, const char *subject, const GError *refusal)
{
    GError *cause = g_error_copy(refusal);

    error_adopt(error, ERROR_PROBLEM, &cause);
    return error_prefix(error, "cannot apply a change to the schema of %s: ", subject);
}

/* For an error that is set, and is no refusal. */
static inline bool ddl_error_interrupted(GError **error, const char *subject)
{
    return error_prefix(error, "applying a change to the schema of %s: ", subject);
}
