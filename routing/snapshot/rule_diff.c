#include "routing/snapshot/rule_diff.h"

#include "plan/capture_config.h"

struct RuleDiff {
    RowMatcher *former; /* or NULL */
    RowMatcher *present;
    int64_t *successors; /* for each former spoke, its present index; negative if it is gone */
    uint32_t *before;    /* the former spokes of a row, by their present indexes */
    uint32_t *room;      /* for spoke_sets_compare() */
};

uint64_t *table_rules_changes(const TableRule *former, const TableRule *present, NewSpokes new_spokes)
{
    g_autoptr(GHashTable) indexes = spokes_by_name(former->plan->spokes, former->plan->n_spokes);
    g_autofree uint64_t *before = former->table != NULL ? table_rule_hashes(former) : NULL;
    uint64_t *changes = table_rule_hashes(present);

    for (size_t i = 0; i < present->plan->n_spokes; i++) {
        const int64_t index = index_in(indexes, present->plan->spokes[i]->name);
        if (before != NULL && index >= 0) {
            changes[i] = before[index] != changes[i] ? before[index] : 0;
        } else if (new_spokes == NEW_SPOKES_SKIP) {
            changes[i] = 0;
        }
    }
    return changes;
}

bool table_rules_differ(const TableRule *former, const TableRule *present, NewSpokes new_spokes)
{
    g_autofree uint64_t *changes = table_rules_changes(former, present, new_spokes);
    bool differ = false;

    for (size_t i = 0; i < present->plan->n_spokes; i++) {
        differ = differ || changes[i] != 0;
    }
    return differ;
}

RuleDiff *rule_diff_new(const TableRule *former, const TableRule *present, LinkGraphs graphs, GError **error)
{
    const size_t count = present->plan->n_spokes;
    g_autoptr(GHashTable) indexes = spokes_by_name(present->plan->spokes, count);
    g_autoptr(RuleDiff) diff = g_new(RuleDiff, 1);
    const size_t former_count = former->table != NULL ? former->plan->n_spokes : 0;

    *diff = (RuleDiff){.successors = g_new(int64_t, former_count),
                       .before = g_new(uint32_t, count),
                       .room = g_new(uint32_t, 3 * count)};
    for (size_t i = 0; i < former_count; i++) {
        diff->successors[i] = index_in(indexes, former->plan->spokes[i]->name);
    }
    if ((diff->present = row_matcher_new(present, graphs.present, error)) == NULL ||
        (former->table != NULL && (diff->former = row_matcher_new(former, graphs.former, error)) == NULL)) {
        return NULL;
    }
    return g_steal_pointer(&diff);
}

void rule_diff_free(RuleDiff *diff)
{
    g_clear_pointer(&diff->former, row_matcher_free);
    g_clear_pointer(&diff->present, row_matcher_free);
    g_free(diff->successors);
    g_free(diff->before);
    g_free(diff->room);
    g_free(diff);
}

GArray *rule_diff_columns(const RuleDiff *diff)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    row_matcher_add_columns(diff->present, all);
    if (diff->former != NULL) {
        row_matcher_add_columns(diff->former, all);
    }
    return all;
}

bool rule_diff_match(RuleDiff *diff, const Value *row, RowDiff *row_diff)
{
    SpokeSet before = {0};
    SpokeSet after = {0};
    uint32_t count = 0;

    if ((diff->former != NULL && !row_matcher_match(diff->former, row, &before)) ||
        !row_matcher_match(diff->present, row, &after)) {
        return false;
    }
    for (uint32_t i = 0; i < before.count; i++) {
        if (diff->successors[before.spokes[i]] >= 0) {
            diff->before[count++] = (uint32_t)diff->successors[before.spokes[i]];
        }
    }
    const SetChange change = spoke_sets_compare(spoke_set_sort(diff->before, count), after, diff->room);
    *row_diff = (RowDiff){after, change.arriving, change.leaving};
    return true;
}
