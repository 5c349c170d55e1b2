#include "capture/check/reload_count.h"

#include "capture/check/anchor_scan.h"
#include "capture/common/table_reader.h"
#include "routing/snapshot/rule_diff.h"

typedef struct {
    const Pb__Table *table;
    RuleDiff *shifter;
    GArray *columns;
    Value *row;
    RowMoves *rule_changes;
} MoveCounter;

static bool count_row(void *context, const Value *values, GError **error)
{
    const MoveCounter *tally = context;
    RowDiff judgement;

    for (guint i = 0; i < tally->columns->len; i++) {
        tally->row[g_array_index(tally->columns, uint32_t, i)] = values[i];
    }
    if (!rule_diff_match(tally->shifter, tally->row, &judgement)) {
        return error_set(error, ERROR_PROBLEM, RULE_FAILED_REASON);
    }
    for (uint32_t i = 0; i < judgement.arriving.count; i++) {
        tally->rule_changes[judgement.arriving.spokes[i]].arriving++;
    }
    for (uint32_t i = 0; i < judgement.leaving.count; i++) {
        tally->rule_changes[judgement.leaving.spokes[i]].leaving++;
    }
    return true;
}

/* NULL if it was not replicated. */
static const Pb__Table *find_former(const ResolvedTables *resolved, const CatalogTable *table)
{
    for (guint i = 0; i < resolved->tables->len; i++) {
        const CatalogTable *former = resolved_table(resolved, i);
        if (former->oid == table->oid && !former->spec->skip && resolved_faults(resolved, i)->len == 0) {
            return former->table;
        }
    }
    return NULL;
}

bool shift_count(Database *database, const SourceReport *report, CheckedTable *table, GError **error)
{
    const TableRule present = resolved_ruling(report->resolved, table->table->table);
    const TableRule former =
        resolved_ruling(report->former_resolved, find_former(report->former_resolved, table->table));
    g_autoptr(LinkGraph) former_kinship = NULL;
    g_autoptr(LinkGraph) kinship = NULL;

    if (!table_rules_differ(&former, &present, NEW_SPOKES_COUNT)) {
        return true;
    }
    g_autoptr(RuleDiff) shifter =
        anchor_scan_read(database, report->former_resolved, former.table, &former_kinship, error) &&
                anchor_scan_read(database, report->resolved, present.table, &kinship, error)
            ? rule_diff_new(&former, &present, (LinkGraphs){former_kinship, kinship}, error)
            : NULL;
    if (shifter == NULL) {
        return false;
    }
    g_autoptr(GArray) columns = rule_diff_columns(shifter);
    g_autofree Value *row = g_new0(Value, present.table->n_columns + 1);
    g_autofree RowMoves *rule_changes = g_new0(RowMoves, present.plan->n_spokes + 1);
    MoveCounter tally = {present.table, shifter, columns, row, rule_changes};

    for (size_t i = 0; i < present.table->on_source->n_leaves; i++) {
        const TableRead read = {present.table, present.table->on_source->leaves[i],
                                (const uint32_t *)(void *)columns->data, columns->len, 1};
        if (!table_read(database, &read, count_row, &tally, error)) {
            return false;
        }
    }
    table->rule_changes = g_steal_pointer(&rule_changes);
    return true;
}
