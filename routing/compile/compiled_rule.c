#include "routing/compile/compiled_rule.h"

#include "proto/record.h"
#include "routing/compile/binder.h"
#include "routing/compile/index_planner.h"
#include "routing/compile/vars.h"

struct CompiledRule {
    Arena *arena;
    const Selector *planned;
    const Selector *exhaustive; /* evaluates the whole rule for every spoke */
    uint32_t *columns;
    size_t column_count;
    const ColumnRead *column_reads;
    size_t column_read_count;
    Datum *row; /* a datum for each ColumnRead */
    uint32_t turn;

    uint32_t otherwise;      /* the index of that spoke, or NO_SPOKE */
    uint32_t *renumbered[2]; /* for each turn, if the rule was compiled without that spoke */
};

/* The spokes for which a rule is evaluated. */
typedef struct {
    Pb__Spoke **spokes;
    uint32_t count;
    uint32_t otherwise; /* that spoke's index among all spokes */
} Candidates;

static const Syntax *parse_checked(Arena *arena, const char *rule, const char *otherwise, Candidates *candidates,
                                   GError **error)
{
    const Syntax *syntax = syntax_parse(arena, rule, error);
    const Candidates all = *candidates;

    *candidates = (Candidates){ARENA_ARRAY(arena, Pb__Spoke *, all.count), 0, NO_SPOKE};
    for (uint32_t i = 0; syntax != NULL && i < all.count; i++) {
        const bool is_otherwise = otherwise[0] != '\0' && strcmp(all.spokes[i]->name, otherwise) == 0;
        candidates->otherwise = is_otherwise ? i : candidates->otherwise;
        if (!is_otherwise || !vars_are_all_missing(syntax, all.spokes[i])) {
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

static SpokeSet every_spoke(Arena *arena, uint32_t count)
{
    uint32_t *spokes = ARENA_ARRAY(arena, uint32_t, count);

    for (uint32_t i = 0; i < count; i++) {
        spokes[i] = i;
    }
    return (SpokeSet){spokes, count};
}

static void keep_column_reads(CompiledRule *compiled, const Pb__Table *table, const GArray *found)
{
    g_autofree bool *is_read = g_new0(bool, table->n_columns + 1);
    ColumnRead *column_reads = ARENA_ARRAY(compiled->arena, ColumnRead, found->len);

    for (guint i = 0; i < found->len; i++) {
        column_reads[i] = g_array_index(found, ColumnRead, i);
        is_read[column_reads[i].column] = true;
    }
    compiled->column_reads = column_reads;
    compiled->column_read_count = found->len;
    compiled->columns = ARENA_ARRAY(compiled->arena, uint32_t, found->len);
    compiled->row = ARENA_ARRAY(compiled->arena, Datum, found->len);
    for (uint32_t i = 0; i < table->n_columns; i++) {
        if (is_read[i]) {
            compiled->columns[compiled->column_count++] = i;
        }
    }
}

CompiledRule *rule_compile(const Pb__Table *table, Pb__Spoke *const *spokes, size_t spoke_count,
                           const ConstantReader *reader, GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(CompiledRule) compiled = g_memdup2(&(CompiledRule){.arena = arena_new()}, sizeof(CompiledRule));
    g_autoptr(GArray) column_reads = g_array_new(FALSE, FALSE, sizeof(ColumnRead));
    Candidates candidates = {(Pb__Spoke **)spokes, (uint32_t)spoke_count, NO_SPOKE};
    const Syntax *syntax = parse_checked(scratch, table->routing->where, table->routing->otherwise, &candidates, error);
    const Constants constants = {compiled->arena, candidates.spokes, candidates.count, reader, error};
    const Expression *rule = syntax != NULL ? binder_bind(syntax, table, &constants, column_reads) : NULL;

    if (rule == NULL) {
        return NULL;
    }
    keep_column_reads(compiled, table, column_reads);
    compiled->otherwise = candidates.otherwise;
    for (size_t i = 0; candidates.count < spoke_count && i < G_N_ELEMENTS(compiled->renumbered); i++) {
        compiled->renumbered[i] = ARENA_ARRAY(compiled->arena, uint32_t, spoke_count);
    }
    const SpokeSet all = every_spoke(compiled->arena, constants.spoke_count);
    compiled->planned = index_planner_plan(compiled->arena, rule, all);
    compiled->exhaustive = selector_filter(compiled->arena, rule, selector_fixed(compiled->arena, all));
    return g_steal_pointer(&compiled);
}

void compiled_rule_free(CompiledRule *compiled)
{
    if (compiled != NULL) {
        arena_free(compiled->arena);
        g_free(compiled);
    }
}

const uint32_t *rule_columns(const CompiledRule *compiled, size_t *count)
{
    *count = compiled->column_count;
    return compiled->columns;
}

void rule_mark_payload(const CompiledRule *compiled, Pb__Table *table)
{
    const bool has_any = table->routing->where[0] != '\0' && table->n_map == 0 && table_has_firm_key(table);

    for (uint32_t i = 0; i < table->n_columns; i++) {
        table->columns[i]->is_payload = has_any && !table_has_in_key(table, i);
    }
    for (size_t i = 0; i < compiled->column_count; i++) {
        table->columns[compiled->columns[i]]->is_payload = false;
    }
}

static Datum read_value(const ValueType *type, const Value *value)
{
    if (value->kind == VALUE_TEXT) {
        return type->parse(type, value->text, value->length);
    }
    return datum_without_value(value->kind == VALUE_NULL ? DATUM_NULL : DATUM_FAILED);
}

static SpokeSet with_otherwise(const CompiledRule *compiled, SpokeSet set)
{
    uint32_t *renumbered = compiled->renumbered[compiled->turn];

    if (set.count == 0) {
        return (SpokeSet){&compiled->otherwise, 1};
    }
    for (uint32_t i = 0; renumbered != NULL && i < set.count; i++) {
        renumbered[i] = set.spokes[i] + (set.spokes[i] >= compiled->otherwise);
    }
    return renumbered != NULL ? (SpokeSet){renumbered, set.count} : set;
}

bool rule_match(CompiledRule *compiled, const Value *row, SpokeSet *set)
{
    compiled->turn ^= 1;
    for (size_t i = 0; i < compiled->column_read_count; i++) {
        const ColumnRead column_read = compiled->column_reads[i];

        compiled->row[i] = read_value(column_read.type, &row[column_read.column]);
        if (compiled->row[i].state == DATUM_FAILED) {
            return false;
        }
    }
    Search search = {compiled->row, compiled->turn, false};
    *set = selector_run(compiled->planned, &search);
    if (G_UNLIKELY(search.failed)) {
        /* A look-up may have evaluated a term that another term protects, as in `n > spoke.least AND id % n = 0`. */
        search.failed = false;
        *set = selector_run(compiled->exhaustive, &search);
    }
    if (compiled->otherwise != NO_SPOKE && !search.failed) {
        *set = with_otherwise(compiled, *set);
    }
    return !search.failed;
}
