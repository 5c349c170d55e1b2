#include "routing/compile/selector.h"

typedef SpokeSet Run(const Selector *selector, Search *search);

struct Selector {
    Run *run;
    uint32_t max_spokes;
    uint32_t count;               /* of a union's parts */
    uint32_t spoke_count;         /* that a union chooses among */
    const Expression *expression; /* the condition or the key */
    union {
        const uint32_t *spokes;
        const Selector *inner;
        const Selector *const *parts;
        GHashTable *groups;
        const IntervalIndex *intervals;
    };
    uint32_t *results[2]; /* room for each turn */
    uint32_t *scratch;
};

static const uint32_t NOBODY[1];
static const SpokeSet NO_SPOKES = {NOBODY, 0};

/* Copies `fields` into the arena, with room for results of up to `capacity` spokes. */
static Selector *selector_new(Arena *arena, Selector fields, uint32_t capacity)
{
    Selector *selector = ARENA_ARRAY(arena, Selector, 1);

    *selector = fields;
    if (capacity > 0) {
        selector->results[0] = ARENA_ARRAY(arena, uint32_t, 2 * (size_t)capacity);
        selector->results[1] = selector->results[0] + capacity;
    }
    return selector;
}

static bool holds(const Expression *condition, Search *search, uint32_t spoke)
{
    const Datum verdict = expression_holds(condition, search->row, spoke);

    search->failed |= verdict.state == DATUM_FAILED;
    return datum_is_true(verdict);
}

static bool read_key(const Selector *selector, Search *search, Datum *key)
{
    *key = expression_value(selector->expression, search->row, 0);
    search->failed |= key->state == DATUM_FAILED;
    return key->state == DATUM_PRESENT;
}

static SpokeSet run_fixed(const Selector *selector, G_GNUC_UNUSED Search *search)
{
    return (SpokeSet){selector->spokes, selector->max_spokes};
}

const Selector *selector_fixed(Arena *arena, SpokeSet spokes)
{
    return selector_new(arena, (Selector){run_fixed, spokes.count, .spokes = spokes.spokes}, 0);
}

static SpokeSet run_guard(const Selector *selector, Search *search)
{
    return holds(selector->expression, search, 0) ? selector_run(selector->inner, search) : NO_SPOKES;
}

const Selector *selector_guard(Arena *arena, const Expression *condition, const Selector *inner)
{
    return selector_new(arena, (Selector){run_guard, inner->max_spokes, .expression = condition, .inner = inner}, 0);
}

static SpokeSet run_filter(const Selector *selector, Search *search)
{
    const SpokeSet candidates = selector_run(selector->inner, search);
    uint32_t *spokes = selector->results[search->turn];
    uint32_t count = 0;

    for (uint32_t i = 0; i < candidates.count; i++) {
        spokes[count] = candidates.spokes[i];
        count += holds(selector->expression, search, candidates.spokes[i]);
    }
    return (SpokeSet){spokes, count};
}

const Selector *selector_filter(Arena *arena, const Expression *condition, const Selector *inner)
{
    const Selector fields = {run_filter, inner->max_spokes, .expression = condition, .inner = inner};

    return selector_new(arena, fields, inner->max_spokes);
}

static uint32_t merge(SpokeSet left, SpokeSet right, uint32_t *merged)
{
    uint32_t count = 0;

    for (uint32_t i = 0, j = 0; i < left.count || j < right.count; count++) {
        const uint32_t from_left = i < left.count ? left.spokes[i] : UINT32_MAX;
        const uint32_t from_right = j < right.count ? right.spokes[j] : UINT32_MAX;

        merged[count] = MIN(from_left, from_right);
        i += from_left <= from_right;
        j += from_right <= from_left;
    }
    return count;
}

static SpokeSet run_union(const Selector *selector, Search *search)
{
    uint32_t *spokes = selector->results[search->turn];
    SpokeSet all = NO_SPOKES;

    for (uint32_t i = 0; i < selector->count && all.count < selector->spoke_count; i++) {
        const SpokeSet part = selector_run(selector->parts[i], search);

        if (all.count == 0 || part.count == selector->spoke_count) {
            all = part;
        } else if (part.count > 0) {
            if (all.spokes == spokes) {
                all.spokes = memcpy(selector->scratch, spokes, all.count * sizeof *spokes);
            }
            all = (SpokeSet){spokes, merge(all, part, spokes)};
        }
    }
    return all;
}

const Selector *selector_union(Arena *arena, const Selector *const *parts, uint32_t count, uint32_t spoke_count)
{
    Selector fields = {run_union, .count = count, .spoke_count = spoke_count, .parts = parts};

    for (uint32_t i = 0; i < count; i++) {
        fields.max_spokes = MIN(fields.max_spokes + parts[i]->max_spokes, spoke_count);
    }
    fields.scratch = ARENA_ARRAY(arena, uint32_t, fields.max_spokes);
    return selector_new(arena, fields, fields.max_spokes);
}

static SpokeSet run_lookup(const Selector *selector, Search *search)
{
    Datum key;
    const SpokeGroup *group = read_key(selector, search, &key) ? g_hash_table_lookup(selector->groups, &key) : NULL;

    if (group == NULL) {
        return NO_SPOKES;
    }
    return group->narrower != NULL ? selector_run(group->narrower, search) : (SpokeSet){group->spokes, group->count};
}

const Selector *selector_lookup(Arena *arena, const Expression *key, GHashTable *groups)
{
    Selector *selector = selector_new(arena, (Selector){run_lookup, .expression = key, .groups = groups}, 0);
    GHashTableIter iterator;
    void *entry = NULL;

    g_hash_table_iter_init(&iterator, groups);
    while (g_hash_table_iter_next(&iterator, &entry, NULL)) {
        const SpokeGroup *group = entry;
        const uint32_t max_spokes = group->narrower != NULL ? group->narrower->max_spokes : group->count;
        selector->max_spokes = MAX(selector->max_spokes, max_spokes);
    }
    return selector;
}

static SpokeSet run_range(const Selector *selector, Search *search)
{
    uint32_t *spokes = selector->results[search->turn];
    Datum key;

    return read_key(selector, search, &key) ? (SpokeSet){spokes, interval_index_find(selector->intervals, &key, spokes)}
                                            : NO_SPOKES;
}

const Selector *selector_range(Arena *arena, const Expression *key, const Interval *list, uint32_t count)
{
    const IntervalIndex *intervals = interval_index_new(arena, key->type->family, list, count);
    const Selector fields = {run_range, interval_index_overlap(intervals), .expression = key, .intervals = intervals};

    return selector_new(arena, fields, count);
}

uint32_t selector_max_spokes(const Selector *selector)
{
    return selector->max_spokes;
}

SpokeSet selector_run(const Selector *selector, Search *search)
{
    return selector->run(selector, search);
}
