#include "import/resolve/delivery.h"

#include <string.h>

/* The table's rows between two stages. */
typedef struct {
    Delivery delivery;
    RowColumns row;
} TableFlow;

typedef struct {
    Importer *importer;
    Arena *arena;
    const PrmName *table;
} Follower;

enum {
    JOINED_RULE_MAX_BYTES = 64 << 10,
    FLOWS_MAX = 8 /* more than one is refused at the end of the route */
};

static void take_problem(Arena *arena, Delivery *delivery, PrmPlace place, GError **problem)
{
    if (delivery->problem == NULL) {
        delivery->problem = arena_adopt(arena, g_steal_pointer(problem), (GDestroyNotify)g_error_free);
        delivery->place = place;
    }
}

void delivery_refuse(Arena *arena, Delivery *delivery, PrmObstacle obstacle)
{
    g_autoptr(GError) problem = NULL;

    error_set(&problem, ERROR_PROBLEM, "%s", obstacle.reason);
    error_hint(&problem, "%s", obstacle.hint);
    take_problem(arena, delivery, obstacle.place, &problem);
}

static void apply_filters(const Follower *follower, TableFlow *flow, const PrmSelection *selection)
{
    /* Deletes may be tested less than inserts: a site has no other rows to delete than those that passed. */
    const PrmChanges kinds[] = {PRM_INSERT, PRM_UPDATE, PRM_INSERT | PRM_DELETE};
    Arena *arena = follower->arena;
    Sql *parts = ARENA_ARRAY(arena, Sql, selection->filters->len);
    Sql rules[G_N_ELEMENTS(kinds)];

    for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
        for (guint i = 0; i < selection->filters->len; i++) {
            const PrmFilter *filter = selection->filters->pdata[i];
            const char *caveat = NULL;
            g_autoptr(GError) problem = NULL;
            const Formula *simple = formula_simplify(arena, filter->formula, &flow->row, &problem);

            if (simple == NULL || !translate_rule(arena, simple, &parts[i], &caveat, &problem)) {
                take_problem(arena, &flow->delivery, filter->place, &problem);
                return;
            }
            if (caveat != NULL) {
                importer_note(follower->importer, filter->place, "%s", caveat);
            }
            parts[i] = (filter->changes & kinds[k]) != 0 ? parts[i] : SQL_TRUE;
        }
        rules[k] = sql_all(arena, parts, selection->filters->len);
    }
    if (!sql_equal(rules[0], rules[1]) || !sql_equal(rules[0], rules[2])) {
        delivery_refuse(arena, &flow->delivery,
                        (PrmObstacle){"its FILTER treats inserts, updates and deletes differently",
                                      "if the site should have just the rows that match, remove ON and IGNORE",
                                      selection->place});
    }
    flow->delivery.rule = sql_and(arena, flow->delivery.rule, rules[0]);
}

/* KEYCOLS names the source's columns in TABLE, and the target's in MAP. */
static void apply_key(const Follower *follower, TableFlow *flow, const PrmSelection *selection, const RowColumns *row)
{
    GPtrArray *key = arena_list(follower->arena);

    for (guint i = 0; i < selection->key->len; i++) {
        const Formula *column = row_column(follower->arena, row, selection->key->pdata[i]);

        if (column == NULL || column->kind != FORMULA_COLUMN) {
            importer_drop(follower->importer, selection->place, "KEYCOLS",
                          "not all of its columns are plain columns of the source, so the table's own key is used");
            return;
        }
        texts_add_once(key, column->text);
    }
    flow->delivery.key = key;
}

static TableFlow *apply_selection(const Follower *follower, const TableFlow *before, PrmSelection *selection,
                                  const PrmProcess *process)
{
    Arena *arena = follower->arena;
    TableFlow *flow = ARENA_ARRAY(arena, TableFlow, 1);
    Delivery *delivery = &flow->delivery;
    g_autoptr(GError) problem = NULL;
    PrmPlace place = selection->place;

    *flow = *before;
    delivery->selections = arena_list(arena);
    g_ptr_array_extend(delivery->selections, before->delivery.selections, NULL, NULL);
    g_ptr_array_add(delivery->selections, selection);
    delivery->is_mapped_by_name = prm_name_is_exact(&selection->source);
    delivery->layout.target = prm_name_rename(arena, &before->delivery.layout.target, &selection->target);
    if (process->obstacle.reason != NULL || selection->obstacle.reason != NULL) {
        delivery_refuse(arena, delivery, process->obstacle.reason != NULL ? process->obstacle : selection->obstacle);
    }
    if (delivery->problem != NULL) {
        return flow;
    }
    delivery->place = selection->place;
    delivery->policy = prm_switches_policy(&selection->switches);
    apply_filters(follower, flow, selection);
    if (!row_columns_apply(arena, &flow->row, selection, &place, &problem) ||
        !layout_describe(arena, &flow->row, follower->table, &delivery->layout, &place, &problem) ||
        (!process->is_replicat && selection->assignments != NULL &&
         !layout_check_withheld(follower->importer, arena, &flow->row, &place, &problem))) {
        take_problem(arena, delivery, place, &problem);
    } else if (selection->key != NULL) {
        apply_key(follower, flow, selection, process->is_replicat ? &flow->row : &before->row);
    }
    return flow;
}

static bool has_same_target(const TableFlow *one, const TableFlow *other)
{
    return g_str_equal(one->delivery.layout.target.schema, other->delivery.layout.target.schema) &&
           g_str_equal(one->delivery.layout.target.table, other->delivery.layout.target.table);
}

/* Rows that take several ways to the same table arrive if one of the ways lets them. */
static void add_flow(const Follower *follower, GPtrArray *flows, TableFlow *flow)
{
    const PrmObstacle too_many = {"it has too many statements", "join them into one", flow->delivery.place};

    for (guint i = 0; i < flows->len && flow->delivery.problem == NULL; i++) {
        Delivery *earlier = &((TableFlow *)flows->pdata[i])->delivery;

        if (earlier->problem == NULL && g_str_equal(earlier->layout.summary, flow->delivery.layout.summary)) {
            earlier->rule = sql_or(follower->arena, earlier->rule, flow->delivery.rule);
            g_ptr_array_add(earlier->selections, flow->delivery.selections->pdata[flow->delivery.selections->len - 1]);
            if (strlen(earlier->rule.text) > JOINED_RULE_MAX_BYTES) {
                delivery_refuse(follower->arena, earlier, too_many);
            }
            return;
        }
    }
    if (flows->len == FLOWS_MAX) {
        g_ptr_array_set_size(flows, FLOWS_MAX - 1);
        delivery_refuse(follower->arena, &flow->delivery, too_many);
    }
    g_ptr_array_add(flows, flow);
}

/* For the same source and target, a statement with the exact name wins over a wildcard. Of equal ones, a Replicat
 * uses only the first, unless ALLOWDUPTARGETMAP is set. */
static bool is_overruled(const TableFlow *flow, const PrmSelection *selection, const GPtrArray *earlier_flows,
                         bool is_replicat)
{
    if (prm_switches_allow_duplicates(&selection->switches) ||
        (selection->obstacle.reason != NULL && flow->delivery.is_mapped_by_name)) {
        return false;
    }
    for (guint i = 0; i < earlier_flows->len; i++) {
        const TableFlow *earlier = earlier_flows->pdata[i];

        if (has_same_target(earlier, flow) &&
            (is_replicat || earlier->delivery.is_mapped_by_name != flow->delivery.is_mapped_by_name)) {
            return true;
        }
    }
    return false;
}

static GPtrArray *pass_stage(const Follower *follower, const GPtrArray *flows, const PrmStage *stage)
{
    GPtrArray *passed = arena_list(follower->arena);

    for (guint i = 0; i < flows->len; i++) {
        const TableFlow *before = flows->pdata[i];
        const GPtrArray *selections = prm_stage_find(follower->arena, stage, &before->delivery.layout.target);
        GPtrArray *own = arena_list(follower->arena);

        for (guint k = 0; k < selections->len; k++) {
            PrmSelection *selection = selections->pdata[k];
            TableFlow *flow = apply_selection(follower, before, selection, stage->process);

            if (is_overruled(flow, selection, own, stage->process->is_replicat)) {
                selection->is_overruled = true;
            } else {
                add_flow(follower, own, flow);
            }
        }
        g_ptr_array_extend(passed, own, NULL, NULL);
    }
    GPtrArray *joined = arena_list(follower->arena);
    for (guint i = 0; i < passed->len; i++) {
        add_flow(follower, joined, passed->pdata[i]);
    }
    return joined;
}

Delivery *delivery_follow(Importer *importer, Arena *arena, const PrmRoute *route, const PrmName *table)
{
    const Follower follower = {importer, arena, table};
    TableFlow start = {.delivery = {.rule = SQL_TRUE, .layout.target = *table, .selections = arena_list(arena)}};
    GPtrArray *flows = arena_list(arena);

    g_ptr_array_add(flows, &start);
    for (guint i = 0; i < route->count; i++) {
        flows = pass_stage(&follower, flows, route->stages[i]);
    }
    if (flows->len == 0) {
        return NULL;
    }
    TableFlow *first = flows->pdata[0];
    for (guint i = 1; i < flows->len; i++) {
        Delivery *other = &((TableFlow *)flows->pdata[i])->delivery;

        delivery_refuse(arena, other,
                        (PrmObstacle){"several statements write it to one site, as different tables or with different "
                                      "columns, and a spoke has only one copy",
                                      "keep one of them; to take a table out of a wildcard, add MAPEXCLUDE or "
                                      "TABLEEXCLUDE",
                                      other->place});
        g_ptr_array_extend(first->delivery.selections, other->selections, NULL, NULL);
        if (first->delivery.problem == NULL) {
            first->delivery.problem = other->problem;
            first->delivery.place = other->place;
        }
    }
    if (first->delivery.problem == NULL) {
        layout_note_differences(importer, arena, &first->row, first->delivery.place);
    }
    return &first->delivery;
}
