#include "import/translate/arithmetic.h"

#include <stdlib.h>
#include <string.h>

#define ARITHMETIC "+ - * /"
#define FRACTION_MAX (G_MAXINT64 / 10)

enum {
    QUOTIENT_DIGITS = 41 /* one more than a NUMBER can have */
};

/* In lowest terms. The denominator is positive, or 0 if there is no value. */
typedef struct {
    gint64 numerator;
    gint64 denominator;
} Fraction;

static Fraction fraction_new(gint64 numerator, gint64 denominator)
{
    if (denominator == 0 || CLAMP(numerator, -FRACTION_MAX, FRACTION_MAX) != numerator ||
        CLAMP(denominator, -FRACTION_MAX, FRACTION_MAX) != denominator) {
        return (Fraction){0};
    }
    gint64 divisor = llabs(denominator);
    for (gint64 rest = llabs(numerator); rest != 0;) {
        const gint64 next = divisor % rest;

        divisor = rest;
        rest = next;
    }
    divisor = denominator < 0 ? -divisor : divisor;
    return (Fraction){numerator / divisor, denominator / divisor};
}

static Fraction fraction_compute(Fraction left, char symbol, Fraction right)
{
    const bool is_sum = symbol == '+' || symbol == '-';
    const Fraction factor = symbol == '/' ? fraction_new(right.denominator, right.numerator) : right;
    gint64 numerator = 0;
    gint64 denominator = 0;
    gint64 added = 0;

    if (__builtin_mul_overflow(left.denominator, factor.denominator, &denominator) ||
        __builtin_mul_overflow(left.numerator, is_sum ? factor.denominator : factor.numerator, &numerator) ||
        __builtin_mul_overflow(is_sum ? factor.numerator : 0, symbol == '-' ? -left.denominator : left.denominator,
                               &added) ||
        __builtin_add_overflow(numerator, added, &numerator)) {
        return (Fraction){0};
    }
    return fraction_new(numerator, denominator);
}

static Fraction fraction_parse(const char *text)
{
    g_autoptr(GString) digits = g_string_new(text);
    const char *point = strchr(text, '.');
    gint64 numerator = 0;

    g_string_replace(digits, ".", "", 1);
    if (!g_ascii_string_to_signed(digits->str, 10, -FRACTION_MAX, FRACTION_MAX, &numerator, NULL)) {
        return (Fraction){0};
    }
    Fraction value = {numerator, 1};
    for (size_t places = point != NULL ? strlen(point + 1) : 0; places > 0; places--) {
        value = fraction_compute(value, '/', (Fraction){10, 1});
    }
    return value;
}

/* Has no value unless the formula is made of numbers. */
static Fraction fraction_of(const Formula *formula)
{
    if (formula_is(formula, ARITHMETIC)) {
        return fraction_compute(fraction_of(formula->operands[0]), formula->text[0], fraction_of(formula->operands[1]));
    }
    return formula->kind == FORMULA_NUMBER ? fraction_parse(formula->text) : (Fraction){0};
}

/* Returns whether `text` has all of its digits. */
static bool fraction_print(Fraction value, GString *text)
{
    const gint64 whole = llabs(value.numerator) / value.denominator;
    gint64 rest = llabs(value.numerator) % value.denominator;

    g_string_printf(text, "%" G_GINT64_FORMAT, whole);
    size_t digits = whole != 0 ? text->len : 0;
    g_string_append(g_string_prepend(text, value.numerator < 0 ? "-" : ""), rest != 0 ? "." : "");
    while (rest != 0 && digits < QUOTIENT_DIGITS) {
        const int digit = (int)(rest * 10 / value.denominator);

        g_string_append_c(text, (char)('0' + digit));
        digits += digits > 0 || digit != 0;
        rest = rest * 10 % value.denominator;
    }
    return rest == 0;
}

FormulaComparison comparison_mirror(FormulaComparison comparison)
{
    static const char *const pairs[][2] = {{"<", ">"}, {">", "<"}, {"<=", ">="}, {">=", "<="}};
    const char *symbol = comparison.symbol;

    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        symbol = g_str_equal(comparison.symbol, pairs[i][0]) ? pairs[i][1] : symbol;
    }
    return (FormulaComparison){comparison.right, symbol, comparison.left};
}

/* Undoes the left side's outermost operation on `*value`, which stands for the right side. */
static bool move_constant(FormulaComparison *comparison, Fraction *value)
{
    const Formula *call = comparison->left;
    const char symbol = call->text[0];
    const bool is_first = fraction_of(call->operands[0]).denominator != 0;
    const Fraction constant = fraction_of(call->operands[!is_first]);
    const bool is_product = symbol == '*' || symbol == '/';
    const bool is_subtracted = is_first && symbol == '-';

    if (constant.denominator == 0 || (is_first && symbol == '/') || (is_product && constant.numerator == 0)) {
        return false;
    }
    const char *inverse = is_product ? (symbol == '*' ? "/" : "*") : (symbol == '+' ? "-" : "+");
    *value = is_subtracted ? fraction_compute(constant, '-', *value) : fraction_compute(*value, *inverse, constant);
    if (is_subtracted || (is_product && constant.numerator < 0)) {
        comparison->symbol = comparison_mirror(*comparison).symbol;
    }
    comparison->left = call->operands[is_first];
    return true;
}

/* No number of Oracle's equals a quotient that is cut off, or lies between it and its digits. */
static FormulaComparison compare_with_fraction(Arena *arena, const Formula *left, const char *symbol, Fraction value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const bool is_exact = fraction_print(value, text);
    const Formula *number = formula_leaf(arena, FORMULA_NUMBER, arena_format(arena, "%s", text->str));

    if (is_exact) {
        return (FormulaComparison){left, symbol, number};
    }
    if (word_is_among(symbol, "= <>")) {
        return (FormulaComparison){left, *symbol == '=' ? "<>" : "=", left};
    }
    if (value.numerator > 0) {
        return (FormulaComparison){left, *symbol == '>' ? ">" : "<=", number};
    }
    return (FormulaComparison){left, *symbol == '>' ? ">=" : "<", number};
}

bool comparison_solve(Arena *arena, FormulaComparison *comparison)
{
    FormulaComparison solved =
        fraction_of(comparison->left).denominator != 0 ? comparison_mirror(*comparison) : *comparison;
    Fraction value = fraction_of(solved.right);
    bool has_changed = solved.right->kind == FORMULA_CALL;

    while (formula_is(solved.left, ARITHMETIC) && move_constant(&solved, &value)) {
        has_changed = true;
    }
    if (value.denominator != 0 && value.numerator == 0 && formula_is(solved.left, "-")) {
        *comparison = (FormulaComparison){solved.left->operands[0], solved.symbol, solved.left->operands[1]};
        return true;
    }
    if (value.denominator == 0 || !has_changed) {
        return false;
    }
    *comparison = compare_with_fraction(arena, solved.left, solved.symbol, value);
    return true;
}
