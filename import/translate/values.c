/* Translates values. The columns' types are not known here, so each piece must suit any type that GoldenGate allows. */
#include "import/translate/translator.h"

#include <string.h>

#define GIVES_TEXT "@STRCAT @STREXT @STRLTRIM @STRNCAT @STRNUM @STRRTRIM @STRSUB @STRTRIM @STRUP"

const char *translate_operand(Translator *translator, const Formula *formula, SqlLevel level)
{
    return sql_operand(translator->arena, translate_value(translator, formula), level);
}

const char *translate_text(Translator *translator, const Formula *formula, SqlLevel level)
{
    if (translator->is_rule || formula->kind == FORMULA_STRING || formula_is(formula, GIVES_TEXT)) {
        return translate_operand(translator, formula, level);
    }
    return translator_sql(translator, SQL_ATOM, "%s::text", translate_operand(translator, formula, SQL_ATOM)).text;
}

static const char *text_argument(Translator *translator, const Formula *call, guint index)
{
    return translate_text(translator, call->operands[index], SQL_OR);
}

/* A position or a length. PostgreSQL's functions take no numeric for it. */
static const char *integer_argument(Translator *translator, const Formula *call, guint index)
{
    const Formula *argument = call->operands[index];
    const bool is_integer = formula_is_integer(argument, NULL) || formula_is(argument, "@STRLEN @STRFIND");

    return translator_sql(translator, SQL_ATOM, "%s%s", translate_operand(translator, argument, SQL_ATOM),
                          is_integer ? "" : "::integer")
        .text;
}

static Sql translate_string(Translator *translator, const char *text)
{
    if (g_regex_match_simple("\\\\(u[[:xdigit:]]{4}|x[[:xdigit:]]{2}|[0-3][0-7]{2})", text, 0, 0)) {
        return translator_refuse(translator, "a string has an escape sequence, whose encoding is not known");
    }
    return sql_string(translator->arena, text);
}

static Sql translate_arithmetic(Translator *translator, const Formula *call)
{
    const SqlLevel level = formula_is(call, "+ -") ? SQL_SUM : SQL_PRODUCT;
    /* PostgreSQL divides whole numbers without a fraction, and a product of integers may not fit an integer. */
    const bool widens = formula_is(call, "/ *") && !formula_is(call->operands[0], "/ *");
    const char *left = translate_operand(translator, call->operands[0], widens ? SQL_ATOM : level);

    return translator_sql(translator, level, "%s%s %s %s", left, widens ? "::numeric" : "",
                          formula_is(call, "\\") ? "%" : call->text,
                          translate_operand(translator, call->operands[1], level + 1));
}

static Sql translate_choice(Translator *translator, const Formula *choice)
{
    g_autoptr(GString) cases = g_string_new(NULL);
    guint i = 0;

    for (; i + 1 < choice->count; i += 2) {
        const Sql test = translate_condition(translator, choice->operands[i]);

        if (sql_equal(test, SQL_TRUE)) {
            i++;
            break;
        }
        if (!sql_equal(test, SQL_FALSE)) {
            g_string_append_printf(cases, " WHEN %s THEN %s", test.text,
                                   translate_value(translator, choice->operands[i + 1]).text);
        }
    }
    const Sql otherwise = translate_value(translator, choice->operands[i]);
    return cases->len > 0 ? translator_sql(translator, SQL_ATOM, "CASE%s ELSE %s END", cases->str, otherwise.text)
                          : otherwise;
}

static Sql translate_substring(Translator *translator, const Formula *call)
{
    const char *string = text_argument(translator, call, 0);
    gint64 first = 0;
    gint64 last = 0;
    const bool has_numbers = formula_is_integer(call->operands[1], &first) &&
                             formula_is_integer(call->operands[2], &last) && first >= 1 && last >= first;

    if (has_numbers && first == 1) {
        return translator_sql(translator, SQL_ATOM, "left(%s, %" G_GINT64_FORMAT ")", string, last);
    }
    if (translator->is_rule) {
        return translator_refuse(translator, "a rule can compare the middle of a string only with as many characters");
    }
    if (has_numbers) {
        return translator_sql(translator, SQL_ATOM, "substr(%s, %" G_GINT64_FORMAT ", %" G_GINT64_FORMAT ")", string,
                              first, last - first + 1);
    }
    return translator_sql(translator, SQL_ATOM, "substr(substr(%s, 1, greatest(%s, 0)), %s)", string,
                          integer_argument(translator, call, 2), integer_argument(translator, call, 1));
}

/* @STRNCAT has the greatest length after each string. */
static Sql translate_concatenation(Translator *translator, const Formula *call)
{
    const guint step = formula_is(call, "@STRNCAT") ? 2 : 1;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();

    for (guint i = 0; i < call->count; i += step) {
        const char *part = translate_text(translator, call->operands[i], SQL_CONCATENATION);

        if (step == 2 && i + 1 < call->count) {
            part = translator_sql(translator, SQL_ATOM, "left(%s, %s)", part, integer_argument(translator, call, i + 1))
                       .text;
        }
        g_ptr_array_add(parts, (void *)part);
    }
    return translator_sql(translator, SQL_CONCATENATION, "%s", arena_join(translator->arena, parts, " || "));
}

static Sql translate_replacement(Translator *translator, const Formula *call)
{
    Sql result = {text_argument(translator, call, 0), SQL_ATOM};

    if (call->count % 2 == 0) {
        return translator_refuse(translator, "@STRSUB needs a replacement for each string that it searches");
    }
    for (guint i = 1; i < call->count; i += 2) {
        result = translator_sql(translator, SQL_ATOM, "replace(%s, %s, %s)", result.text,
                                text_argument(translator, call, i), text_argument(translator, call, i + 1));
    }
    return result;
}

static Sql translate_position(Translator *translator, const Formula *call)
{
    const char *string = text_argument(translator, call, 0);
    const char *wanted = text_argument(translator, call, 1);

    if (call->count == 2) {
        return translator_sql(translator, SQL_ATOM, "strpos(%s, %s)", string, wanted);
    }
    const char *start = integer_argument(translator, call, 2);
    const char *found = translator_sql(translator, SQL_ATOM, "strpos(substr(%s, %s), %s)", string, start, wanted).text;
    return translator_sql(translator, SQL_ATOM, "CASE %s WHEN 0 THEN 0 ELSE %s + %s - 1 END", found, found, start);
}

static Sql translate_order(Translator *translator, const Formula *call)
{
    const char *sides[2];

    for (guint i = 0; i < 2; i++) {
        const char *text = text_argument(translator, call, i);

        if (call->count > 2) {
            text =
                translator_sql(translator, SQL_ATOM, "left(%s, %s)", text, integer_argument(translator, call, 2)).text;
        }
        sides[i] = translator_sql(translator, SQL_ATOM, "rtrim(%s) COLLATE \"C\"", text).text;
    }
    return translator_sql(translator, SQL_SUM, "(%s > %s)::integer - (%s < %s)::integer", sides[0], sides[1], sides[0],
                          sides[1]);
}

static Sql translate_number_text(Translator *translator, const Formula *call)
{
    const char *style = call->operands[1]->text;
    const char *digits = text_argument(translator, call, 0);

    if (word_is_among(style, "LEFT")) {
        return (Sql){digits, SQL_CONCATENATION};
    }
    if (call->count < 3 || !word_is_among(style, "LEFTSPACE RIGHT RIGHTZERO")) {
        return translator_refuse(translator, "@STRNUM needs LEFT, or a length to fill up to");
    }
    const char *length = integer_argument(translator, call, 2);
    /* lpad() would cut a longer number off, and put zeros before its sign. */
    if (word_is_among(style, "RIGHTZERO")) {
        return translator_sql(translator, SQL_ATOM, "regexp_replace(%s, '^-?', '\\&' || repeat('0', %s - length(%s)))",
                              digits, length, digits);
    }
    return translator_sql(translator, SQL_ATOM, "%s(%s, greatest(%s, length(%s)))",
                          word_is_among(style, "RIGHT") ? "lpad" : "rpad", digits, length, digits);
}

static Sql translate_environment(Translator *translator, const Formula *call)
{
    const char *last = call->operands[call->count - 1]->text;

    if (call->count != 2 ||
        !(word_is_among(last, "COMMITTIMESTAMP") ||
          (word_is_among(call->operands[0]->text, "TRANSACTION") && word_is_among(last, "TIMESTAMP")))) {
        return translator_refuse(translator, "@GETENV reads what only GoldenGate knows");
    }
    translator->caveat = "dropped the commit time: the column gets the time when the spoke writes the row";
    return (Sql){"now()", SQL_ATOM};
}

static Sql translate_function(Translator *translator, const Formula *call)
{
    static const char *const simple[][2] = {{"@STRLEN", "length"},
                                            {"@STRUP", "upper"},
                                            {"@STRTRIM", "btrim"},
                                            {"@STRLTRIM", "ltrim"},
                                            {"@STRRTRIM", "rtrim"}};
    static const struct {
        const char *names;
        Sql (*translate)(Translator *translator, const Formula *call);
    } others[] = {
        {"+ - * /", translate_arithmetic},  {CHOICE, translate_choice},
        {"@STRSUB", translate_replacement}, {"@STRCAT @STRNCAT", translate_concatenation},
        {"@STRFIND", translate_position},   {"@STRCMP @STRNCMP", translate_order},
        {"@STRNUM", translate_number_text}, {"@GETENV", translate_environment},
        {"@DATE", translate_date},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(simple); i++) {
        if (formula_is(call, simple[i][0])) {
            return translator_sql(translator, SQL_ATOM, "%s(%s)", simple[i][1], text_argument(translator, call, 0));
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        if (formula_is(call, others[i].names)) {
            return others[i].translate(translator, call);
        }
    }
    if (formula_is_condition(call)) {
        return translator_sql(translator, SQL_ATOM, "%s::integer",
                              sql_operand(translator->arena, translate_condition(translator, call), SQL_ATOM));
    }
    if (formula_is(call, "@NUMSTR")) {
        return translator_sql(translator, SQL_ATOM, "%s::numeric",
                              translate_operand(translator, call->operands[0], SQL_ATOM));
    }
    return formula_is(call, "@DATENOW")
               ? (Sql){"now()", SQL_ATOM}
               : translator_refuse(translator, "%s gives no value here that a column can have", call->text);
}

Sql translate_value(Translator *translator, const Formula *formula)
{
    if (formula->kind == FORMULA_COLUMN) {
        return (Sql){prm_column_spelling(translator->arena, formula->text), SQL_ATOM};
    }
    if (formula->kind == FORMULA_NUMBER) {
        return (Sql){formula->text, formula->text[0] == '-' ? SQL_SUM : SQL_ATOM};
    }
    if (formula->kind == FORMULA_STRING) {
        return translate_string(translator, formula->text);
    }
    if (formula_is(formula, "@NULL") || translator->problem != NULL) {
        return (Sql){"NULL", SQL_ATOM};
    }
    if (formula_is(formula, "NEGATE " UNPADDED)) {
        const char *operand = translate_operand(translator, formula->operands[0], SQL_ATOM);
        return formula_is(formula, UNPADDED) ? translator_sql(translator, SQL_ATOM, "%s::bpchar", operand)
                                             : translator_sql(translator, SQL_SUM, "-%s", operand);
    }
    if (formula_is(formula, "@STREXT")) {
        return translate_substring(translator, formula);
    }
    if (formula_is(formula, "\\")) {
        return translate_arithmetic(translator, formula);
    }
    if (translator->is_rule) {
        return translator_refuse(translator, "a rule cannot use %s in this way",
                                 formula_is(formula, CHOICE) ? "@IF, @CASE or @EVAL" : formula->text);
    }
    return translate_function(translator, formula);
}
