/* What every driver says about a table of the target that does not match the source's. `label` is the table's. All
 * return false. Those that depend on the driver's SQL for their hint have none yet. */
#pragma once

#include "base/error.h"

static inline bool table_error_gone(GError **error, const char *label)
{
    return error_set(error, ERROR_RETRY, "%s is gone from the target", label);
}

/* `prefix` is the TableStateDriver's `table_prefix`. */
static inline bool table_error_other_source(GError **error, const char *label, const char *other, const char *prefix)
{
    error_set(error, ERROR_PROBLEM, "%s on the target is fed by source %s, and a table has one source", label, other);
    return error_hint(error,
                      "take it out of one source's tables; if %s is gone for good, on the target: "
                      "UPDATE %stables SET state = 'retired' WHERE source = '%s'",
                      other, prefix, other);
}

static inline bool table_error_no_column(GError **error, const char *label, const char *column)
{
    return error_set(error, ERROR_PROBLEM, "%s on the target has no column %s", label, column);
}

static inline bool table_error_unfit_type(GError **error, const char *label, const char *column,
                                          const char *target_type, const char *source_type)
{
    return error_set(error, ERROR_PROBLEM,
                     "the column %s of %s is %s on the target, which may not hold the source's %s exactly", column,
                     label, target_type, source_type);
}

static inline bool table_error_not_generated(GError **error, const char *label, const char *column)
{
    return error_set(error, ERROR_PROBLEM,
                     "the source does not log its generated column %s of %s, and the target does not generate it",
                     column, label);
}
