/* A condition is taken as an AND of terms. Terms that do not read the row are evaluated now. Terms that read only the
 * row are checked first for each row. Of the terms that read both the row and the spoke:
 *  - each `key = var` groups the spokes in a hash table, and each group is planned again without that term;
 *  - then the list, range, prefix or OR that leaves the fewest spokes is looked up;
 *  - the remaining terms are evaluated for each spoke that is left.
 * A key is any expression that reads only the row. */
#include "routing/compile/index_planner.h"

enum {
    FEW_SPOKES = 2, /* for so few, evaluating is as fast as a look-up */
    MAX_SPLITS = 4,
    MAX_TRIED_TERMS = 8,
};

typedef struct {
    Arena *arena;
    SpokeSet spokes;
    uint32_t splits; /* how many hash tables lead to this scope */
} Scope;

/* A selector, and the terms that it replaces: one, two that make a range, or none if it only finds candidates. */
typedef struct {
    const Selector *selector;
    const Expression *term;
    const Expression *partner;
} Lookup;

static const Selector *plan_condition(Scope scope, const Expression *condition);
static const Selector *plan_terms(Scope scope, const GPtrArray *terms);

static bool tests_key(const Expression *term, ExpressionKind kind)
{
    bool tests = term->kind == kind && !term->operands[0]->reads_spoke;

    for (uint32_t i = 1; tests && i < term->count; i++) {
        tests = !term->operands[i]->reads_row;
    }
    return tests;
}

static bool is_equality(const Expression *term)
{
    return tests_key(term, EXPRESSION_COMPARE) && term->accepted == ORDER_EQUAL;
}

/* ORDER_GREATER for a lower limit on a key, ORDER_LESS for an upper one, and otherwise 0. */
static Order limit_side(const Expression *term)
{
    const Order side = tests_key(term, EXPRESSION_COMPARE) ? term->accepted & (ORDER_LESS | ORDER_GREATER) : 0;

    return side == ORDER_LESS || side == ORDER_GREATER ? side : 0;
}

static GPtrArray *terms_without(const GPtrArray *terms, const Expression *first, const Expression *second)
{
    GPtrArray *rest = g_ptr_array_sized_new(terms->len);

    for (guint i = 0; i < terms->len; i++) {
        if (terms->pdata[i] != first && terms->pdata[i] != second) {
            g_ptr_array_add(rest, terms->pdata[i]);
        }
    }
    return rest;
}

/* The values of the key for which an equality or a test of membership holds. */
static DatumSet wanted_keys(const Expression *term, uint32_t spoke)
{
    if (term->kind == EXPRESSION_MEMBER) {
        return expression_list(term->operands[1], spoke);
    }
    const Datum *value = expression_constant(term->operands[1], spoke);
    return (DatumSet){value, value->state == DATUM_PRESENT, false};
}

/* Adds a group for each key to `table`, and returns the array of them. All their spokes lie in one array too, which
 * keeps look-ups in the cache. */
static SpokeGroup *fill_groups(Scope scope, const Expression *term, GHashTable *table)
{
    size_t key_count = 0;

    for (uint32_t i = 0; i < scope.spokes.count; i++) {
        key_count += wanted_keys(term, scope.spokes.spokes[i]).count;
    }
    SpokeGroup *groups = ARENA_ARRAY(scope.arena, SpokeGroup, key_count);
    uint32_t *room = ARENA_ARRAY(scope.arena, uint32_t, key_count);

    for (uint32_t i = 0; i < scope.spokes.count; i++) {
        const DatumSet keys = wanted_keys(term, scope.spokes.spokes[i]);

        for (uint32_t j = 0; j < keys.count; j++) {
            SpokeGroup *group = g_hash_table_lookup(table, &keys.members[j]);
            if (group == NULL) {
                group = &groups[g_hash_table_size(table)];
                group->key = keys.members[j];
                g_hash_table_add(table, group);
            }
            group->count++;
        }
    }
    for (guint i = 0; i < g_hash_table_size(table); i++) {
        groups[i].spokes = room;
        room += groups[i].count;
        groups[i].count = 0;
    }
    for (uint32_t i = 0; i < scope.spokes.count; i++) {
        const DatumSet keys = wanted_keys(term, scope.spokes.spokes[i]);

        for (uint32_t j = 0; j < keys.count; j++) {
            SpokeGroup *group = g_hash_table_lookup(table, &keys.members[j]);
            group->spokes[group->count++] = scope.spokes.spokes[i];
        }
    }
    return groups;
}

/* `rest`, unless NULL, are further terms to plan for each group. */
static const Selector *plan_lookup(Scope scope, const Expression *term, const GPtrArray *rest)
{
    const TypeFamily *family = term->operands[0]->type->family;
    GHashTable *table =
        arena_adopt(scope.arena, g_hash_table_new(family->hash, family->equal), (GDestroyNotify)g_hash_table_unref);
    SpokeGroup *groups = fill_groups(scope, term, table);

    for (guint i = 0; rest != NULL && rest->len > 0 && i < g_hash_table_size(table); i++) {
        const Scope narrower = {scope.arena, {groups[i].spokes, groups[i].count}, scope.splits + 1};
        groups[i].narrower = plan_terms(narrower, rest);
    }
    return selector_lookup(scope.arena, term->operands[0], table);
}

/* Returns false if the limit is null, which no value meets. */
static bool apply_limit(Interval *interval, const Expression *term)
{
    const Limit limit = {expression_constant(term->operands[1], interval->spoke), (term->accepted & ORDER_EQUAL) != 0};

    *(limit_side(term) == ORDER_GREATER ? &interval->low : &interval->high) = limit;
    return limit.value->state == DATUM_PRESENT;
}

static const Selector *plan_range(Scope scope, const Expression *term, const Expression *partner)
{
    g_autofree Interval *list = g_new(Interval, scope.spokes.count);
    uint32_t count = 0;

    for (uint32_t i = 0; i < scope.spokes.count; i++) {
        list[count] = (Interval){.spoke = scope.spokes.spokes[i]};
        if (apply_limit(&list[count], term) && (partner == NULL || apply_limit(&list[count], partner))) {
            count++;
        }
    }
    return selector_range(scope.arena, term->operands[0], list, count);
}

static const Expression *opposite_limit(const GPtrArray *terms, const Expression *term)
{
    for (guint i = 0; i < terms->len; i++) {
        const Expression *other = terms->pdata[i];

        if (limit_side(other) != 0 && limit_side(other) != limit_side(term) &&
            expression_same(other->operands[0], term->operands[0])) {
            return other;
        }
    }
    return NULL;
}

/* The smallest text that is greater than all that start with `prefix`; NULL if there is none. */
static const Datum *prefix_end(Arena *arena, const GString *prefix)
{
    size_t length = prefix->len;

    while (length > 0 && (uint8_t)prefix->str[length - 1] == UINT8_MAX) {
        length--;
    }
    if (length == 0) {
        return NULL;
    }
    Datum *end = ARENA_ARRAY(arena, Datum, 1);
    uint8_t *bytes = arena_adopt(arena, g_memdup2(prefix->str, length), g_free);
    bytes[length - 1]++;
    *end = datum_text((const char *)bytes, length);
    return end;
}

/* In byte order, the texts with a given prefix are a range, whatever their collation. */
static const Selector *plan_prefix(Scope scope, const Expression *term)
{
    g_autofree Interval *list = g_new(Interval, scope.spokes.count);
    g_autofree Datum *starts = g_new(Datum, scope.spokes.count);
    g_autoptr(GString) prefix = g_string_new(NULL);
    uint32_t count = 0;

    for (uint32_t i = 0; i < scope.spokes.count; i++) {
        const uint32_t spoke = scope.spokes.spokes[i];
        Datum arguments[FUNCTION_MAX_ARGUMENTS] = {0};

        if (expression_constant_arguments(term, spoke, arguments)) {
            term->call.function->prefix(arguments, &term->call, g_string_truncate(prefix, 0));
            starts[count] = datum_text(arena_copy(scope.arena, prefix->str, prefix->len), prefix->len);
            list[count] = (Interval){spoke, {&starts[count], true}, {prefix_end(scope.arena, prefix), false}};
            count++;
        }
    }
    return selector_range(scope.arena, term->operands[0], list, count);
}

/* IS NOT DISTINCT FROM is an equality, except for the spokes whose value is null. */
static const Selector *plan_not_distinct(Scope scope, const Expression *term)
{
    const Selector **parts = ARENA_ARRAY(scope.arena, const Selector *, 2);
    uint32_t *spokes = ARENA_ARRAY(scope.arena, uint32_t, scope.spokes.count);
    Expression *is_null = expression_new(scope.arena, EXPRESSION_CALL, &TYPE_BOOLEAN, term->operands, 1);
    uint32_t count = 0;

    for (uint32_t i = 0; i < scope.spokes.count; i++) {
        spokes[count] = scope.spokes.spokes[i];
        count += wanted_keys(term, spokes[count]).count == 0;
    }
    is_null->call = (FunctionCall){.function = &FUNCTION_IS_NULL};
    parts[0] = plan_lookup(scope, term, NULL);
    parts[1] = selector_guard(scope.arena, is_null, selector_fixed(scope.arena, (SpokeSet){spokes, count}));
    return selector_union(scope.arena, parts, 2, scope.spokes.count);
}

static Lookup try_call(Scope scope, const Expression *term)
{
    const Function *function = term->call.function;

    if (function == &FUNCTION_IS_TRUE) {
        return (Lookup){plan_condition(scope, term->operands[0]), term, NULL};
    }
    if (!tests_key(term, EXPRESSION_CALL)) {
        return (Lookup){0};
    }
    if (function == &FUNCTION_SAME) {
        return (Lookup){plan_not_distinct(scope, term), term, NULL};
    }
    return (Lookup){.selector = function->prefix != NULL ? plan_prefix(scope, term) : NULL};
}

static const Selector *plan_union(Scope scope, const Expression *alternatives)
{
    const Selector **parts = ARENA_ARRAY(scope.arena, const Selector *, alternatives->count);

    for (uint32_t i = 0; i < alternatives->count; i++) {
        parts[i] = plan_condition(scope, alternatives->operands[i]);
    }
    return selector_union(scope.arena, parts, alternatives->count, scope.spokes.count);
}

/* The selector is NULL if the term cannot be looked up. */
static Lookup try_term(Scope scope, const GPtrArray *terms, const Expression *term)
{
    Lookup lookup = {.term = term};

    if (is_equality(term) || tests_key(term, EXPRESSION_MEMBER)) {
        lookup.selector = plan_lookup(scope, term, NULL);
    } else if (limit_side(term) != 0) {
        lookup.partner = opposite_limit(terms, term);
        lookup.selector = plan_range(scope, term, lookup.partner);
    } else if (term->kind == EXPRESSION_OR) {
        lookup.selector = plan_union(scope, term);
    } else if (term->kind == EXPRESSION_CALL) {
        lookup = try_call(scope, term);
    }
    return lookup;
}

static Lookup narrowest_lookup(Scope scope, const GPtrArray *terms)
{
    Lookup best = {0};

    for (guint i = 0, tried = 0; i < terms->len && tried < MAX_TRIED_TERMS; i++) {
        if (terms->pdata[i] == best.partner) {
            continue;
        }
        const Lookup lookup = try_term(scope, terms, terms->pdata[i]);
        if (lookup.selector == NULL) {
            continue;
        }
        if (best.selector == NULL || selector_max_spokes(lookup.selector) < selector_max_spokes(best.selector)) {
            best = lookup;
        }
        tried++;
    }
    return best;
}

/* Each of `terms` reads both the row and the spoke. */
static const Selector *plan_terms(Scope scope, const GPtrArray *terms)
{
    const bool worth_a_lookup = scope.spokes.count > FEW_SPOKES;

    /* Only equalities are nested. A list puts a spoke into many groups, so nested lists would multiply. */
    for (guint i = 0; worth_a_lookup && scope.splits < MAX_SPLITS && i < terms->len; i++) {
        if (is_equality(terms->pdata[i])) {
            g_autoptr(GPtrArray) rest = terms_without(terms, terms->pdata[i], NULL);
            return plan_lookup(scope, terms->pdata[i], rest);
        }
    }
    const Lookup best = worth_a_lookup ? narrowest_lookup(scope, terms) : (Lookup){0};
    const Selector *found = best.selector != NULL ? best.selector : selector_fixed(scope.arena, scope.spokes);
    g_autoptr(GPtrArray) rest = terms_without(terms, best.term, best.partner);

    return rest->len > 0 ? selector_filter(scope.arena, expression_join(scope.arena, EXPRESSION_AND, rest), found)
                         : found;
}

static SpokeSet spokes_where(Scope scope, const Expression *constant)
{
    uint32_t *spokes = ARENA_ARRAY(scope.arena, uint32_t, scope.spokes.count);
    uint32_t count = 0;

    for (uint32_t i = 0; i < scope.spokes.count; i++) {
        if (datum_is_true(*expression_constant(constant, scope.spokes.spokes[i]))) {
            spokes[count++] = scope.spokes.spokes[i];
        }
    }
    return (SpokeSet){spokes, count};
}

static const Selector *plan_condition(Scope scope, const Expression *condition)
{
    const bool is_and = condition->kind == EXPRESSION_AND;
    g_autoptr(GPtrArray) guards = g_ptr_array_new();
    g_autoptr(GPtrArray) terms = g_ptr_array_new();

    for (uint32_t i = 0; i < (is_and ? condition->count : 1); i++) {
        const Expression *term = is_and ? condition->operands[i] : condition;

        if (term->reads_row) {
            g_ptr_array_add(term->reads_spoke ? terms : guards, (void *)term);
        } else {
            scope.spokes = spokes_where(scope, term);
        }
    }
    const Selector *selector = plan_terms(scope, terms);
    if (guards->len == 0) {
        return selector;
    }
    return selector_guard(scope.arena, expression_join(scope.arena, EXPRESSION_AND, guards), selector);
}

const Selector *index_planner_plan(Arena *arena, const Expression *condition, SpokeSet spokes)
{
    return plan_condition((Scope){arena, spokes, 0}, condition);
}
