#include "import/resolve/outcome.h"

static bool are_alike(const Delivery *one, const Delivery *other)
{
    return one != NULL && other != NULL && sql_equal(one->rule, other->rule) &&
           g_str_equal(one->layout.summary, other->layout.summary);
}

/* If the files leave several routes possible, they must all give the same. But a MAP that names the table shows that
 * the Replicat's trail has it. */
static Delivery *follow_routes(Importer *importer, Arena *arena, const PrmSite *site, GHashTable *routes,
                               const PrmName *table)
{
    Delivery *first = NULL;
    bool is_missed = false;
    bool differs = false;

    for (guint i = 0; i < site->routes->len; i++) {
        const PrmRoute *route = site->routes->pdata[i];
        Delivery *delivery =
            g_hash_table_contains(routes, route) ? delivery_follow(importer, arena, route, table) : NULL;

        if (delivery != NULL && delivery->problem != NULL) {
            return delivery;
        }
        if (delivery != NULL && first != NULL) {
            differs = differs || !are_alike(first, delivery);
            g_ptr_array_extend(first->selections, delivery->selections, NULL, NULL);
        }
        is_missed = is_missed || delivery == NULL;
        first = first != NULL ? first : delivery;
    }
    if (first != NULL && (differs || (is_missed && !first->is_mapped_by_name))) {
        const char *reason = arena_format(
            arena, "the trails have different rows or columns of it, and the files do not say which trail %s reads",
            site->replicat->name);

        delivery_refuse(
            arena, first,
            (PrmObstacle){reason,
                          "add to the file of each Replicat the line `-- trailhub: reads NAME`, with the name "
                          "of its pump or trail; the same works in a pump",
                          site->replicat->place});
    } else if (first != NULL && is_missed) {
        importer_note(importer, first->place,
                      "only some trails have this table, and %s is taken to read one of them; if not, add the line: "
                      "-- trailhub: reads NAME",
                      site->replicat->name);
    }
    return first;
}

/* A table's policy is for all spokes. Where they disagree, they stop. */
static void find_policy(Importer *importer, const GPtrArray *sites, Delivery *const *deliveries, TableOutcome *outcome)
{
    PrmPolicy common = {0};
    bool is_needed[PRM_ERROR_KINDS] = {false};
    bool differs[PRM_ERROR_KINDS] = {false};
    bool is_written[PRM_ERROR_KINDS] = {false};

    for (guint i = 0; i < sites->len; i++) {
        const PrmPolicy *own = &((const PrmSite *)sites->pdata[i])->replicat->policy;

        for (size_t kind = 0; deliveries[i] != NULL && kind < PRM_ERROR_KINDS; kind++) {
            const PrmAction action = prm_policy_action(&deliveries[i]->policy, kind);

            is_needed[kind] |= action != prm_policy_action(own, kind);
            is_written[kind] |= kind == PRM_ERROR_DEFAULT || own->actions[kind] != PRM_ACTION_UNSET ||
                                deliveries[i]->policy.actions[kind] != PRM_ACTION_UNSET;
            differs[kind] |= common.actions[kind] != PRM_ACTION_UNSET && common.actions[kind] != action;
            common.actions[kind] = action;
        }
    }
    for (size_t kind = 0; kind < PRM_ERROR_KINDS; kind++) {
        /* The table's default also wins over the spoke's action for one kind of error. */
        if (is_written[kind] && (is_needed[kind] || is_needed[PRM_ERROR_DEFAULT])) {
            outcome->policy.actions[kind] = differs[kind] ? PRM_ACTION_STOP : common.actions[kind];
            if (differs[kind]) {
                importer_drop(
                    importer, outcome->shared->place, "a part of this table's error handling",
                    "the Replicats differ, and a table has one on_error, so the spokes stop at such an error");
            }
        }
    }
}

static void add_delivery(Importer *importer, Arena *arena, Delivery *shared, const Delivery *delivery)
{
    if (shared->problem != NULL || shared == delivery) {
        return;
    }
    if (delivery->problem != NULL) {
        shared->problem = delivery->problem;
        shared->place = delivery->place;
    } else if (!g_str_equal(shared->layout.summary, delivery->layout.summary)) {
        const char *reason = arena_format(arena,
                                          "%s:%u gives it another target, other columns or another COLMAP, and all "
                                          "spokes share those settings",
                                          shared->place.file, shared->place.line);
        delivery_refuse(
            arena, shared,
            (PrmObstacle){reason,
                          "make the statements alike, or import these Replicats one by one, each for its own hub",
                          delivery->place});
    } else if (shared->key == NULL) {
        shared->key = delivery->key;
    } else if (delivery->key != NULL &&
               !g_str_equal(arena_join(arena, shared->key, "\n"), arena_join(arena, delivery->key, "\n"))) {
        importer_drop(importer, delivery->place, "KEYCOLS", "a table has one key, and an earlier Replicat has another");
    }
}

static const char *summarize(Arena *arena, const TableOutcome *outcome, guint site_count)
{
    const char *policy = prm_policy_yaml(arena, &outcome->policy);
    GPtrArray *lines = arena_list(arena);

    for (guint i = 0; i < site_count; i++) {
        g_ptr_array_add(lines, (void *)outcome->rules[i].text);
    }
    return arena_format(arena, "%s\n%s\n%s\n%s", arena_join(arena, lines, "\n"), outcome->shared->layout.summary,
                        arena_join(arena, outcome->shared->key, "\n"), policy != NULL ? policy : "");
}

TableOutcome outcome_find(Importer *importer, Arena *arena, const GPtrArray *sites, GHashTable *routes,
                          const PrmName *table)
{
    TableOutcome outcome = {.rules = ARENA_ARRAY(arena, Sql, sites->len),
                            .absent = arena_list(arena),
                            .selections = arena_list(arena),
                            .summary = ""};
    Delivery **deliveries = ARENA_ARRAY(arena, Delivery *, sites->len);
    Delivery *shared = NULL;

    for (guint i = 0; i < sites->len; i++) {
        const PrmSite *site = sites->pdata[i];
        Delivery *delivery = deliveries[i] = follow_routes(importer, arena, site, routes, table);

        outcome.rules[i] = delivery != NULL ? delivery->rule : SQL_FALSE;
        if (delivery == NULL) {
            g_ptr_array_add(outcome.absent, (void *)site->replicat->name);
        } else {
            outcome.shared = shared = shared != NULL ? shared : delivery;
            g_ptr_array_extend(outcome.selections, delivery->selections, NULL, NULL);
            add_delivery(importer, arena, shared, delivery);
        }
    }
    if (shared != NULL && shared->problem == NULL) {
        find_policy(importer, sites, deliveries, &outcome);
        outcome.summary = summarize(arena, &outcome, sites->len);
    }
    return outcome;
}
