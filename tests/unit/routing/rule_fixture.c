#include "tests/unit/routing/rule_fixture.h"

#include "routing/compile/binder.h"
#include "routing/compile/index_planner.h"

#include <criterion/criterion.h>

static char *LABELS[] = {"low", "mid", "high"};

static const Pb__Column COLUMNS[] = {
    {.name = "id", .type = "bigint", .base_type_oid = 20},
    {.name = "n", .type = "integer", .base_type_oid = 23},
    {.name = "small", .type = "smallint", .base_type_oid = 21},
    {.name = "zone",
     .type = "text",
     .base_type_oid = 25,
     .collation = "C",
     .equal_by_bytes = true,
     .ordered_by_bytes = true},
    {.name = "town", .type = "character varying", .base_type_oid = 1043, .collation = "en_US", .equal_by_bytes = true},
    {.name = "Mixed Case",
     .type = "public.title",
     .type_oid = 70000,
     .base_type_oid = 25,
     .collation = "en_US",
     .equal_by_bytes = true},
    {.name = "loose", .type = "text", .base_type_oid = 25, .collation = "ignore_case"},
    {.name = "price", .type = "numeric(8,2)", .base_type_oid = 1700},
    {.name = "ratio", .type = "real", .base_type_oid = 700},
    {.name = "weight", .type = "double precision", .base_type_oid = 701},
    {.name = "code", .type = "character(4)", .base_type_oid = 1042, .equal_by_bytes = true, .ordered_by_bytes = true},
    {.name = "flag", .type = "boolean", .base_type_oid = 16},
    {.name = "uuid", .type = "uuid", .base_type_oid = 2950},
    {.name = "day", .type = "date", .base_type_oid = 1082},
    {.name = "stamp", .type = "timestamp", .base_type_oid = 1114},
    {.name = "instant", .type = "timestamptz", .base_type_oid = 1184},
    {.name = "level",
     .type = "public.grade",
     .base_type = "public.grade",
     .base_type_oid = 70001,
     .is_enum = true,
     .enum_labels = LABELS,
     .n_enum_labels = 3},
    {.name = "json", .type = "jsonb", .base_type_oid = 3802},
};

static void *keep(GPtrArray *parts, void *part)
{
    g_ptr_array_add(parts, part);
    return part;
}

static Pb__Var *make_var(GPtrArray *parts, const char *assignment)
{
    g_auto(GStrv) sides = g_strsplit(assignment, "=", 2);
    Pb__Var *var = keep(parts, g_new0(Pb__Var, 1));

    var->name = keep(parts, g_strdup(sides[0]));
    var->is_list = sides[1][0] == '[';
    g_auto(GStrv) values = g_strsplit(g_strstrip(g_strdelimit(sides[1], "[]", ' ')), ",", -1);
    var->n_values = g_strv_length(values);
    var->values = keep(parts, g_new(Pb__Scalar *, var->n_values));
    for (size_t i = 0; i < var->n_values; i++) {
        var->values[i] = keep(parts, g_new0(Pb__Scalar, 1));
        var->values[i]->text = keep(parts, g_strdup(values[i]));
        var->values[i]->is_null = strcmp(values[i], "~") == 0;
    }
    return var;
}

TestSpokes *test_spokes_new(const char *description)
{
    g_auto(GStrv) each = g_strsplit(description, ";", -1);
    GPtrArray *parts = g_ptr_array_new_with_free_func(g_free);
    TestSpokes *spokes = keep(parts, g_new(TestSpokes, 1));

    *spokes = (TestSpokes){keep(parts, g_new(Pb__Spoke *, g_strv_length(each))), g_strv_length(each), parts};
    for (size_t i = 0; i < spokes->count; i++) {
        g_auto(GStrv) assignments = g_strsplit(g_strstrip(each[i]), " ", -1);
        Pb__Spoke *spoke = keep(parts, g_new0(Pb__Spoke, 1));

        spoke->name = keep(parts, g_strdup_printf("s%zu", i));
        spoke->n_vars = g_strv_length(assignments);
        spoke->vars = keep(parts, g_new(Pb__Var *, spoke->n_vars));
        for (size_t j = 0; j < spoke->n_vars; j++) {
            spoke->vars[j] = make_var(parts, assignments[j]);
        }
        spokes->spokes[i] = spoke;
    }
    return spokes;
}

void test_spokes_free(TestSpokes *spokes)
{
    g_ptr_array_unref(spokes->parts);
}

static const char *read_constant(void *parts, const char *type, const char *spelling, GError **error)
{
    gint64 integer = 0;

    if (strcmp(spelling, "unreachable") == 0) {
        error_set(error, ERROR_RETRY, "the connection was lost");
        return NULL;
    }
    if (strcmp(type, "bigint") != 0) {
        return keep(parts, g_strdup(spelling));
    }
    if (!g_ascii_string_to_signed(spelling, 10, INT64_MIN, INT64_MAX, &integer, NULL)) {
        error_set(error, ERROR_CONFIG, "invalid input: %s", spelling);
        return NULL;
    }
    return keep(parts, g_strdup_printf("%" G_GINT64_FORMAT, integer));
}

static Pb__Table make_table(GPtrArray *parts, const char *rule)
{
    const Pb__TableRouting routing = {.where = keep(parts, g_strdup(rule)), .otherwise = ""};
    const Pb__Table table = {
        .label = "public.item",
        .encoding = "UTF8",
        .is_multibyte = true,
        .routing = keep(parts, g_memdup2(&routing, sizeof routing)),
        .columns = keep(parts, g_new(Pb__Column *, G_N_ELEMENTS(COLUMNS))),
        .n_columns = G_N_ELEMENTS(COLUMNS),
    };

    for (size_t i = 0; i < table.n_columns; i++) {
        table.columns[i] = keep(parts, g_memdup2(&COLUMNS[i], sizeof COLUMNS[i]));
    }
    return table;
}

/* Everything that the routes were compiled from is gone on return. */
CompiledRule *test_rule_compile(const char *rule, const char *spokes, GError **error)
{
    g_autoptr(TestSpokes) made = test_spokes_new(spokes);
    const Pb__Table table = make_table(made->parts, rule);

    return rule_compile(&table, made->spokes, made->count, &(ConstantReader){read_constant, made->parts}, error);
}

uint32_t test_rule_max_spokes(const char *rule, const char *spokes)
{
    g_autoptr(TestSpokes) made = test_spokes_new(spokes);
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(ColumnRead));
    const Pb__Table table = make_table(made->parts, rule);
    const ConstantReader reader = {read_constant, made->parts};
    const Constants constants = {arena, made->spokes, (uint32_t)made->count, &reader, NULL};
    const Expression *condition = binder_bind(syntax_parse(arena, rule, NULL), &table, &constants, readings);
    uint32_t *all = ARENA_ARRAY(arena, uint32_t, made->count);

    cr_assert_not_null(condition, "%s", rule);
    for (uint32_t i = 0; i < constants.spoke_count; i++) {
        all[i] = i;
    }
    return selector_max_spokes(index_planner_plan(arena, condition, (SpokeSet){all, constants.spoke_count}));
}

static Value make_value(const char *text)
{
    if (strcmp(text, "~") == 0 || strcmp(text, "?") == 0) {
        return (Value){.kind = *text == '~' ? VALUE_NULL : VALUE_ABSENT};
    }
    return (Value){text, (uint32_t)strlen(text), VALUE_TEXT};
}

bool test_rule_match(CompiledRule *compiled, const char *row, SpokeSet *set)
{
    g_auto(GStrv) assignments = g_strsplit(row, " ", -1);
    Value values[G_N_ELEMENTS(COLUMNS)] = {0};

    for (char **assignment = assignments; *assignment != NULL; assignment++) {
        const size_t name_bytes = strcspn(*assignment, "=");

        for (size_t i = 0; i < G_N_ELEMENTS(COLUMNS); i++) {
            if (strncmp(COLUMNS[i].name, *assignment, name_bytes) == 0) {
                values[i] = make_value(g_strdelimit(*assignment + name_bytes + 1, "^", ' '));
            }
        }
    }
    return rule_match(compiled, values, set);
}

static char *route(const char *rule, const char *spokes, const char *row)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CompiledRule) compiled = test_rule_compile(rule, spokes, &error);
    SpokeSet set;

    cr_assert_not_null(compiled, "%.200s: %s", rule, error != NULL ? error->message : "");
    if (!test_rule_match(compiled, row, &set)) {
        return g_strdup("fails");
    }
    GString *listed = g_string_new(NULL);
    for (uint32_t i = 0; i < set.count; i++) {
        g_string_append_printf(listed, "%s%u", i > 0 ? " " : "", set.spokes[i]);
    }
    return g_string_free(listed, FALSE);
}

void assert_routed(const char *rule, const char *spokes, const char *row, const char *expected)
{
    g_autofree char *found = route(rule, spokes, row);

    cr_assert_str_eq(found, expected, "%.200s sends %s to \"%s\", not \"%s\"", rule, row, found, expected);
}

void assert_truth(const char *rule, const char *row, const char *expected)
{
    g_autofree char *probe =
        g_strdup_printf("spoke.name = 's0' AND (%s\n) OR spoke.name = 's1' AND NOT (%s\n)", rule, rule);
    const char *const truths[] = {"true", "false", "null", "fails"};
    const char *const spokes[] = {"0", "1", "", "fails"};

    for (size_t i = 0; i < G_N_ELEMENTS(truths); i++) {
        if (strcmp(truths[i], expected) == 0) {
            assert_routed(probe, ";", row, spokes[i]);
            return;
        }
    }
    cr_assert_fail("%s is no truth value", expected);
}

void assert_rule_refused(const char *rule, const char *spokes, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CompiledRule) compiled = test_rule_compile(rule, spokes, &error);

    cr_assert_null(compiled, "%.200s was accepted", rule);
    cr_assert(error_is(error, ERROR_CONFIG));
    cr_assert_not_null(strstr(error->message, expected), "%.200s: %s", rule, error->message);
}
