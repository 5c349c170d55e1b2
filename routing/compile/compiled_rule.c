#include "routing/compile/compiled_rule.h"

#include "proto/record.h"
#include "routing/compile/binder.h"
#include "routing/compile/index_planner.h"
#include "routing/compile/vars.h"

#define NO_SPOKE UINT32_MAX

struct CompiledRule {
    Arena *arena;
    const Selector *planned;
    const Selector *exhaustive; /* evaluates the whole rule for every spoke */
    uint32_t *columns;
    size_t column_count;
    const ColumnRead *readings;
    size_t reading_count;
    Datum *row; /* a datum for each reading */
    uint32_t turn;

    uint32_t otherwise;      /* the index of that spoke, or NO_SPOKE */
    uint32_t *renumbered[2]; /* room for a set in each turn, if the rule was compiled without that spoke */
};

/* The spokes for which a rule is evaluated. */
typedef struct {
    Pb__Spoke **spokes;
    uint32_t count;
    uint32_t otherwise; /* its index among all */
} Candidates;

static const Syntax *parse_checked(Arena *arena, const char *rule, const char *otherwise, Candidates *candidates,
                                   GError **error)
{
    const Syntax *syntax = syntax_parse(arena, rule, error);
    const Candidates all = *candidates;

    *candidates = (Candidates){ARENA_ARRAY(arena, Pb__Spoke *, all.count), 0, NO_SPOKE};
    for (uint32_t i = 0; syntax != NULL && i < all.count; i++) {
        const bool takes_rest = otherwise[0] != '\0' && strcmp(all.spokes[i]->name, otherwise) == 0;
        candidates->otherwise = takes_rest ? i : candidates->otherwise;
        if (!takes_rest || !vars_are_all_missing(syntax, all.spokes[i])) {
            candidates->spokes[candidates->count++] = all.spokes[i];
        }
    }
    return syntax != NULL && vars_check(syntax, candidates->spokes, candidates->count, error) ? syntax : NULL;
}

bool rule_check(const char *rule, const char *otherwise, Pb__Spoke *const *spokes, size_t spoke_count, GError **error)
{
    g_autoptr(Arena) arena = arena_new();

    return parse_checked(arena, rule, otherwise, &(Candidates){(Pb__Spoke **)spokes, (uint32_t)spoke_count, NO_SPOKE},
                         error) != NULL;
}

static CompiledRule *routes_new(const Pb__Table *table)
{
    CompiledRule *routes = g_new0(CompiledRule, 1);

    routes->arena = arena_new();
    routes->columns = ARENA_ARRAY(routes->arena, uint32_t, table->n_columns);
    return routes;
}

static SpokeSet every_spoke(Arena *arena, uint32_t count)
{
    uint32_t *spokes = ARENA_ARRAY(arena, uint32_t, count);

    for (uint32_t i = 0; i < count; i++) {
        spokes[i] = i;
    }
    return (SpokeSet){spokes, count};
}

static void keep_readings(CompiledRule *routes, const Pb__Table *table, const GArray *found)
{
    g_autofree bool *is_read = g_new0(bool, table->n_columns + 1);
    ColumnRead *readings = ARENA_ARRAY(routes->arena, ColumnRead, found->len);

    for (guint i = 0; i < found->len; i++) {
        readings[i] = g_array_index(found, ColumnRead, i);
        is_read[readings[i].column] = true;
    }
    routes->readings = readings;
    routes->reading_count = found->len;
    routes->row = ARENA_ARRAY(routes->arena, Datum, found->len);
    for (uint32_t i = 0; i < table->n_columns; i++) {
        if (is_read[i]) {
            routes->columns[routes->column_count++] = i;
        }
    }
}

CompiledRule *rule_compile(const Pb__Table *table, Pb__Spoke *const *spokes, size_t spoke_count,
                           const ConstantReader *reader, GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(CompiledRule) routes = routes_new(table);
    g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(ColumnRead));
    Candidates candidates = {(Pb__Spoke **)spokes, (uint32_t)spoke_count, NO_SPOKE};
    const Syntax *syntax = parse_checked(scratch, table->where, table->otherwise, &candidates, error);
    const Constants constants = {routes->arena, candidates.spokes, candidates.count, reader, error};
    const Expression *rule = syntax != NULL ? binder_bind(syntax, table, &constants, readings) : NULL;

    if (rule == NULL) {
        return NULL;
    }
    keep_readings(routes, table, readings);
    routes->otherwise = candidates.otherwise;
    for (size_t i = 0; candidates.count < spoke_count && i < G_N_ELEMENTS(routes->renumbered); i++) {
        routes->renumbered[i] = ARENA_ARRAY(routes->arena, uint32_t, spoke_count);
    }
    const SpokeSet all = every_spoke(routes->arena, constants.spoke_count);
    routes->planned = index_planner_plan(routes->arena, rule, all);
    routes->exhaustive = selector_filter(routes->arena, rule, selector_fixed(routes->arena, all));
    return g_steal_pointer(&routes);
}

void compiled_rule_free(CompiledRule *routes)
{
    if (routes != NULL) {
        arena_free(routes->arena);
        g_free(routes);
    }
}

const uint32_t *rule_columns(const CompiledRule *routes, size_t *count)
{
    *count = routes->column_count;
    return routes->columns;
}

void rule_mark_payload(const CompiledRule *routes, Pb__Table *table)
{
    const bool has_any = table->where[0] != '\0' && table->n_map == 0 && table_has_firm_key(table);

    for (uint32_t i = 0; i < table->n_columns; i++) {
        table->columns[i]->is_payload = has_any && !table_has_in_key(table, i);
    }
    for (size_t i = 0; i < routes->column_count; i++) {
        table->columns[routes->columns[i]]->is_payload = false;
    }
}

static Datum read_value(const ValueType *type, const Value *value)
{
    if (value->kind == VALUE_TEXT) {
        return type->parse(type, value->text, value->length);
    }
    return datum_without_value(value->kind == VALUE_NULL ? DATUM_NULL : DATUM_FAILED);
}

static SpokeSet with_otherwise(const CompiledRule *routes, SpokeSet set)
{
    uint32_t *renumbered = routes->renumbered[routes->turn];

    if (set.count == 0) {
        return (SpokeSet){&routes->otherwise, 1};
    }
    for (uint32_t i = 0; renumbered != NULL && i < set.count; i++) {
        renumbered[i] = set.spokes[i] + (set.spokes[i] >= routes->otherwise);
    }
    return renumbered != NULL ? (SpokeSet){renumbered, set.count} : set;
}

bool rule_match(CompiledRule *routes, const Value *row, SpokeSet *set)
{
    routes->turn ^= 1;
    for (size_t i = 0; i < routes->reading_count; i++) {
        const ColumnRead reading = routes->readings[i];

        routes->row[i] = read_value(reading.type, &row[reading.column]);
        if (routes->row[i].state == DATUM_FAILED) {
            return false;
        }
    }
    Search search = {routes->row, routes->turn, false};
    *set = selector_run(routes->planned, &search);
    if (G_UNLIKELY(search.failed)) {
        /* The plan may have evaluated a term that another one protects, as in `n > spoke.least AND id % n = 0`. */
        search.failed = false;
        *set = selector_run(routes->exhaustive, &search);
    }
    if (routes->otherwise != NO_SPOKE && !search.failed) {
        *set = with_otherwise(routes, *set);
    }
    return !search.failed;
}

SetChange spoke_sets_compare(SpokeSet before, SpokeSet after, uint32_t *const room[3])
{
    SetChange change = {{room[0], 0}, {room[1], 0}, {room[2], 0}};

    for (uint32_t had = 0, has = 0; had < before.count || has < after.count;) {
        const uint32_t old_spoke = had < before.count ? before.spokes[had] : NO_SPOKE;
        const uint32_t new_spoke = has < after.count ? after.spokes[has] : NO_SPOKE;

        if (old_spoke < new_spoke) {
            room[0][change.leaving.count++] = old_spoke;
        } else if (old_spoke == new_spoke) {
            room[1][change.staying.count++] = old_spoke;
        } else {
            room[2][change.arriving.count++] = new_spoke;
        }
        had += old_spoke <= new_spoke;
        has += new_spoke <= old_spoke;
    }
    return change;
}
