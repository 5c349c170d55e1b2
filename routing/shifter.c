#include "routing/shifter.h"

#include "proto/spec.h"

struct Shifter {
    Routes *former; /* or NULL */
    Routes *present;
    int64_t *successors; /* for each former spoke, its present index; negative if it is gone */
    bool *had;           /* for each present spoke; all false between rows */
    uint32_t *arriving;
    uint32_t *leaving;
};

uint64_t *rulings_changes(const Ruling *former, const Ruling *present, NewSpokes new_spokes)
{
    g_autoptr(GHashTable) indexes = spokes_by_name(former->plan->spokes, former->plan->n_spokes);
    g_autofree uint64_t *before = former->table != NULL ? ruling_hashes(former) : NULL;
    uint64_t *changes = ruling_hashes(present);

    for (size_t i = 0; i < present->plan->n_spokes; i++) {
        const int64_t index = index_in(indexes, present->plan->spokes[i]->name);
        if (before != NULL && index >= 0) {
            changes[i] = before[index] != changes[i] ? before[index] : 0;
        } else if (new_spokes == NEW_SPOKES_PASS) {
            changes[i] = 0;
        }
    }
    return changes;
}

bool rulings_differ(const Ruling *former, const Ruling *present, NewSpokes new_spokes)
{
    g_autofree uint64_t *changes = rulings_changes(former, present, new_spokes);
    bool differ = false;

    for (size_t i = 0; i < present->plan->n_spokes; i++) {
        differ = differ || changes[i] != 0;
    }
    return differ;
}

Shifter *shifter_new(const Ruling *former, const Ruling *present, GError **error)
{
    const size_t count = present->plan->n_spokes;
    g_autoptr(GHashTable) indexes = spokes_by_name(present->plan->spokes, count);
    g_autoptr(Shifter) shifter = g_new(Shifter, 1);

    *shifter = (Shifter){.successors = g_new(int64_t, former->plan->n_spokes + 1),
                         .had = g_new0(bool, count + 1),
                         .arriving = g_new(uint32_t, count + 1),
                         .leaving = g_new(uint32_t, count + 1)};
    for (size_t i = 0; i < former->plan->n_spokes; i++) {
        shifter->successors[i] = index_in(indexes, former->plan->spokes[i]->name);
    }
    if ((shifter->present = ruling_compile(present, error)) == NULL ||
        (former->table != NULL && (shifter->former = ruling_compile(former, error)) == NULL)) {
        return NULL;
    }
    return g_steal_pointer(&shifter);
}

void shifter_free(Shifter *shifter)
{
    g_clear_pointer(&shifter->former, routes_free);
    g_clear_pointer(&shifter->present, routes_free);
    g_free(shifter->successors);
    g_free(shifter->had);
    g_free(shifter->arriving);
    g_free(shifter->leaving);
    g_free(shifter);
}

GArray *shifter_columns(const Shifter *shifter)
{
    const Routes *const both[] = {shifter->present, shifter->former};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GArray *all = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (size_t i = 0; i < G_N_ELEMENTS(both) && both[i] != NULL; i++) {
        size_t count = 0;
        const uint32_t *columns = routes_columns(both[i], &count);
        for (size_t k = 0; k < count; k++) {
            if (g_hash_table_add(seen, GUINT_TO_POINTER(columns[k]))) {
                g_array_append_vals(all, &columns[k], 1);
            }
        }
    }
    return all;
}

bool shifter_judge(Shifter *shifter, const Value *row, Judgement *judgement)
{
    SpokeSet before = {0};
    SpokeSet after = {0};

    if ((shifter->former != NULL && !routes_match(shifter->former, row, &before)) ||
        !routes_match(shifter->present, row, &after)) {
        return false;
    }
    *judgement = (Judgement){after, {shifter->arriving, 0}, {shifter->leaving, 0}};
    for (uint32_t i = 0; i < before.count; i++) {
        if (shifter->successors[before.spokes[i]] >= 0) {
            shifter->had[shifter->successors[before.spokes[i]]] = true;
        }
    }
    for (uint32_t i = 0; i < after.count; i++) {
        if (!shifter->had[after.spokes[i]]) {
            shifter->arriving[judgement->arriving.count++] = after.spokes[i];
        }
        shifter->had[after.spokes[i]] = false;
    }
    for (uint32_t i = 0; i < before.count; i++) {
        const int64_t spoke = shifter->successors[before.spokes[i]];
        if (spoke >= 0 && shifter->had[spoke]) {
            shifter->leaving[judgement->leaving.count++] = (uint32_t)spoke;
            shifter->had[spoke] = false;
        }
    }
    return true;
}
