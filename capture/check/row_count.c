#include "capture/check/row_count.h"

#include "capture/check/row_scan.h"
#include "routing/snapshot/rule_diff.h"

enum {
    SHOWN_VALUE_BYTES = 60
};

typedef struct {
    RowScan scan;
    RowMatcher *matcher;
    RowCounts *counts;
    GString *example; /* of a row for which the rule fails */
} RowCounter;

typedef struct {
    RuleDiff *diff;
    RowMoves *moves;
} MoveCounter;

static void describe_row(const RowScan *scan, const Value *row, GString *text)
{
    for (guint i = 0; i < scan->columns->len; i++) {
        const uint32_t column = g_array_index(scan->columns, uint32_t, i);
        g_string_append_printf(text, "%s%s = ", i > 0 ? ", " : ", such as where ", scan->table->columns[column]->name);
        if (row[column].kind == VALUE_TEXT) {
            g_string_append_len(text, row[column].text, MIN(row[column].length, SHOWN_VALUE_BYTES));
        } else {
            g_string_append(text, "NULL");
        }
    }
}

static bool count_row(void *context, const Value *row, double weight, GError **error G_GNUC_UNUSED)
{
    const RowCounter *counter = context;
    RowCounts *counts = counter->counts;
    SpokeSet set = {0};

    counts->rows += weight;
    if (!row_matcher_match(counter->matcher, row, &set)) {
        counts->unjudged += weight;
        if (counter->example->len == 0) {
            describe_row(&counter->scan, row, counter->example);
        }
        return true;
    }
    counts->on_no_spoke += set.count == 0 ? weight : 0;
    counts->on_several += set.count > 1 ? weight : 0;
    for (uint32_t i = 0; i < set.count; i++) {
        counts->by_spoke[set.spokes[i]] += weight;
    }
    return true;
}

bool row_count_by_spoke(Database *database, const SourceReport *report, CheckedTable *checked, CountDepth depth,
                        GError **error)
{
    const ResolvedTables *resolved = report->resolved;
    const Pb__Table *table = checked->table->table;
    const TableRule rule = resolved_ruling(resolved, table);
    g_autoptr(LinkGraph) graph = NULL;
    bool is_counted = depth != COUNT_FOR_ERRORS;

    /* A sample of the anchors would give wrong counts. If they are large, only the table's own rule is tried. */
    if (depth == COUNT_SAMPLE && !row_scan_anchors_are_small(database, resolved, table, &is_counted, error)) {
        return false;
    }
    if (!is_counted && table->routing->where[0] == '\0') {
        return true;
    }
    g_autoptr(RowMatcher) matcher = !is_counted || row_scan_anchors(database, resolved, table, &graph, error)
                                        ? row_matcher_new(&rule, graph, error)
                                        : NULL;
    g_autofree RowCounts *counts = g_malloc0(sizeof(RowCounts) + resolved->plan->n_spokes * sizeof(double));
    g_autoptr(GString) example = g_string_new(NULL);
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    RowCounter counter = {
        {table, columns, count_row, &counter, .may_sample = depth != COUNT_EXACTLY}, matcher, counts, example};

    if (matcher == NULL) {
        return false;
    }
    row_matcher_add_columns(matcher, columns);
    if (!row_scan_run(database, &counter.scan, error)) {
        return false;
    }
    counts->is_estimate = counter.scan.has_sampled;
    if (counts->unjudged > 0) {
        finding_remedy(findings_add(report->findings, SEVERITY_PROBLEM, "unjudged_rows",
                                    checked->table->spec->where_place,
                                    "the rule of %s cannot be evaluated for %s%.0f of its rows%s", table->label,
                                    counts->is_estimate ? "about " : "", counts->unjudged, example->str),
                       "PostgreSQL would raise an error for these rows too, such as a division by zero; begin the rule "
                       "with a condition that excludes them, or fix the rows");
    }
    checked->counts = is_counted || table->routing->n_links == 0 ? g_steal_pointer(&counts) : NULL;
    return true;
}

static bool count_move(void *context, const Value *row, double weight, GError **error)
{
    const MoveCounter *counter = context;
    RowDiff diff;

    if (!rule_diff_match(counter->diff, row, &diff)) {
        return error_set(error, ERROR_PROBLEM, RULE_FAILED_REASON);
    }
    for (uint32_t i = 0; i < diff.arriving.count; i++) {
        counter->moves[diff.arriving.spokes[i]].arriving += (uint64_t)weight;
    }
    for (uint32_t i = 0; i < diff.leaving.count; i++) {
        counter->moves[diff.leaving.spokes[i]].leaving += (uint64_t)weight;
    }
    return true;
}

/* NULL if the table was not replicated. */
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

bool row_count_moves(Database *database, const SourceReport *report, CheckedTable *checked, GError **error)
{
    const TableRule current = resolved_ruling(report->resolved, checked->table->table);
    const TableRule former =
        resolved_ruling(report->former_resolved, find_former(report->former_resolved, checked->table));
    g_autoptr(LinkGraph) former_graph = NULL;
    g_autoptr(LinkGraph) graph = NULL;

    if (!table_rules_differ(&former, &current, NEW_SPOKES_COUNT)) {
        return true;
    }
    g_autoptr(RuleDiff) diff =
        row_scan_anchors(database, report->former_resolved, former.table, &former_graph, error) &&
                row_scan_anchors(database, report->resolved, current.table, &graph, error)
            ? rule_diff_new(&former, &current, (LinkGraphs){former_graph, graph}, error)
            : NULL;
    if (diff == NULL) {
        return false;
    }
    g_autoptr(GArray) columns = rule_diff_columns(diff);
    g_autofree RowMoves *moves = g_new0(RowMoves, current.plan->n_spokes + 1);
    if (!row_scan_run(database, &(RowScan){current.table, columns, count_move, .context = &(MoveCounter){diff, moves}},
                      error)) {
        return false;
    }
    checked->rule_changes = g_steal_pointer(&moves);
    return true;
}
