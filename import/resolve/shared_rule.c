#include "import/resolve/shared_rule.h"

#include "config/yaml/quote.h"
#include "routing/parse/lexer.h"

#include <string.h>

#define GAP "\n" /* stands for a constant in a shape; no rule from a parameter file has a line break */
#define LOWER_CASE_NAME G_CSET_a_2_z G_CSET_DIGITS "_"

enum {
    VAR_NAME_MAX_BYTES = 50,
    BIGINT_DIGITS = 18
};

/* A constant of a rule, or the constants after IN. */
typedef struct {
    const char *column; /* the last one before it */
    const char *sql;    /* a list with its IN or = */
    GPtrArray *values;  /* as YAML */
    bool is_list;
    bool is_numeric; /* it has a number that is no bigint */
} RuleConstant;

typedef struct {
    const char *shape; /* the rule with gaps for its constants */
    GPtrArray *constants;
} RuleShape;

/* What `= CONSTANT` counts as. */
typedef enum {
    EQUALITY_AS_VALUE,
    EQUALITY_AS_LIST,
} EqualityForm;

static bool take_literal(Arena *arena, const Token **at, RuleConstant *constant)
{
    const bool is_negative = token_is(*at, "-");
    const Token *token = *at + is_negative;

    if (token->kind == TOKEN_NUMBER) {
        g_ptr_array_add(constant->values, (void *)arena_format(arena, "%s%s", is_negative ? "-" : "", token->text));
        constant->is_numeric |= strchr(token->text, '.') != NULL || strlen(token->text) > BIGINT_DIGITS;
    } else if (token->kind == TOKEN_STRING && !is_negative) {
        g_ptr_array_add(constant->values, arena_text(arena, quote_yaml_item(token->text)));
    } else {
        return false;
    }
    *at = token + 1;
    return true;
}

/* Moves past the constant, if one starts here. */
static RuleConstant *take_constant(Arena *arena, const Token **next, EqualityForm form)
{
    const Token *at = *next;
    const bool has_parentheses = token_is(at, "in");
    const bool is_list = has_parentheses || (form == EQUALITY_AS_LIST && token_is(at, "="));

    if (!is_list && at->kind != TOKEN_NUMBER && at->kind != TOKEN_STRING && !token_is(at, "-")) {
        return NULL;
    }
    RuleConstant *constant = ARENA_ARRAY(arena, RuleConstant, 1);
    *constant = (RuleConstant){.values = arena_list(arena), .is_list = is_list};
    at += is_list;
    do {
        at += has_parentheses;
        if (!take_literal(arena, &at, constant) || (is_list && token_is(at, "%"))) {
            return NULL;
        }
    } while (has_parentheses && !token_is(at, ")"));
    *next = at + has_parentheses;
    return constant;
}

static RuleShape find_shape(Arena *arena, const char *rule, EqualityForm form)
{
    const Token *at = lexer_split(arena, rule, NULL);
    g_autoptr(GString) shape = g_string_new(NULL);
    GPtrArray *constants = arena_list(arena);
    const char *column = "value";
    const char *text = rule;

    while (at != NULL && at->kind != TOKEN_END) {
        const Token *first = at;
        RuleConstant *constant = take_constant(arena, &at, form);
        const char *start = text + strspn(text, " ");

        g_string_append_len(shape, text, start - text);
        at += constant == NULL;
        for (text = start; first < at; first++) {
            text += strspn(text, " ") + strlen(first->spelling);
        }
        if (constant != NULL) {
            constant->column = column;
            constant->sql = arena_copy(arena, start, (size_t)(text - start));
            g_ptr_array_add(constants, constant);
            g_string_append(shape, GAP);
        } else {
            g_string_append_len(shape, start, text - start);
            const bool is_word = at[-1].kind == TOKEN_WORD && !word_is_reserved(at[-1].text);
            column =
                (is_word || at[-1].kind == TOKEN_QUOTED_NAME) && !token_is(at - 1, "bpchar") ? at[-1].text : column;
        }
    }
    return (RuleShape){arena_format(arena, "%s%s", shape->str, text), constants};
}

/* The shape of each rule, in the form that makes the most of them alike. */
static const RuleShape *find_shapes(Arena *arena, const Sql *rules, guint count)
{
    const RuleShape *best = NULL;
    guint fewest = 0;

    for (EqualityForm form = EQUALITY_AS_VALUE; form <= EQUALITY_AS_LIST && fewest != 1; form++) {
        RuleShape *shapes = ARENA_ARRAY(arena, RuleShape, count);
        GHashTable *different = arena_table(arena);

        for (guint i = 0; i < count; i++) {
            shapes[i] = find_shape(arena, rules[i].text, form);
            g_hash_table_add(different, (void *)shapes[i].shape);
        }
        if (best == NULL || g_hash_table_size(different) < fewest) {
            best = shapes;
            fewest = g_hash_table_size(different);
        }
    }
    return best;
}

static bool has_values(const ImportedVar *var, const char *const *values, guint count)
{
    for (guint i = 0; i < count; i++) {
        if (!g_str_equal(var->values[i], values[i])) {
            return false;
        }
    }
    return true;
}

/* A var is called after its column, with a number if that name has other values. */
static const char *define_var(SpokeVars *vars, const char *column, const char **values)
{
    g_autofree char *plain = g_strcanon(g_ascii_strdown(column, -1), LOWER_CASE_NAME, '_');
    const bool is_usable = !g_ascii_isdigit(plain[0]) && !g_str_equal(plain, "name") && !word_is_reserved(plain);
    const char *stem = arena_format(vars->arena, "%s%.*s", is_usable ? "" : "own_", VAR_NAME_MAX_BYTES, plain);

    for (guint number = 1;; number++) {
        const char *name = number > 1 ? arena_format(vars->arena, "%s_%u", stem, number) : stem;
        ImportedVar *var = g_hash_table_lookup(vars->by_name, name);

        if (var == NULL) {
            var = ARENA_ARRAY(vars->arena, ImportedVar, 1);
            *var = (ImportedVar){name, values};
            g_ptr_array_add(vars->vars, var);
            g_hash_table_insert(vars->by_name, (void *)name, var);
        }
        if (has_values(var, values, vars->spokes->len)) {
            return name;
        }
    }
}

/* What stands in gap `index` for the spokes whose shape is that of `model`. */
static const char *fill_gap(SpokeVars *vars, const RuleShape *shapes, const RuleShape *model, guint index)
{
    Arena *arena = vars->arena;
    const RuleConstant *first = model->constants->pdata[index];
    const char **values = ARENA_ARRAY(arena, const char *, vars->spokes->len);
    bool differs = false;
    bool is_numeric = false;

    for (guint i = 0; i < vars->spokes->len; i++) {
        values[i] = first->is_list ? "[]" : "null";
        if (g_str_equal(shapes[i].shape, model->shape)) {
            const RuleConstant *own = shapes[i].constants->pdata[index];
            const char *list = arena_join(arena, own->values, ", ");

            values[i] = own->is_list ? arena_format(arena, "[%s]", list) : list;
            differs = differs || !g_str_equal(own->sql, first->sql);
            is_numeric = is_numeric || own->is_numeric;
        }
    }
    if (!differs) {
        return first->sql;
    }
    /* A var takes the type of its column, and a fraction is no valid integer. */
    const char *name = define_var(vars, first->column, values);
    return first->is_list ? arena_format(arena, "= ANY(spoke.%s%s)", name, is_numeric ? "::numeric[]" : "")
                          : arena_format(arena, "spoke.%s%s", name, is_numeric ? "::numeric" : "");
}

static const char *fill_gaps(SpokeVars *vars, const RuleShape *shapes, const RuleShape *model)
{
    g_auto(GStrv) pieces = g_strsplit(model->shape, GAP, -1);
    g_autoptr(GString) rule = g_string_new(pieces[0]);

    for (guint i = 0; i < model->constants->len; i++) {
        g_string_append(g_string_append(rule, fill_gap(vars, shapes, model, i)), pieces[i + 1]);
    }
    return arena_format(vars->arena, "%s", rule->str);
}

static Sql is_among(Arena *arena, const GPtrArray *names)
{
    const char *list = arena_join(arena, names, ", ");

    return (Sql){names->len == 1 ? arena_format(arena, "spoke.name = %s", list)
                                 : arena_format(arena, "spoke.name IN (%s)", list),
                 SQL_COMPARISON};
}

Sql shared_rule_make(SpokeVars *vars, const Sql *rules)
{
    Arena *arena = vars->arena;
    g_autoptr(Arena) scratch = arena_new();
    const guint count = vars->spokes->len;
    const RuleShape *shapes = find_shapes(scratch, rules, count);
    Sql *parts = ARENA_ARRAY(scratch, Sql, count);
    GHashTable *done = arena_table(scratch);
    guint part_count = 0;

    for (guint i = 0; i < count; i++) {
        if (sql_equal(rules[i], SQL_FALSE) || !g_hash_table_add(done, (void *)shapes[i].shape)) {
            continue;
        }
        GPtrArray *names = arena_list(scratch);
        for (guint k = i; k < count; k++) {
            if (g_str_equal(shapes[k].shape, shapes[i].shape)) {
                g_ptr_array_add(names, (void *)sql_string(scratch, vars->spokes->pdata[k]).text);
            }
        }
        parts[part_count++] = sql_and(arena, names->len == count ? SQL_TRUE : is_among(arena, names),
                                      (Sql){fill_gaps(vars, shapes, &shapes[i]), rules[i].level});
    }
    /* SQL needs no parentheses here, but readers do. */
    for (guint i = 0; part_count > 1 && i < part_count; i++) {
        parts[i] = parts[i].level == SQL_AND ? (Sql){sql_operand(arena, parts[i], SQL_ATOM), SQL_ATOM} : parts[i];
    }
    return sql_any(arena, parts, part_count);
}
