#include "target/state_errors.h"

bool state_error_moved(GError **error)
{
    return error_set(error, ERROR_RETRY, "someone else has moved the target's position");
}

bool state_error_deleted(GError **error)
{
    return error_set(error, ERROR_RETRY, "the position has just been deleted");
}

bool state_error_other_spoke(const Target *target, const char *spoke, GError **error)
{
    if (strcmp(spoke, DETACHED_SPOKE) == 0) {
        error_set(error, ERROR_PROBLEM, "the target is detached, so no spoke may write to it");
        error_hint(error, "if it is to stand alone, stop this spoke, and remove it from the hub's configuration");
        return error_hint(error,
                          "to make it equal to the source again, and lose all that only the site has, on the target: "
                          "DELETE FROM %spositions",
                          target->driver->state->table_prefix);
    }
    error_set(error, ERROR_PROBLEM, "the target belongs to spoke %s", spoke);
    return error_hint(error,
                      "give each spoke a database of its own; if this one was renamed or copied, have its tables "
                      "copied again, on the target: DELETE FROM %spositions",
                      target->driver->state->table_prefix);
}

bool state_error_other_origin(const Target *target, GError **error)
{
    error_set(error, ERROR_PROBLEM,
              "the target is fed by another hub's source that is also named %s, and a table has one source",
              target->source);
    return error_hint(error,
                      "rename one of the sources; if this one replaces the other, have its tables copied again, on "
                      "the target: DELETE FROM %spositions WHERE source = '%s'",
                      target->driver->state->table_prefix, target->source);
}
