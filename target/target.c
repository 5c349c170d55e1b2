#include "target/target.h"

bool target_commit_in_place(Target *target, GError **error)
{
    const Position position = target->position;

    return !target->in_transaction || target->driver->commit(target, &position, NULL, error);
}

bool target_check_replaceable(Target *target, const TargetTable *table, GError **error)
{
    const Pb__LoadPolicy policy = target->options->load_policy;
    bool has_rows = false;

    if (policy != PB__LOAD_POLICY__REPLACE && !target->driver->has_local_rows(target, table, &has_rows, error)) {
        return false;
    }
    if (!has_rows) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "%s on the target has rows that trailhub did not put there", table->table->label);
    if (policy == PB__LOAD_POLICY__NONE) {
        return error_hint(error, "`load: none` works only for the spokes and tables of the first start, because only "
                                 "they get all changes since `prepare`; set `load: replace`, or empty the table");
    }
    return error_hint(error,
                      "set `load: replace` on spoke %s to replace those rows, or `load: none` if the table already "
                      "matches the source as of `prepare`; then: trailhub reload",
                      target->options->spoke);
}

bool target_refuse_unrepaired(GError **error)
{
    error_set(error, ERROR_CONFLICT, "the rows differ again once they are written");
    return error_hint(
        error, "check the target's triggers and generated columns, and whether anything else writes to the table");
}

bool target_refuse_unstored(const Pb__Column *column, GError **error)
{
    error_set(error, ERROR_PROBLEM, "the target does not keep the column %s as the source has it", column->name);
    return error_hint(error, "leave it out, and give the values of other columns; or run: trailhub verify");
}
