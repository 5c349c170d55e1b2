#include "spoke/load_by_repair.h"

#include "base/log.h"
#include "proto/message.h"
#include "spoke/table_reconcile.h"

#include <inttypes.h>

/* If the failure would also stop a plain load, that one reports it, with a hint that fits a load. */
static bool give_up(const KeptTable *table, GError **failure, GError **error)
{
    if (!failure_is_of_table(*failure)) {
        return error_pass(error, failure);
    }
    g_auto(GStrv) lines = error_split(error_public(*failure));
    log_info(table->context->states->target->who, "replaces all rows of %s: %s", table->row_format->label, lines[0]);
    return true;
}

/* A comparison cannot tell whether a column that the map sets to now(), for example, is out of date. */
static bool may_keep_mapped_rows(const KeptTable *table, const TargetTable *target_table, bool *may_keep,
                                 GError **error)
{
    const TableStates *states = table->context->states;

    *may_keep = target_table->uncompared->len == 0 ||
                (!target_table->has_uncompared_inputs && reconcile_needs_only_rows(states, table->index));
    return !*may_keep || states->target->driver->has_local_rows(states->target, target_table, may_keep, error);
}

bool load_by_repair_begin(const KeptTable *table, TableDiff **diff, GError **error)
{
    g_autoptr(GError) failure = NULL;
    TableDiff *begun = table_diff_new(table, &failure);
    bool may_keep = true;

    if (begun != NULL &&
        (table->row_format->n_map > 0 ? may_keep_mapped_rows(table, table_diff_target_table(begun), &may_keep, &failure)
                                      : table_diff_scan(begun, &failure)) &&
        may_keep) {
        *diff = begun;
        return true;
    }
    table_diff_free(begun);
    return failure == NULL || give_up(table, &failure, error);
}

bool load_by_repair_run(const KeptTable *table, TableDiff *diff, const Pb__KeptRows *kept, bool *is_equal,
                        GError **error)
{
    g_autoptr(Pb__TableComparison) result = MESSAGE_NEW(table_comparison);
    g_autoptr(GError) failure = NULL;
    DifferentRows found = DIFFERENT_MOST;

    *is_equal = !kept->has_more && table_diff_search(diff, kept, &found, &failure) && found != DIFFERENT_MOST &&
                table_diff_compare(diff, (CompareRequest){result, .repairs = true}, &failure);
    if (*is_equal) {
        log_info(table->context->states->target->who, "compared %s: %" PRIu64 " of %" PRIu64 " rows had to be written",
                 table->row_format->label, comparison_different_rows(result), result->rows);
    }
    return failure == NULL || give_up(table, &failure, error);
}
