/* Translates conditions. A rule lacks most functions, so some comparisons become others with the same result. */
#include "import/translate/arithmetic.h"
#include "import/translate/letter_case.h"
#include "import/translate/translator.h"

#include <string.h>

#define COMPARISONS "= <> < <= > >="

#define TEXT_ORDER_CAVEAT "the rule puts text in order, so the source's column needs COLLATE \"C\""

enum {
    PATTERN_MAX_CHARACTERS = 4000
};

bool formula_is_condition(const Formula *formula)
{
    return formula_is(formula, "AND OR NOT @STREQ @STRNEQ @STREQNULL @VALONEOF @COLTEST " COMPARISONS);
}

static bool holds(gint64 left, const char *symbol, gint64 right)
{
    return strchr(symbol, left < right ? '<' : left > right ? '>' : '=') != NULL;
}

static bool is_order(const char *symbol)
{
    return !word_is_among(symbol, "= <>");
}

static const Formula *number(const Translator *translator, gint64 value)
{
    return formula_leaf(translator->arena, FORMULA_NUMBER, arena_format(translator->arena, "%" G_GINT64_FORMAT, value));
}

/* One side of @STREQ or @STRCMP, or of their variants that compare only the first characters. */
static const Formula *compared_string(const Translator *translator, const Formula *call, guint index)
{
    Arena *arena = translator->arena;
    const Formula *string = call->operands[index];
    gint64 length = G_MAXINT;

    if (call->count > 2 && (string->kind != FORMULA_STRING || !formula_is_integer(call->operands[2], &length))) {
        string = CALL_OF(arena, "@STREXT", string, number(translator, 1), call->operands[2]);
    }
    if (string->kind != FORMULA_STRING) {
        return CALL_OF(arena, UNPADDED, formula_is(string, "@STRRTRIM") ? string->operands[0] : string);
    }
    char *kept = g_utf8_substring(string->text, 0, CLAMP(length, 0, g_utf8_strlen(string->text, -1)));
    for (size_t end = strlen(kept); end > 0 && kept[end - 1] == ' '; end--) {
        kept[end - 1] = '\0';
    }
    return formula_leaf(arena, FORMULA_STRING, arena_text(arena, kept));
}

/* Matches `skipped` characters, and then the literal text. `lead` is "%" for anywhere after them. */
static Sql like(Translator *translator, const Formula *subject, gint64 skipped, const char *lead, const char *literal)
{
    if (skipped > PATTERN_MAX_CHARACTERS) {
        return translator_refuse(translator, "a rule cannot count over %d characters", PATTERN_MAX_CHARACTERS);
    }
    g_autofree char *blanks = g_strnfill((gsize)MAX(skipped, 0), '_');
    g_autoptr(GString) pattern = g_string_append(g_string_new(blanks), lead);

    for (const char *at = literal; *at != '\0'; at++) {
        g_string_append_printf(pattern, "%s%c", strchr("%_\\", *at) != NULL ? "\\" : "", *at);
    }
    return translator_sql(translator, SQL_COMPARISON, "%s LIKE %s",
                          translate_operand(translator, subject, SQL_CONCATENATION),
                          sql_string(translator->arena, g_string_append_c(pattern, '%')->str).text);
}

/* For a value that is one number where `test` is true, and another where it is false. NULL stays NULL. */
static Sql by_outcome(const Translator *translator, Sql test, bool if_true, bool if_false)
{
    const Sql opposite = sql_not(translator->arena, test);

    if (if_true == if_false) {
        return (if_true ? sql_or : sql_and)(translator->arena, test, opposite);
    }
    return if_true ? test : opposite;
}

/* @STRFIND is a position, or 0. Its text is NULL if LIKE cannot say the same. */
static Sql compare_position(Translator *translator, const Formula *call, const char *symbol, gint64 value)
{
    gint64 start = 1;

    if (call->operands[1]->kind != FORMULA_STRING ||
        (call->count > 2 && !formula_is_integer(call->operands[2], &start)) || start < 1) {
        return (Sql){0};
    }
    if (value == 1 && start == 1 && !is_order(symbol)) {
        return by_outcome(translator, like(translator, call->operands[0], 0, "", call->operands[1]->text),
                          holds(1, symbol, 1), holds(0, symbol, 1));
    }
    if (value > 1 || holds(1, symbol, value) != holds(2, symbol, value)) {
        return (Sql){0};
    }
    return by_outcome(translator, like(translator, call->operands[0], start - 1, "%", call->operands[1]->text),
                      holds(1, symbol, value), holds(0, symbol, value));
}

static Sql compare_length(Translator *translator, const Formula *string, const char *symbol, gint64 value)
{
    Arena *arena = translator->arena;
    const Sql reaches = like(translator, string, value, "", "");
    const Sql exceeds = like(translator, string, MIN(value, G_MAXINT) + 1, "", "");

    if (!is_order(symbol)) {
        return by_outcome(translator, sql_and(arena, reaches, sql_not(arena, exceeds)), *symbol == '=', *symbol != '=');
    }
    return by_outcome(translator, word_is_among(symbol, ">= <") ? reaches : exceeds, *symbol == '>', *symbol == '<');
}

static Sql compare(Translator *translator, const Formula *left, const char *symbol, const Formula *right);

/* Its text is NULL if the comparison needs no other form, or has none. */
static Sql compare_with_integer(Translator *translator, const Formula *left, const char *symbol, gint64 value)
{
    gint64 own = 0;

    if (formula_is_integer(left, &own)) {
        return holds(own, symbol, value) ? SQL_TRUE : SQL_FALSE;
    }
    if (formula_is_condition(left)) {
        return by_outcome(translator, translate_condition(translator, left), holds(1, symbol, value),
                          holds(0, symbol, value));
    }
    if (formula_is(left, "@STRCMP @STRNCMP") && holds(-1, symbol, value) == holds(1, symbol, value)) {
        const Sql same =
            compare(translator, compared_string(translator, left, 0), "=", compared_string(translator, left, 1));
        return by_outcome(translator, same, holds(0, symbol, value), holds(1, symbol, value));
    }
    if (!translator->is_rule) {
        return (Sql){0};
    }
    if (formula_is(left, "@STRCMP @STRNCMP")) {
        const char *order = arena_format(translator->arena, "%s%s", holds(1, symbol, value) ? ">" : "<",
                                         holds(0, symbol, value) ? "=" : "");

        translator->caveat = TEXT_ORDER_CAVEAT;
        return compare(translator, compared_string(translator, left, 0), order, compared_string(translator, left, 1));
    }
    if (formula_is(left, "@STRFIND")) {
        return compare_position(translator, left, symbol, value);
    }
    return formula_is(left, "@STRLEN") ? compare_length(translator, left->operands[0], symbol, value) : (Sql){0};
}

/* A rule has no CASE. A condition that gives NULL counts as false there. */
static Sql compare_choice(Translator *translator, const Formula *choice, const char *symbol, const Formula *right)
{
    Arena *arena = translator->arena;
    const Formula *last = choice->operands[choice->count - 1];
    const Sql unknown = {"NULL", SQL_ATOM};
    Sql rest = formula_is(last, "@NULL") ? unknown : compare(translator, last, symbol, right);

    for (guint i = choice->count - 1; i > 0; i -= 2) {
        const char *test = sql_operand(arena, translate_condition(translator, choice->operands[i - 2]), SQL_ATOM);
        const Formula *value = choice->operands[i - 1];
        const Sql chosen = sql_and(arena, translator_sql(translator, SQL_COMPARISON, "%s IS TRUE", test),
                                   formula_is(value, "@NULL") ? unknown : compare(translator, value, symbol, right));
        const Sql other = sql_and(arena, translator_sql(translator, SQL_COMPARISON, "%s IS NOT TRUE", test), rest);
        const Sql either = sql_or(arena, chosen, other);

        rest = translator_sql(translator, either.level, "%s", either.text);
    }
    return rest;
}

/* A rule has left(), but nothing for the middle of a string. */
static Sql compare_middle(Translator *translator, const Formula *left, const char *symbol, const char *literal)
{
    const Formula *call = formula_is(left, UNPADDED) ? left->operands[0] : left;
    gint64 first = 0;
    gint64 last = 0;

    if (!formula_is(call, "@STREXT") || is_order(symbol) || !formula_is_integer(call->operands[1], &first) ||
        !formula_is_integer(call->operands[2], &last) || first <= 1 || last < first ||
        last - first + 1 != g_utf8_strlen(literal, -1)) {
        return (Sql){0};
    }
    return by_outcome(translator, like(translator, call->operands[0], first - 1, "", literal), *symbol == '=',
                      *symbol != '=');
}

/* trailhub has whole rows, so every column is present. */
static Sql compare_state(Translator *translator, const Formula *left, const char *symbol, const Formula *state)
{
    if (is_order(symbol)) {
        return translator_refuse(translator, "%s can be compared only with = and <>", state->text);
    }
    if (!formula_is(state, "@NULL")) {
        return formula_is(state, "@PRESENT") == (*symbol == '=') ? SQL_TRUE : SQL_FALSE;
    }
    return translator_sql(translator, SQL_COMPARISON, "%s IS %sNULL",
                          translate_operand(translator, left, SQL_CONCATENATION), *symbol == '=' ? "" : "NOT ");
}

static bool is_constant(const Formula *formula)
{
    return formula->kind == FORMULA_STRING || formula->kind == FORMULA_NUMBER ||
           formula_is(formula, "@NULL @PRESENT @ABSENT");
}

static Sql compare_with_string(Translator *translator, const Formula *left, const char *symbol, const Formula *right)
{
    if (left->kind == FORMULA_STRING) {
        return holds(strcmp(left->text, right->text), symbol, 0) ? SQL_TRUE : SQL_FALSE;
    }
    if (!formula_is(left, UNPADDED) && g_regex_match_simple("^\\d{4}-\\d\\d-\\d\\d($|[: ]\\d\\d)", right->text, 0, 0)) {
        /* GoldenGate writes a colon between a date and its time. */
        g_autofree char *time = g_strdup(right->text);
        char *separator = time + strlen("YYYY-MM-DD");

        *separator = *separator != '\0' ? ' ' : '\0';
        return translator_sql(translator, SQL_COMPARISON, "%s %s %s",
                              translate_operand(translator, left, SQL_CONCATENATION), symbol,
                              sql_string(translator->arena, time).text);
    }
    if (is_order(symbol) && translator->is_rule) {
        translator->caveat = TEXT_ORDER_CAVEAT;
        return (Sql){0};
    }
    if (is_order(symbol)) {
        return translator_sql(translator, SQL_COMPARISON, "%s %s %s COLLATE \"C\"",
                              translate_operand(translator, left, SQL_CONCATENATION), symbol,
                              translate_operand(translator, right, SQL_ATOM));
    }
    if (!translator->is_rule) {
        return (Sql){0};
    }
    const Formula *list = letter_case_list(translator->arena, left, &right, 1);
    return list != NULL ? by_outcome(translator, translate_condition(translator, list), *symbol == '=', *symbol != '=')
                        : compare_middle(translator, left, symbol, right->text);
}

static Sql compare(Translator *translator, const Formula *left, const char *symbol, const Formula *right)
{
    gint64 value = 0;
    Sql other_form = {0};
    FormulaComparison moved = {left, symbol, right};

    if (translator->problem != NULL) {
        return SQL_FALSE;
    }
    if (is_constant(left) && !is_constant(right)) {
        return compare(translator, right, comparison_mirror(moved).symbol, left);
    }
    if (translator->is_rule && comparison_solve(translator->arena, &moved)) {
        return compare(translator, moved.left, moved.symbol, moved.right);
    }
    if (formula_is(right, "@NULL @PRESENT @ABSENT")) {
        return compare_state(translator, left, symbol, right);
    }
    if (translator->is_rule && formula_is(left, CHOICE)) {
        return compare_choice(translator, left, symbol, right);
    }
    if (formula_is_integer(right, &value)) {
        other_form = compare_with_integer(translator, left, symbol, value);
    } else if (right->kind == FORMULA_STRING) {
        other_form = compare_with_string(translator, left, symbol, right);
    }
    return other_form.text != NULL ? other_form
                                   : translator_sql(translator, SQL_COMPARISON, "%s %s %s",
                                                    translate_operand(translator, left, SQL_CONCATENATION), symbol,
                                                    translate_operand(translator, right, SQL_CONCATENATION));
}

static Sql translate_list(Translator *translator, const Formula *call)
{
    const Formula *spelled = translator->is_rule ? letter_case_list(translator->arena, call->operands[0],
                                                                    call->operands + 1, call->count - 1)
                                                 : NULL;
    g_autoptr(GPtrArray) values = g_ptr_array_new();

    call = spelled != NULL ? spelled : call;
    for (guint i = 1; i < call->count; i++) {
        g_ptr_array_add(values, (void *)translate_value(translator, call->operands[i]).text);
    }
    return translator_sql(translator, SQL_COMPARISON, "%s IN (%s)",
                          translate_operand(translator, call->operands[0], SQL_CONCATENATION),
                          arena_join(translator->arena, values, ", "));
}

/* For @COLTEST, PRESENT also means that the column is not NULL. */
static Sql translate_column_test(Translator *translator, const Formula *call)
{
    const Formula *null = formula_call(translator->arena, "@NULL", NULL, 0);
    Sql any = SQL_FALSE;

    for (guint i = 1; i < call->count; i++) {
        const char *state = call->operands[i]->text;

        if (word_is_among(state, "NULL PRESENT")) {
            const char *symbol = word_is_among(state, "NULL") ? "=" : "<>";
            const Sql test = compare_state(translator, call->operands[0], symbol, null);
            any = sql_equal(any, SQL_FALSE) || sql_equal(any, test) ? test : SQL_TRUE;
        } else if (!word_is_among(state, "MISSING INVALID")) {
            return translator_refuse(translator, "@COLTEST tests only for PRESENT, NULL, MISSING and INVALID");
        }
    }
    return any;
}

Sql translate_condition(Translator *translator, const Formula *formula)
{
    Arena *arena = translator->arena;

    if (formula_is(formula, "AND OR NOT")) {
        Sql *parts = ARENA_ARRAY(arena, Sql, formula->count);

        for (guint i = 0; i < formula->count; i++) {
            parts[i] = translate_condition(translator, formula->operands[i]);
        }
        return formula_is(formula, "NOT")
                   ? sql_not(arena, parts[0])
                   : (formula_is(formula, "OR") ? sql_any_listed : sql_all)(arena, parts, formula->count);
    }
    if (formula_is(formula, COMPARISONS)) {
        return compare(translator, formula->operands[0], formula->text, formula->operands[1]);
    }
    if (formula_is(formula, "@STREQ @STRNEQ @STREQNULL")) {
        const Formula *sides[] = {compared_string(translator, formula, 0), compared_string(translator, formula, 1)};

        return !formula_is(formula, "@STREQNULL")
                   ? compare(translator, sides[0], "=", sides[1])
                   : translator_sql(translator, SQL_COMPARISON, "%s IS NOT DISTINCT FROM %s",
                                    translate_operand(translator, sides[0], SQL_CONCATENATION),
                                    translate_operand(translator, sides[1], SQL_CONCATENATION));
    }
    if (formula_is(formula, "@VALONEOF")) {
        return translate_list(translator, formula);
    }
    return formula_is(formula, "@COLTEST") ? translate_column_test(translator, formula)
                                           : compare(translator, formula, "<>", number(translator, 0));
}
